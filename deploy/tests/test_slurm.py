import json
import os
import re
import shutil

import pytest
from engines import DELIVERIES, PROGRAM, ROOT, adult, lab, local_model, run, wait_for


@pytest.fixture(scope="module")
def inside(tmp_path_factory):
    with lab("slurm.sh", tmp_path_factory.mktemp("slurm")) as prefix:
        yield prefix


class Job:
    def __init__(self, inside, folder, *arguments):
        self.inside = inside
        options = ["--parsable", "--cpus-per-task=2", "--mem=1G", f"--chdir={folder}"]
        environment = os.environ | {"ARCWRIGHT_PROGRAM": str(PROGRAM)}
        self.id = run(*inside, "sbatch", *options, ROOT / "deploy/learn.sbatch", *arguments, env=environment).strip()
        self.state, self.log = folder / f"arcwright-job-{self.id}", folder / f"slurm-{self.id}.out"

    def field(self, name):
        return re.search(rf"\b{name}=(\S+)", run(*self.inside, "scontrol", "show", "job", self.id))[1]

    def list(self, what):
        """Asks the job's coordinator, and gives nothing while there is none."""
        if not (address := self.state / "address").exists():
            return []
        server = ["--server", "node1:" + address.read_text().strip().rpartition(":")[2]]
        flags = [*server, "--credentials", self.state / "credentials", "--json"]
        return json.loads(run(*self.inside, PROGRAM, what, "list", *flags, status=None) or "{}").get(what, [])

    def status(self):
        wait_for("the job to end", lambda: self.field("JobState") in ("COMPLETED", "FAILED"), 600)
        print(self.log.read_text())
        return int(self.field("ExitCode").partition(":")[0])

    def report(self):
        return json.loads(next(line for line in self.log.read_text().splitlines() if line.startswith("{")))


def assert_nothing_runs(inside):
    assert PROGRAM.name not in run(*inside, "ps", "-eo", "comm").split()


def test_a_job_learns_the_local_model_on_three_nodes_and_leaves_nothing(inside, tmp_path):
    job = Job(
        inside, tmp_path, f"file://{shutil.copy(adult(), tmp_path)}", "--shards=3", "--json", "-o", "a model.json"
    )
    assert job.status() == 0
    assert job.report()["workers"] == 3
    assert (tmp_path / "a model.json").read_text() == local_model(tmp_path, adult())
    assert not job.state.exists()
    assert "error" not in job.log.read_text()
    assert_nothing_runs(inside)


@pytest.mark.parametrize(
    ("status", "arguments"),
    [(2, ["--no-such-flag"]), (2, ["--ignore=absent"]), (3, ["--restarts=1000000", "--time-limit=1"])],
)
def test_the_exit_status_is_passed_on(inside, tmp_path, status, arguments):
    job = Job(inside, tmp_path, DELIVERIES, *arguments, "-o", "model.json")
    assert job.status() == status
    assert (tmp_path / "model.json").exists() == (status == 3)
    assert not job.state.exists()
    assert_nothing_runs(inside)


def test_two_jobs_share_the_nodes(inside, tmp_path):
    # Each reads its table from a pipe, and so stays up until both have been seen.
    tables = {"first": DELIVERIES, "second": adult()}
    for name in tables:
        os.mkfifo(tmp_path / name)
    jobs = [Job(inside, tmp_path, name, "-o", f"{name}.json") for name in tables]
    for job in jobs:
        wait_for("three workers", lambda job=job: len(job.list("workers")) == 3)
        workers = job.list("workers")
        assert {it["url"].partition(":")[0] for it in workers} == {"10.71.0.1", "10.71.0.2", "10.71.0.3"}
        assert {(it["capacity"]["threads"], it["capacity"]["memory_limit_bytes"]) for it in workers} == {(2, 768 << 20)}
        assert job.state.stat().st_mode & 0o077 == 0
    for job, (name, table) in zip(jobs, tables.items(), strict=True):
        (tmp_path / name).write_bytes(table.read_bytes())
        assert job.status() == 0
        assert (tmp_path / f"{name}.json").read_text() == local_model(tmp_path, table)


def test_a_requeued_job_picks_up_its_store(inside, tmp_path):
    arguments = [adult(), "--algorithm=dag", "--bootstrap=150"]
    job = Job(inside, tmp_path, *arguments, "--shards=3", "--json", "-o", "model.json")
    (before,) = wait_for("the search", lambda: [it for it in job.list("jobs") if it["progress"]["workers"] == 3])
    run(*inside, "scontrol", "requeue", job.id)
    wait_for("the job to wait", lambda: job.field("JobState") == "PENDING")
    assert not (tmp_path / "model.json").exists()
    assert job.status() == 0
    assert job.field("Restarts") == "1"
    assert job.report()["job_id"] == before["id"]
    assert (tmp_path / "model.json").read_text() == local_model(tmp_path, *arguments)


def test_a_coordinator_that_cannot_start_fails_the_job(inside, tmp_path, monkeypatch):
    monkeypatch.setenv("ARCWRIGHT_DATA_ROOT", str(tmp_path / "absent"))
    job = Job(inside, tmp_path, DELIVERIES)
    assert job.status() == 1
    assert "the coordinator ended early" in job.log.read_text()
