import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
from engines import PROGRAM, ROOT, adult, local_model, report, run, wait_for

# Long enough for the faults to fall within it.
SLOW = ["--algorithm=dag", "--bootstrap=150"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


class Project:
    """Its image is missing at first, and is built as the `image` fixture's is."""

    def __init__(self, image, folder):
        self.name, self.override = image.partition(":")[0], folder / "override.json"
        build = {"args": {"BUILDER": f"{self.name}:builder", "PREBUILT": "1"}, "network": "none"}
        self.override.write_text(json.dumps({"services": {"credentials": {"build": build}}}))
        self.port, self.predictor_port = free_port(), free_port()
        self.variables = {
            "ARCWRIGHT_IMAGE": f"{self.name}:compose",
            "ARCWRIGHT_PORT": self.port,
            "ARCWRIGHT_PREDICTOR_PORT": self.predictor_port,
            "ARCWRIGHT_WORKER_MEMORY": "512m",
        }

    def __call__(self, *arguments):
        command = [
            "docker-compose",
            "-f",
            ROOT / "deploy/compose.yaml",
            "-f",
            self.override,
            "-p",
            self.name,
            *arguments,
        ]
        return run(*command, env=os.environ | self.variables)


@pytest.fixture
def compose(image, tmp_path):
    project = Project(image, tmp_path)
    yield project
    print(project("logs", "--tail=20"))
    project("down", "--volumes", "--rmi=all", "--timeout=1")


def test_the_image_is_small_and_not_root(image):
    (details,) = json.loads(run("docker", "inspect", image))
    print(f"The image has {details['Size'] / 1e6:.1f} MB")
    assert details["Config"]["User"] == "65532:65532"
    assert details["Size"] < (PROGRAM.stat().st_size + 10e6)


def test_the_build_context_holds_the_whole_workspace(image, tmp_path):
    container = run("docker", "create", image.replace(":latest", ":build"), "sh").strip()
    run("docker", "cp", f"{container}:/source", tmp_path)
    run("docker", "rm", container)
    packages = json.loads(run("cargo", "metadata", "--locked", "--no-deps", cwd=tmp_path / "source"))["packages"]
    assert all(Path(target["src_path"]).exists() for package in packages for target in package["targets"])


def test_adult_is_learned_through_faults_and_outlives_down_and_up(compose, tmp_path):
    expected = local_model(tmp_path, adult(), *SLOW)
    compose("up", "--wait")
    compose("cp", "credentials:/credentials/client", tmp_path)
    signed = ["--credentials", tmp_path / "client"]
    server = ["--server", f"127.0.0.1:{compose.port}", *signed]
    predictor = ["--server", f"127.0.0.1:{compose.predictor_port}", *signed]
    run(PROGRAM, "jobs", "list", *server[:2], status=1)

    def workers(count):
        return len(found := report("workers", "list", *server)["workers"]) == count and found

    def is_counting():
        jobs = report("jobs", "list", *server)["jobs"]
        return any(job["state"] == "JOB_STATE_RUNNING" and job["progress"]["workers"] == 3 for job in jobs)

    limits = [it["capacity"]["memory_limit_bytes"] for it in wait_for("three workers", lambda: workers(3))]
    assert limits == [512 << 20] * 3
    killed, cut_off, _ = compose("ps", "--quiet", "worker").split()
    learn = [PROGRAM, "learn", adult(), *SLOW, "--min-workers=3", "--shards=3", "--json", *server]
    with subprocess.Popen([*learn, "-o", tmp_path / "cluster.json"], stdout=subprocess.PIPE) as learning:
        wait_for("all three to count", is_counting)
        run("docker", "network", "disconnect", f"{compose.name}_default", cut_off)
        run("docker", "kill", killed)
        learned = json.loads(learning.communicate(timeout=600)[0])
    print({key: learned[key] for key in ("rows", "workers", "retried_requests", "worker_rounds", "timing")})
    assert learned["retried_requests"] > 0
    assert learned["workers"] == 1
    assert (tmp_path / "cluster.json").read_text() == expected

    run("docker", "network", "connect", f"{compose.name}_default", cut_off)
    wait_for("the worker to come back", lambda: workers(2))
    run(PROGRAM, "models", "promote", learned["model_id"], "adult", *server)
    compose("down")
    compose.variables["ARCWRIGHT_WORKERS"] = "5"
    compose("up", "--wait")
    wait_for("five workers", lambda: workers(5))
    run(PROGRAM, "convert", "model:adult", tmp_path / "kept.json", *server)
    assert (tmp_path / "kept.json").read_text() == expected
    answer = report("query", "model:adult", *predictor)
    assert answer["posteriors"] == report("query", tmp_path / "local.json")["posteriors"]
