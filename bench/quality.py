"""The default search's graphs beside the peers': bench/run quality [graphs|wide|real|bootstrap|columns]..."""

from __future__ import annotations

import csv
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median

from harness import SHARED, arcwright, bnlearn, network, peak_bytes, peer, print_header, print_row, run_parts
from tables import sampled, sparse_random

NETWORKS = ["alarm", "insurance", "child", "hailfinder", "win95pts", "hepar2", "water"]
SEEDS = [1, 2, 3]


def judge(arcs: Iterable[Iterable[str]], name: str, table: Path) -> tuple[int, float]:
    """A graph's SHD from the true one, over the table's columns, and its score."""
    with table.open() as file:
        columns = file.readline().strip().split(",")
    truth = [(arc["parent"], arc["child"]) for arc in arcwright("show", network(name), "--json").json["arcs"]]
    graphs: list[list[tuple[str, ...]]] = [list(map(tuple, arcs)), [*truth]]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / "found.csv", Path(folder) / "true.csv"]
        for path, graph in zip(paths, graphs, strict=True):
            with path.open("w", newline="") as file:
                kept = [arc for arc in graph if set(arc) <= set(columns)]
                csv.writer(file).writerows([("parent", "child"), *kept, *(("", column) for column in columns)])
        score = arcwright("score", paths[0], table, "--categorical", "all", "--json").json["score"]
        return arcwright("compare", *paths, "--json").json["shd"], score


def ours(name: str, table: Path) -> tuple[int, float, float]:
    report = arcwright("learn", table, "--json").json
    shd, score = judge(((arc["parent"], arc["child"]) for arc in report["arcs"]), name, table)
    return shd, score, report["timing"]["search_seconds"]


def graphs() -> None:
    print_header(
        "20,000 rows, three seeds",
        "Our SHD",
        "Tabu's",
        "MIIC's",
        "Least lead in score",
        "Our seconds",
        "Tabu's",
        "Worst ratio",
    )
    totals: Counter[str] = Counter()
    for name in NETWORKS:
        shds: dict[str, list[int]] = {"ours": [], "tabu": [], "miic": []}
        leads, seconds = [], []
        for table in (sampled(name, 20_000, seed) for seed in SEEDS):
            tabu, (shd, score, search) = peer("bnlearn-tabu", table), ours(name, table)
            tabu_shd, tabu_score = judge(tabu["arcs"], name, table)
            for key, value in zip(
                shds, [shd, tabu_shd, judge(peer("pyagrum-miic", table)["arcs"], name, table)[0]], strict=True
            ):
                shds[key].append(value)
                totals[key] += value
            leads.append(score - tabu_score)
            seconds.append((search, tabu["search_seconds"]))
        listed = [", ".join(map(str, values)) for values in shds.values()]
        times = [mean(column) for column in zip(*seconds, strict=True)]
        print_row(name, *listed, f"{min(leads):,.1f}", *times, max(our / their for our, their in seconds))
    print_row("Total", *totals.values(), "", "", "", "")


def wide() -> None:
    print_header("20,000 rows", "Our seconds", "PyBNesian's greedy", "Ratio", "Lead in score", "Our SHD", "PyBNesian's")
    for name in ["andes", "pigs", "link"]:
        table = sampled(name, 20_000)
        greedy, (shd, score, seconds) = peer("pybnesian", table), ours(name, table)
        their_shd, their_score = judge(greedy["arcs"], name, table)
        their_seconds = greedy["search_seconds"]
        print_row(name, seconds, their_seconds, seconds / their_seconds, score - their_score, shd, their_shd)


def real() -> None:
    print_header("Held-out log-likelihood a row", "dag", "Seconds", "order-search", "Seconds")
    for name in ["plants", "bbc"]:
        train, test = (SHARED / f"data/tables/{name}.{part}.data" for part in ("train", "test"))
        cells: list[object] = []
        for algorithm in ["dag", "order-search"]:
            with tempfile.NamedTemporaryFile(suffix=".json") as model:
                learned = arcwright("learn", train, "--no-header", "--algorithm", algorithm, "-o", model.name)
                likelihood = arcwright("evaluate", model.name, test, "--no-header", "--json").json["log_likelihood"]
            cells += [f"{likelihood:.2f}", learned.seconds]
        print_row(name, *cells)


def bootstrap() -> None:
    table, resamples = SHARED / "data/adult/adult-binned.csv", 200
    theirs = bnlearn("bootstrap", table, resamples)
    run = arcwright("learn", table, "--algorithm", "dag", "--bootstrap", resamples, "--json")
    our_pairs = {frozenset((it["parent"], it["child"])): it["confidence"] for it in run.json["bootstrap"]["pairs"]}
    their_pairs = {frozenset(it[:2]): it[2] for it in theirs["pairs"] if it[2] > 0}
    print_header(
        "Bootstrap of 200", "Our process", "boot.strength", "Ratio", "Pairs", "Within 3 standard errors", "Largest gap"
    )
    both = [(our_pairs.get(pair, 0), their_pairs.get(pair, 0)) for pair in our_pairs | their_pairs]
    close = sum(abs(a - b) <= 3 * ((a + b) * (1 - (a + b) / 2) / resamples) ** 0.5 for a, b in both)
    gap = float(max(abs(a - b) for a, b in both))
    print_row("adult-binned", run.seconds, theirs["seconds"], theirs["seconds"] / run.seconds, len(both), close, gap)


def columns() -> None:
    print_header("dag, 10,000 rows: columns", "Seconds", "Peak MiB")
    commands = {width: ("learn", sparse_random(width), "--algorithm", "dag") for width in (2_500, 5_000)}
    # In turns, so that a slow spell of the machine falls on both.
    turns = [{width: arcwright(*command).seconds for width, command in commands.items()} for _ in range(3)]
    for width, command in commands.items():
        print_row(f"{width:,}", median(turn[width] for turn in turns), peak_bytes(*command) / 2**20)


if __name__ == "__main__":
    run_parts(graphs, wide, real, bootstrap, columns)
