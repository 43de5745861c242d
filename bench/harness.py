"""What the benchmarks share: the program, the peers' tools and Markdown output.

ARCWRIGHT_SHARED names the folder with the networks (data/networks) and the peers' drivers (tools).
"""

from __future__ import annotations

import json
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, sleep
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ["ARCWRIGHT_SHARED"]).resolve()
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
PROGRAM = Path(os.environ.get("ARCWRIGHT_PROGRAM", TARGET / "release/arcwright"))
TABLES = TARGET / "bench-tables"
RSCRIPT = Path(sys.prefix).parent / "r/bin/Rscript"

Argument = str | int | float | Path


def network(name: str) -> Path:
    return SHARED / "data/networks" / f"{name}.bif"


def tool(name: str, *arguments: Argument) -> str:
    """Runs one of the peers' drivers, and returns what it printed."""
    return subprocess.check_output([sys.executable, SHARED / "tools" / name, *map(str, arguments)], text=True)


def peer(name: str, table: Path) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(tool("peer.py", name, table))
    return result


def timed_by_itself(command: Sequence[Argument], limit: float | None) -> dict[str, Any]:
    """What a peer reports after its line "started". Empty if it had to be stopped after `limit` seconds."""
    start = perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout is not None and process.stdout.readline() == b"started\n"
        try:
            report = process.communicate(timeout=limit)[0].splitlines()[-1]
        except subprocess.TimeoutExpired:
            process.kill()
            return {}
    return {**json.loads(report), "process_seconds": perf_counter() - start}


def bnlearn(*task: Argument, limit: float | None = None) -> dict[str, Any]:
    return timed_by_itself([RSCRIPT, ROOT / "bench/bnlearn.R", *task], limit)


def peer_task(*task: Argument, limit: float | None = None) -> dict[str, Any]:
    return timed_by_itself([sys.executable, ROOT / "bench/peer_tasks.py", *task], limit)


@dataclass
class Run:
    """One whole process."""

    seconds: float
    stdout: str

    @property
    def json(self) -> dict[str, Any]:
        result: dict[str, Any] = json.loads(self.stdout)
        return result


def arcwright(*arguments: Argument, wrapper: Sequence[str] = ()) -> Run:
    start = perf_counter()
    done = subprocess.run([*wrapper, PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    seconds = perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"arcwright {' '.join(map(str, arguments))} failed:\n{done.stderr}")
    return Run(seconds, done.stdout)


def peak_bytes(*arguments: Argument) -> int:
    """The peak resident memory of one run. A small parent measures it, since a child inherits its parent's peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        arcwright(*arguments, wrapper=["/usr/bin/time", "-f", "%M", "-o", report.name])
        return 1024 * int(report.read())


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    url: str

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmHWM:")[1].split()[0])


@contextmanager
def server(role: str, *arguments: Argument, listen: str = "127.0.0.1:0") -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        command = [str(PROGRAM), role, "--listen", listen, *map(str, arguments)]
        process = subprocess.Popen(command, stderr=log, cwd=folder, env={**os.environ, "XDG_DATA_HOME": folder})
        try:
            while not (found := re.search(r"listening on (\S+)\n", Path(log.name).read_text())):
                if process.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                sleep(0.01)
            yield Server(process, f"http://{found[1]}")
        finally:
            process.terminate()
            process.wait()


def geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))


def figure(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(figure(cell) if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_machine() -> None:
    cpu = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", cpu)
    vectors = next((name for name in ("avx512_vbmi2", "avx2", "asimd") if name in cpu), "no known vector set")
    print(f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {vectors}")


def run_parts(*parts: Callable[[], None]) -> None:
    """Runs the parts that the command line names, or all."""
    print_machine()
    by_name = {part.__name__: part for part in parts}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
