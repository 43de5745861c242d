"""The cluster's speed-up, rounds, memory and traffic: bench/run cluster [scaling|latency|memory|traffic]..."""

from __future__ import annotations

import asyncio
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import Any

from harness import TABLES, Argument, Server, arcwright, print_header, print_row, run_parts, server
from tables import sampled, sparse_random

REPEATS = int(os.environ.get("REPEATS", "3"))


def parts(name: str, part_rows: int, count: int) -> Path:
    """A folder of Parquet parts, each sampled with a seed of its own."""
    folder = TABLES / f"{name}-{count}x{part_rows}"
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(1, count + 1):
        if not (part := folder / f"part-{seed:03}.parquet").exists():
            part.hardlink_to(sampled(name, part_rows, seed, "parquet"))
    return folder


@contextmanager
def workers(coordinator: Server, count: int, *flags: Argument) -> Iterator[list[Server]]:
    with ExitStack() as stack:
        line = ("--coordinator", coordinator.url, "--threads", 1, *flags)
        yield [stack.enter_context(server("worker", *line)) for _ in range(count)]


def learn(table: Argument, coordinator: Server, worker_count: int, *flags: Argument) -> dict[str, Any]:
    where = ("--server", coordinator.url, "--min-workers", worker_count)
    return arcwright("learn", table, "--algorithm", "dag", "--json", *where, *flags).json


def add_dataset(table: Path, coordinator: Server) -> str:
    return "dataset:" + str(
        arcwright("datasets", "add", table.as_uri(), "--server", coordinator.url, "--json").json["id"]
    )


def searching(report: dict[str, Any]) -> float:
    """The search's seconds once the data is loaded and indexed."""
    return float(report["timing"]["search_seconds"] - report["timing"]["load_seconds"])


def scaling() -> None:
    print_header("Table, rows", "Placement", "Local", "1 worker", "Over local", "2 workers", "Speed-up")
    for name, table, flags in [
        ("link, 500,000", parts("link", 500_000, 1), ()),
        ("5,000 columns, 10,000", sparse_random(5_000), ()),
        ("alarm, 50,000,000", parts("alarm", 5_000_000, 10), ("--shards", 2)),
        ("andes, 2,000,000", parts("andes", 2_000_000, 1), ("--shards", 2)),
    ]:
        seconds: list[list[float]] = [[], [], []]
        with server("coordinator", "--data-root", TABLES) as coordinator:
            dataset = add_dataset(table, coordinator)
            for _ in range(REPEATS):
                local = arcwright("learn", table, "--algorithm", "dag", "--threads", 1, "--json").json
                seconds[0].append(searching(local))
                for count in (1, 2):
                    # New workers, so that their caches are cold.
                    with workers(coordinator, count):
                        report = learn(dataset, coordinator, count, *(flags if count > 1 else ()))
                    assert (report["score"], report["arcs"]) == (local["score"], local["arcs"])
                    seconds[count].append(searching(report))
        here, one, two = map(median, seconds)
        print_row(name, "split" if flags else "copied", here, one, one / here, two, one / two)


def delay_line(listener: socket.socket, target: str, seconds: float) -> None:
    """Relays connections to `target`, holding every byte back, in both directions."""

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(1 << 20):
            asyncio.get_running_loop().call_later(seconds, writer.write, data)
        writer.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host, port = target.removeprefix("http://").split(":")
        far_reader, far_writer = await asyncio.open_connection(host, int(port))
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer), return_exceptions=True)

    async def serve() -> None:
        await (await asyncio.start_server(relay, sock=listener)).serve_forever()

    threading.Thread(target=asyncio.run, args=[serve()], daemon=True).start()


def latency() -> None:
    print_header("pigs, 20,000, 5 ms each way", "Steps", "Rounds", "Steps a round", "Seconds of search")
    for title, flags in [("copied", ()), ("2 shards", ("--shards", 2))]:
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        advertised = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with server("coordinator") as coordinator, workers(coordinator, 1, "--advertise", advertised) as [worker]:
            delay_line(listener, worker.url, 0.005)
            report = learn(sampled("pigs", 20_000), coordinator, 1, *flags)
        steps, rounds = report["steps"], report["worker_rounds"]
        print_row(title, steps, rounds, steps / rounds, searching(report))


def memory() -> None:
    table = parts("alarm", 5_000_000, 20)
    with (
        server("coordinator", "--data-root", table) as coordinator,
        workers(coordinator, 4, "--memory-limit", "1.5GiB") as four,
    ):
        report = learn(table.as_uri(), coordinator, 4, "--shards", 4)
        timing, mebibyte = report["timing"], 1 << 20
        print_header("alarm, rows", "Import", "Load", "Search", "Largest worker's peak MiB", "Coordinator's peak MiB")
        peaks = max(worker.peak_bytes() for worker in four) / mebibyte, coordinator.peak_bytes() / mebibyte
        print_row(f"{report['rows']:,}", timing["read_seconds"], timing["load_seconds"], searching(report), *peaks)


def processor_seconds(process: Server) -> float:
    fields = Path(f"/proc/{process.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def traffic() -> None:
    table = parts("link", 500_000, 1)
    print_header("link, 500,000: shards", "Rounds", "MB a shard", "Search", "Workers' CPU", "Coordinator's CPU")
    with server("coordinator", "--data-root", table) as coordinator:
        dataset = add_dataset(table, coordinator)
        for shards in (2, 8, 32):
            with workers(coordinator, 2) as two:
                # Loads the shards, and counts next to nothing.
                learn(dataset, coordinator, 2, "--shards", shards, "--max-parents", 0)
                before = [processor_seconds(process) for process in (coordinator, *two)]
                report = learn(dataset, coordinator, 2, "--shards", shards)
                used = [processor_seconds(it) - start for it, start in zip((coordinator, *two), before, strict=True)]
            megabytes = report["bytes_received"] / shards / 1e6
            print_row(shards, report["worker_rounds"], megabytes, searching(report), sum(used[1:]), used[0])


if __name__ == "__main__":
    run_parts(scaling, latency, memory, traffic)
