"""Inference beside pyAgrum, and over gRPC: bench/run inference [given|partial|marginals|grpc|load|formats]..."""

from __future__ import annotations

import argparse
import csv
import json
import random
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pyagrum as gum
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
from harness import (
    TARGET,
    Argument,
    arcwright,
    geometric_mean,
    network,
    peak_bytes,
    print_header,
    print_machine,
    print_row,
    server,
    tool,
)
from tables import sampled

# The rows of the table with all else given, with 30% given, and for every marginal.
ROWS = {
    "alarm": (1_000_000, 1_000_000, 100_000),
    "hepar2": (100_000, 100_000, 100_000),
    "win95pts": (100_000, 100_000, 100_000),
    "barley": (100_000, 20_000, 2_000),
    "andes": (100_000, 20_000, 10_000),
    "pigs": (100_000, 20_000, 10_000),
}
TARGETS = 4
PEER_ROWS = 300
TOLERANCE = 1e-6
LOAD_CLIENT = TARGET / "release/examples/load"


def table(name: str, rows: int, share_given: float) -> Path:
    """Each cell is kept with this probability."""
    whole = sampled(name, rows)
    if share_given == 1:
        return whole
    path = whole.with_stem(f"{whole.stem}-given-{share_given}")
    if not path.exists():
        rng, names = np.random.default_rng(1), header(whole)
        as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        cells = pyarrow.csv.read_csv(whole, convert_options=as_text)
        kept = {name: pyarrow.compute.if_else(rng.random(rows) < share_given, cells[name], "") for name in names}
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(pa.table(kept), path, options)
    return path


def header(path: Path) -> list[str]:
    with path.open(newline="") as file:
        return next(csv.reader(file))


def first_rows(path: Path, count: int) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(islice(csv.DictReader(file), count))


def targets(path: Path) -> list[str]:
    return random.Random(1).sample(header(path), TARGETS)


def seconds(*command: Argument) -> float:
    """The whole process, once if it is slow and else the median of three."""
    first = arcwright(*command).seconds
    return first if first > 1 else median([first, arcwright(*command).seconds, arcwright(*command).seconds])


def check(out: Path, expected: Sequence[dict[str, float]]) -> None:
    """Speed counts only if the answers are pyAgrum's."""
    for row, columns in zip(first_rows(out, len(expected)), expected, strict=True):
        for column, probability in columns.items():
            if abs(float(row[column]) - probability) > TOLERANCE:
                raise SystemExit(f"{column} is {row[column]}, but pyAgrum has {probability}")


def one_target(names: list[str], share_given: float, out: Path) -> None:
    print_header(f"{share_given:.0%} given", "Rows", "pyAgrum, rows/s", "Ours", "Ratio", "Least ratio")
    all_ratios = []
    for name in names:
        rows = ROWS[name][share_given < 1]
        path, rates = table(name, rows, share_given), []
        for target in targets(path):
            theirs = json.loads(tool("peer_inference.py", network(name), path, target, PEER_ROWS))
            ours = rows / seconds("predict", network(name), path, "--target", target, "--probabilities", "-o", out)
            check(out, [{f"{target}={state}": p for state, p in row.items()} for row in theirs["posteriors"]])
            rates.append((theirs["rows_per_second"], ours, ours / theirs["rows_per_second"]))
        all_ratios += [ratio for _, _, ratio in rates]
        print_row(name, f"{rows:,}", *map(geometric_mean, zip(*rates, strict=True)), min(all_ratios[-TARGETS:]))
    print_row("Geometric mean", "", "", "", geometric_mean(all_ratios), min(all_ratios))


def peer_marginals(name: str, path: Path) -> tuple[float, list[dict[str, float]]]:
    """pyAgrum's rows a second, without start-up, reading or writing, and its answers."""
    model = gum.loadBN(str(network(name)))
    labels = {variable: model.variable(variable).labels() for variable in model.names()}
    rows = [{key: labels[key].index(cell) for key, cell in row.items() if cell} for row in first_rows(path, PEER_ROWS)]
    engine, answers = gum.LazyPropagation(model), []
    engine.setNumberOfThreads(1)
    start = perf_counter()
    for evidence in rows:
        engine.setEvidence(evidence)
        engine.makeInference()
        answers.append(
            {variable: engine.posterior(variable).tolist() for variable in labels if variable not in evidence}
        )
    rate = len(rows) / (perf_counter() - start)
    return rate, [
        {f"{key}={state}": p for key in row for state, p in zip(labels[key], row[key], strict=True)} for row in answers
    ]


