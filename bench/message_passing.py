"""Message passing beside a network and scikit-learn: bench/run message_passing [accuracy|speed|sum|sizes]..."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from harness import PROGRAM, SHARED, Argument, arcwright, print_header, print_machine, print_row, server
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from tables import sampled
from threadpoolctl import threadpool_limits

TRAINING = SHARED / "data/adult/adult-binned.csv"
TEST = SHARED / "data/adult/adult-binned-test.csv"
LEARN = ("--algorithm", "message-passing")
TARGETS = ("income", "relationship", "occupation")
TRIAL_ROWS = 512

# Each ranks the rows by the number of attributes in which they differ.
NEIGHBOUR_SEARCHES: dict[str, tuple[str, Callable[[], Any]]] = {
    "one-hot float32": ("euclidean", lambda: OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="f4")),
    "one-hot float64": ("euclidean", lambda: OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="f8")),
    "one-hot cosine": ("cosine", lambda: OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="f4")),
    "one-hot sparse": ("euclidean", lambda: OneHotEncoder(handle_unknown="ignore", dtype="f4")),
    "codes, Hamming": ("hamming", lambda: OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
}


def accuracy(folder: Path) -> None:
    print_header("Model", *TARGETS, "Mean of all 15", "`learn`, s", "`evaluate`, s")
    model = folder / "model.json"
    for name, flags in [("Product", LEARN), ("Sum", (*LEARN, "--combine", "sum")), ("Network", ())]:
        learned = arcwright("learn", TRAINING, *flags, "-o", model, "--json")
        judged = arcwright("evaluate", model, TEST, "--json")
        print_row(name, *percentages(judged.json["accuracy"]), learned.seconds, judged.seconds)
        if name == "Product":
            dilations = {variable["name"]: variable["dilation"] for variable in learned.json["variables"]}
    print_row("Commonest state", *percentages(judged.json["baseline"]), "", "")
    print("\nThe product's dilations:", ", ".join(f"{target} {dilations[target]}" for target in TARGETS))


def percentages(shares: dict[str, float]) -> list[str]:
    return [f"{share:.1%}" for share in (*(shares[target] for target in TARGETS), sum(shares.values()) / len(shares))]


def nearest_neighbours(target: str, threads: int) -> tuple[str, float]:
    """The fastest search on a few rows, and its best time on all. Reading, encoding and fitting are not timed."""
    training, test = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (TRAINING, TEST))

    def seconds(name: str, rows: int) -> float:
        metric, make_encoder = NEIGHBOUR_SEARCHES[name]
        encoder = make_encoder()
        search = KNeighborsClassifier(algorithm="brute", metric=metric, n_jobs=threads)
        search.fit(encoder.fit_transform(training.drop(columns=target)), training[target].factorize()[0])
        cases = encoder.transform(test.drop(columns=target)[:rows])
        start = perf_counter()
        search.predict(cases)
        return perf_counter() - start

    with threadpool_limits(threads):
        fastest = min(NEIGHBOUR_SEARCHES, key=lambda name: seconds(name, TRIAL_ROWS))
        return fastest, min(seconds(fastest, len(test)) for _ in range(2))


def speed(folder: Path) -> None:
    print_header("Target", "Threads", "`predict`, ms", "scikit-learn, ms", "Its fastest search", "Ratio")
    model = folder / "model.json"
    arcwright("learn", TRAINING, *LEARN, "-o", model)
    for target in TARGETS[:2]:
        for threads in sorted({1, os.cpu_count() or 1}):
            predict = ("predict", model, TEST, "--target", target, "--threads", threads, "-o", folder / "out.csv")
            ours = median(arcwright(*predict).seconds for _ in range(11))
            search, theirs = nearest_neighbours(target, threads)
            print_row(target, threads, 1000 * ours, 1000 * theirs, search, theirs / ours)


def sum_queries(folder: Path) -> None:
    print_header("Training rows", "Distinct", "First `query`, ms", "Later, ms", "A row of a later `predict`, µs")
    model, cases = folder / "model.json", sampled("alarm", 100_000, seed=2)
    for rows in (1_000, 100_000, 1_000_000):
        learned = arcwright("learn", sampled("alarm", rows), *LEARN, "--combine", "sum", "-o", model, "--json")
        with server("predictor", "--model", model) as predictor:
            asking = ("model:model", "--server", predictor.url, "--target", "BP")
            arcwright("query", *asking)
            query = ("query", *asking, "--given", "HR=HIGH", "--given", "CVP=NORMAL", "--given", "SAO2=LOW")
            first, *later = (arcwright(*query).seconds for _ in range(22))
            _, *batches = (arcwright("predict", *asking, cases, "-o", folder / "out.csv").seconds for _ in range(4))
        counts = (f"{rows:,}", f"{learned.json['distinct_rows']:,}")
        print_row(*counts, 1000 * first, 1000 * median(later), 1e6 * median(batches) / 100_000)


def write_digits(path: Path, rows: int, columns: int, states: int) -> None:
    """Uniform cells, so that hardly any rows are equal."""
    text = np.full((rows, 2 * columns), ord(","), np.uint8)
    text[:, ::2] = np.random.default_rng(1).integers(ord("0"), ord("0") + states, (rows, columns), np.uint8)
    text[:, -1] = ord("\n")
    with path.open("wb") as file:
        file.write((",".join(f"c{column}" for column in range(columns)) + "\n").encode())
        file.write(text.data)


def measured(folder: Path, *arguments: Argument) -> tuple[int, float, float]:
    """The exit status, the seconds and the peak memory in MB."""
    command = ["/usr/bin/time", "-f", "%e %M", "-o", *map(str, (folder / "usage", PROGRAM, *arguments))]
    status = subprocess.run(command, capture_output=True, check=False).returncode
    seconds, kibibytes = (folder / "usage").read_text().split()[-2:]
    return status, float(seconds), int(kibibytes) * 1024 / 1e6


def sizes(folder: Path) -> None:
    print_header("Rows", "Columns", "`learn`, s", "Peak, MB", "File, MB", "`query`, s")
    table, model = folder / "table.csv", folder / "model.json"
    for rows, columns, states in [(2000, 1000, 2), (1_000_000, 12, 6), (10_000_000, 12, 6), (30_000_000, 12, 6)]:
        write_digits(table, rows, columns, states)
        status, seconds, peak = measured(folder, "learn", table, *LEARN, "-o", model)
        if status == 0:
            query = arcwright("query", model, "--target", "c0", "--given", "c1=0", "--given", "c2=1")
            print_row(f"{rows:,}", columns, seconds, peak, model.stat().st_size / 1e6, query.seconds)
        else:
            print_row(f"{rows:,}", columns, seconds, peak, f"exit status {status}", "")


def main() -> None:
    parts = {"accuracy": accuracy, "speed": speed, "sum": sum_queries, "sizes": sizes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="all by default")
    chosen = parser.parse_args().parts or parts
    print_machine()
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](Path(folder))


if __name__ == "__main__":
    main()
