"""Greedy search with BIC beside the peers, and its memory: bench/run search [PEER]... [--only TEXT]"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from harness import arcwright, geometric_mean, peak_bytes, peer, print_header, print_machine, print_row
from tables import even_states, sampled

NETWORK_CASES = [
    ("alarm", 5_000),
    ("insurance", 20_000),
    ("alarm", 1_000_000),
    ("hepar2", 100_000),
    ("barley", 100_000),
    ("andes", 100_000),
    ("pigs", 20_000),
    ("link", 20_000),
]
REPEATS = 7


def compare(title: str, table: Path, peers: list[str]) -> tuple[float, float]:
    """Prints one row, and returns the ratios to the fastest peer: of the search, and of the whole."""
    theirs = [peer(name, table) for name in peers]
    runs = [arcwright("learn", table, "--algorithm", "dag", "--categorical", "all", "--json") for _ in range(REPEATS)]
    search = median(float(run.json["timing"]["search_seconds"]) for run in runs)
    whole = median(run.seconds for run in runs)
    peer_search = min(float(run["search_seconds"]) for run in theirs)
    peer_whole = min(float(run["search_seconds"] + run["read_seconds"]) for run in theirs)
    ratios = peer_search / search, peer_whole / whole
    print_row(title, len(runs[0].json["variables"]), peer_search, search, ratios[0], peer_whole, whole, ratios[1])
    return ratios


def speed(peers: list[str], only: str) -> None:
    def measure(cases: dict[str, Callable[[], Path]]) -> list[tuple[float, float]]:
        return [compare(title, make(), peers) for title, make in cases.items() if only in title]

    print_header(
        "Table, rows", "Variables", "Peer's search", "Ours", "Ratio", "Peer's read and search", "Our process", "Ratio"
    )
    if ratios := measure({f"{name}, {rows:,}": partial(sampled, name, rows) for name, rows in NETWORK_CASES}):
        search, whole = (geometric_mean(column) for column in zip(*ratios, strict=True))
        print_row("Geometric mean", "", "", "", search, "", "", whole)
    measure({f"{states} even states, 100,000": partial(even_states, states, 30, 100_000) for states in (24, 60, 200)})


def memory() -> None:
    print_header("alarm, rows", "Seconds", "Peak MB")
    for rows in (1_000_000, 10_000_000):
        command = ("learn", sampled("alarm", rows), "--algorithm", "dag")
        print_row(f"{rows:,}", median(arcwright(*command).seconds for _ in range(3)), peak_bytes(*command) / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", default=["pybnesian"], help="pybnesian, pyagrum, bnlearn or pgmpy")
    parser.add_argument("--only", default="", help="only the cases whose title has this text, or 'memory'")
    arguments = parser.parse_args()
    print_machine()
    if arguments.only != "memory":
        speed(arguments.peers, arguments.only)
    if arguments.only in ("", "memory"):
        memory()
