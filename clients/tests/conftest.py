import os
import subprocess
import time
from pathlib import Path

import pytest

import arcwright

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("ARCWRIGHT_PROGRAM", ROOT / "target/debug/arcwright"))
DELIVERIES = ROOT / "examples/deliveries.csv"


def cli(*arguments):
    return subprocess.check_output([PROGRAM, *map(str, arguments)], text=True)


def wait_for(what, check):
    deadline = time.monotonic() + 60
    while not (found := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return found


@pytest.fixture(scope="session")
def client():
    with arcwright.local(program=PROGRAM) as client:
        yield client


@pytest.fixture
def start(tmp_path):
    """Starts a server with the credentials in `secrets`, and gives its process and address."""
    cli("credentials", tmp_path / "secrets")
    processes = []

    def start(*arguments, listen="127.0.0.1:0"):
        address = tmp_path / f"address-{len(processes)}"
        flags = [f"--listen={listen}", f"--address-file={address}", "--credentials=secrets"]
        processes.append(subprocess.Popen([PROGRAM, *arguments, *flags], cwd=tmp_path))
        wait_for("a server", address.exists)
        return processes[-1], address.read_text().strip()

    yield start
    for process in processes:
        process.kill()
        process.wait()