def marginals(names: list[str], out: Path) -> None:
    print_header("Every marginal, 30% given", "Rows", "pyAgrum, rows/s", "Ours", "Ratio")
    ratios = []
    for name in names:
        rows = ROWS[name][2]
        path = table(name, rows, 0.3)
        theirs, expected = peer_marginals(name, path)
        ours = rows / seconds("predict", network(name), path, "--all-targets", "--probabilities", "-o", out)
        check(out, expected)
        ratios.append(ours / theirs)
        print_row(name, f"{rows:,}", theirs, ours, ratios[-1])
    print_row("Geometric mean", "", "", "", geometric_mean(ratios))


def grpc(names: list[str], out: Path) -> None:
    print_header("Batches", "Given", "Local, rows/s", "Over gRPC", "Share")
    with server("predictor", "--model", *map(network, names)) as predictor:
        for name in names:
            for rows, share in zip(ROWS[name], (1, 0.3), strict=False):
                path = table(name, rows, share)
                rest = (path, "--target", targets(path)[0], "--probabilities", "-o", out)
                local = rows / seconds("predict", network(name), *rest)
                remote = rows / seconds("predict", f"model:{name}", *rest, "--server", predictor.url)
                print_row(name, f"{share:.0%}", local, remote, remote / local)


def load(names: list[str]) -> None:
    if not LOAD_CLIENT.exists():
        subprocess.run(["cargo", "build", "--release", "--quiet", "--example", "load"], check=True)

    def client(mode: str, url: str) -> dict[str, float]:
        result: dict[str, float] = json.loads(subprocess.check_output([LOAD_CLIENT, mode, url]))
        return result

    print_header("One query, 30% given", "Call, median µs", "99th percentile", "Stream, median µs", "99th percentile")
    for name in names:
        with server("predictor", "--model", network(name)) as predictor:
            print_row(name, *map(float, client("latency", predictor.url).values()))
    with server("predictor", "--model", network("alarm")) as predictor:
        idle = predictor.peak_bytes()
        figures = client("streams", predictor.url)
        print_header("200 streams, one of which never reads", "")
        for title, value in figures.items():
            print_row(title, float(value))
        print_row("Server's MB at the start", idle / 1e6)
        print_row("Server's peak MB", predictor.peak_bytes() / 1e6)


def formats(folder: Path) -> None:
    print_header("alarm", "Rows", "Rows/s", "Peak MB")
    target = ("--target", "HYPOVOLEMIA")
    cases: list[tuple[str, int, tuple[Argument, ...], str]] = [
        ("predict, CSV to CSV", 1_000_000, (sampled("alarm", 1_000_000), *target), "csv"),
        ("predict, CSV to CSV", 10_000_000, (sampled("alarm", 10_000_000), *target), "csv"),
        ("predict, Parquet to Parquet", 5_000_000, (sampled("alarm", 5_000_000, ending="parquet"), *target), "parquet"),
        ("impute, 10% blank, to CSV", 1_000_000, (table("alarm", 1_000_000, 0.9),), "csv"),
        ("impute, 10% blank, to Parquet", 1_000_000, (table("alarm", 1_000_000, 0.9),), "parquet"),
        ("sample, to CSV", 1_000_000, ("--rows", 1_000_000), "csv"),
    ]
    for title, rows, rest, ending in cases:
        command = (title.split(",")[0], network("alarm"), *rest, "-o", folder / f"out.{ending}")
        peak = peak_bytes(*command)  # first, so that the timed run finds its file in memory
        print_row(title, f"{rows:,}", rows / seconds(*command), peak / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["given", "partial", "marginals", "grpc", "load", "formats"])
    parser.add_argument("--only", action="append", choices=list(ROWS), help="only this network; may be repeated")
    arguments = parser.parse_args()
    networks = arguments.only or list(ROWS)
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "out.csv"
        parts = {
            "given": lambda: one_target(networks, 1, output),
            "partial": lambda: one_target(networks, 0.3, output),
            "marginals": lambda: marginals(networks, output),
            "grpc": lambda: grpc(networks, output),
            "load": lambda: load(networks),
            "formats": lambda: formats(Path(scratch)),
        }
        for part in arguments.parts:
            parts[part]()
