"""Learning from tables with blanks: bench/run missing [alarm|peer|few|titanic]..."""

from __future__ import annotations

import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from harness import SHARED, arcwright, bnlearn, network, print_header, print_row, run_parts
from tables import blanked, sampled

FOLDER = tempfile.TemporaryDirectory()
MODEL = Path(FOLDER.name) / "model.json"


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
    limit = 110 * ours
    theirs = bnlearn("em", table, limit=limit)
    print_header("Our process, seconds", "bnlearn's structural.em")
    print_row(ours, theirs["seconds"] if theirs else f"stopped unfinished after {limit:.0f}, 110 times as long")


def few() -> None:
    complete = sampled("alarm", 1_000_000)
    tables = [complete, blanked(complete, 100 / 37e6)]
    print_header("alarm, 1,000,000 rows", "Complete", "100 blanks", "Ratio")
    for algorithm in ("order-search", "dag"):
        seconds = [
            median(arcwright("learn", table, "--algorithm", algorithm).seconds for _ in range(5)) for table in tables
        ]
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
    run_parts(alarm, peer, few, titanic)
