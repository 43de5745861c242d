"""What the tests on real engines share."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ["ARCWRIGHT_PROGRAM"]).resolve()
DELIVERIES = ROOT / "examples/deliveries.csv"


def adult():
    return Path(os.environ["ARCWRIGHT_SHARED"]) / "data/adult/adult.csv"


def run(*command, status=0, **options):
    """The standard output. With a `status` of None, any will do."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, **options)
    assert status in (None, done.returncode), f"{command} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def report(*arguments):
    return json.loads(run(PROGRAM, *arguments, "--json"))


def local_model(folder, *arguments):
    run(PROGRAM, "learn", *arguments, "-o", folder / "local.json")
    return (folder / "local.json").read_text()


def wait_for(what, check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


@contextmanager
def lab(script, folder):
    """Runs a script from labs/ with its own network, mounts and processes, and gives the prefix that runs a command
    in there. The script writes `ready` in its folder. Whatever it started ends with it."""
    isolation = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
    with (folder / "lab.log").open("w") as log:
        command = [*isolation, "bash", Path(__file__).parent / "labs" / script]
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        wait_for(script, lambda: (folder / "ready").exists() or process.poll() is not None, 120)
        assert process.poll() is None, (folder / "lab.log").read_text()
        first = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().strip()
        yield ["nsenter", f"--target={first}", "--net", "--mount", "--uts", "--pid", "--wd"]
    finally:
        process.kill()
        process.wait()
