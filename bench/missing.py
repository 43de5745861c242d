"""Learning from tables with blanks: bench/run missing [alarm|peer|few|titanic]..."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from harness import RSCRIPT, SHARED, TABLES, arcwright, network, print_header, print_machine, print_row, sampled

FOLDER = tempfile.TemporaryDirectory()
MODEL = Path(FOLDER.name) / "model.json"


def blanked(table: Path, share: float) -> Path:
    path = TABLES / f"{table.stem}-blank-{share:.2g}.csv"
    if not path.exists():
        frame = pd.read_csv(table, dtype="category", keep_default_na=False)
        blanks = np.zeros(frame.size, bool)
        blanks[np.random.default_rng(1).choice(frame.size, round(share * frame.size), replace=False)] = True
        frame.mask(blanks.reshape(frame.shape)).to_csv(path, index=False)
    return path


def alarm() -> None:
    print_header("alarm, 20,000 rows, 10% blank: seed", "Treatment", "SHD", "Held-out log-likelihood", "Seconds")
    for seed in (1, 2, 3):
        complete = sampled("alarm", 20_000, seed)
        for title, table, flags in [
            ("no blanks", complete, ()),
            ("em", blanked(complete, 0.1), ()),
            ("state", blanked(complete, 0.1), ("--missing", "state")),
            ("drop-rows", blanked(complete, 0.1), ("--missing", "drop-rows")),
        ]:
            seconds = arcwright("learn", table, *flags, "-o", MODEL).seconds
            shd = arcwright("compare", MODEL, network("alarm"), "--json").json["shd"]
            likelihood = arcwright("evaluate", MODEL, sampled("alarm", 20_000, 99), "--json").json["log_likelihood"]
            print_row(seed, title, shd, f"{likelihood:.4f}", seconds)


def peer() -> None:
    table = blanked(sampled("alarm", 20_000), 0.1)
    ours = median(arcwright("learn", table).seconds for _ in range(3))
    command = [str(RSCRIPT), str(Path(__file__).with_name("bnlearn.R")), "em", str(table), "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None and process.stdout.readline() == "started\n"
        try:
            process.wait(110 * ours)
            theirs = process.stdout.read().strip()
        except subprocess.TimeoutExpired:
            process.kill()
            theirs = f"stopped unfinished after {110 * ours:.0f}, 110 times as long"
    print_header("Our process, seconds", "bnlearn's structural.em")
    print_row(ours, theirs)


def few() -> None:
    complete = sampled("alarm", 1_000_000)
    tables = [complete, blanked(complete, 100 / 37e6)]
    print_header("alarm, 1,000,000 rows", "Complete", "100 blanks", "Ratio")
    for algorithm in ("order-search", "dag"):
        seconds = [median(arcwright("learn", table, "--algorithm", algorithm).seconds for _ in range(5)) for table in tables]
        print_row(algorithm, *seconds, seconds[1] / seconds[0])


def titanic() -> None:
    frame = pd.read_csv(SHARED / "data/tables/titanic.csv")
    table, filled = Path(FOLDER.name) / "hidden.csv", Path(FOLDER.name) / "filled.csv"
    print_header("Titanic, a fifth of the known ages hidden: seed", "Mean error of impute", "Of the median")
    for seed in (1, 2, 3):
        hidden = frame.age.dropna().sample(frac=0.2, random_state=seed)
        frame.assign(age=frame.age.drop(hidden.index)).to_csv(table, index=False)
        arcwright("learn", table, "-o", MODEL)
        arcwright("impute", MODEL, table, "-o", filled)
        guesses = [pd.read_csv(filled).age[hidden.index], frame.age.drop(hidden.index).median()]
        print_row(seed, *(float((guess - hidden).abs().mean()) for guess in guesses))


if __name__ == "__main__":
    print_machine()
    benchmarks = {benchmark.__name__: benchmark for benchmark in (alarm, peer, few, titanic)}
    for chosen in sys.argv[1:] or benchmarks:
        benchmarks[chosen]()
