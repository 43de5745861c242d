"""The Python package beside the command line: predicting, learning, each option, model files and single queries.

It needs the package, pandas and Polars: pip install ./clients/python pandas polars
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import harness
import pandas as pd
import polars as pl
from harness import print_header, print_row
from tables import as_text, blanked, even_states, public, sampled, sparse_random, weighted

import arcwright

# Each case has its target, and the evidence of its single query.
CASES = {"deliveries": ("late", {"season": "winter"}), "alarm": ("HYPOVOLEMIA", {"BP": "LOW"})}
SEED = 7
ROWS = (1_000, 1_000_000)
KINDS = ("pandas", "pandas, categorical", "Polars")


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def table(name: str, rows: int, folder: Path) -> Path:
    """Deliveries has a column of measurements, which get six digits so that nearly all differ."""
    path = folder / f"{name}-{rows}.csv"
    if name == "alarm":
        harness.arcwright("sample", harness.network(name), "--rows", rows, "-o", path)
    else:
        drawn = pl.read_csv(harness.ROOT / "examples/deliveries.csv").sample(rows, with_replacement=True, seed=1)
        drawn.with_columns((pl.col("distance_km") + pl.int_range(rows) / rows / 10).round(6)).write_csv(path)
    return path


def frames(path: Path) -> list[Any]:
    polars = pl.read_csv(path)
    pandas = polars.to_pandas()
    return [pandas, pandas.astype(dict.fromkeys(pandas.select_dtypes(exclude="number"), "category")), polars]


def predict(client: arcwright.Client, folder: Path) -> None:
    print_header("Predict", "Rows", "Command, ms", *(f"{kind}, ms (share of its rate)" for kind in KINDS))
    for name, (target, _) in CASES.items():
        for rows in ROWS:
            path, model_file, output = table(name, rows, folder), folder / "model.json", folder / "out.csv"
            harness.arcwright("learn", path, "--algorithm=dag", "-o", model_file)
            command = seconds(partial(harness.arcwright, "predict", model_file, path, "--target", target, "-o", output))
            model, expected, cells = client.load(model_file), pd.read_csv(output)[f"{target}_confidence"], []
            for frame in frames(path):
                if abs(model.predict(frame, target)[f"{target}_confidence"].to_numpy() - expected).max() > 1e-6:
                    sys.exit(f"{name}: the predictions differ")
                ours = seconds(partial(model.predict, frame, target))
                cells.append(f"{harness.figure(1000 * ours)} ({command / ours:.2f})")
            print_row(name, f"{rows:,}", 1000 * command, *cells)


def learn(_: arcwright.Client, folder: Path) -> None:
    """Each run has a new server, since one that knows the table has its counts already."""
    print_header("Learn", "Rows", "Command, ms", *(f"{kind}, ms" for kind in KINDS))
    for name in CASES:
        for rows in ROWS:
            path, cells = table(name, rows, folder), []
            command = seconds(partial(harness.arcwright, "learn", path), 3)
            for frame in frames(path):
                times = []
                for _run in range(3):
                    with arcwright.local(program=harness.PROGRAM, progress=False) as client:
                        times.append(seconds(partial(client.learn, frame), 1))
                cells.append(1000 * median(times))
            print_row(name, f"{rows:,}", 1000 * command, *cells)


def beside_command(path: Path, options: dict[str, Any]) -> list[float]:
    """The milliseconds of the command, and of a connected client whose server has not seen the table."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = seconds(partial(harness.arcwright, "learn", path, *flags), 3)
    frame, times = pd.read_parquet(path) if path.suffix == ".parquet" else as_text(path), []
    for _ in range(3):
        with arcwright.local(program=harness.PROGRAM, progress=False) as client:
            client.learn(pd.DataFrame({"a": ["x", "y"]}))
            given: dict[str, Any] = {
                name: client.load(it) if name == "transfer" else it for name, it in options.items()
            }
            times.append(seconds(partial(client.learn, frame, **given), 1))
    return [1000 * command, 1000 * median(times)]


def options(_: arcwright.Client, folder: Path) -> None:
    print_header("insurance, ms", "200 rows: command", "Python", "50,000 rows: command", "Python")
    source, dag = folder / "source.json", {"algorithm": "dag"}
    harness.arcwright("learn", sampled("insurance", 50_000, SEED + 1), "-o", source)
    cases: dict[str, tuple[Callable[[Path], Path], dict[str, Any]]] = {
        **{f"`dag`, {it}": (Path, dag | {"score": it}) for it in ("bic", "aic", "k2", "bdeu", "bds")},
        "`dag`, loglik, 3 parents": (Path, dag | {"score": "loglik", "max_parents": 3}),
        "`dag`, 4 shards": (Path, dag | {"shards": 4}),
        "`dag`, weights": (weighted, dag | {"weight": "weight"}),
        "`dag`, 2% blank": (partial(blanked, share=0.02), dag),
        "`dag`, bootstrap of 20": (Path, dag | {"bootstrap": 20}),
        **{f"`{it}`": (Path, {"algorithm": it}) for it in ("order-search", "tabu", "k2", "message-passing")},
        "`tan`": (Path, {"algorithm": "tan", "target": "Accident"}),
        **{f"`{it}`": (Path, {"algorithm": it, "transfer": source}) for it in ("k2-transfer", "dag-transfer", "adapt")},
    }
    for title, (change, chosen) in cases.items():
        paths = [change(sampled("insurance", rows, SEED)) for rows in (200, 50_000)]
        print_row(title, *(time for path in paths for time in beside_command(path, chosen)))


def shapes(_client: arcwright.Client, _folder: Path) -> None:
    print_header("`dag`, ms", "Command", "Python")
    for title, path in [
        ("child, 10,000,000 rows", sampled("child", 10_000_000, SEED)),
        ("2,000 columns, 5,000 rows", sparse_random(2_000, 5_000)),
        ("300 even states, 20 columns, 500,000 rows", even_states(300, 20, 500_000)),
        ("plants", public("plants.train.data")),
    ]:
        print_row(title, *beside_command(path, {"algorithm": "dag"}))


def files(client: arcwright.Client, folder: Path) -> None:
    print_header("BIF in and out, ms", "Command", "Python")
    for name in ("asia", "link", "barley"):
        model, output = harness.network(name), folder / "out.bif"
        command = seconds(partial(harness.arcwright, "convert", model, output))
        print_row(name, 1000 * command, 1000 * seconds(partial(load_and_save, client, model, output)))


def load_and_save(client: arcwright.Client, model: Path, output: Path) -> None:
    client.load(model).save(output)


def query(client: arcwright.Client, folder: Path) -> None:
    print_header("One query", "Command, ms", "Python, ms")
    for name, (target, given) in CASES.items():
        harness.arcwright("learn", table(name, 10_000, folder), "-o", model_file := folder / "model.json")
        flags = ["--target", target, *(f"--given={variable}={state}" for variable, state in given.items())]
        command = seconds(partial(harness.arcwright, "query", model_file, *flags), 51)
        print_row(
            name, 1000 * command, 1000 * seconds(partial(client.load(model_file).query, target, given=given), 501)
        )
    print(f"\nlocal() and close(): {1000 * seconds(lambda: arcwright.local(program=harness.PROGRAM).close()):.0f} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (predict, learn, options, shapes, files, query)}
    warnings.simplefilter("ignore", arcwright.Notice)
    harness.print_machine()
    with tempfile.TemporaryDirectory() as scratch, arcwright.local(program=harness.PROGRAM, progress=False) as server:
        for chosen in sys.argv[1:] or parts:
            parts[chosen](server, Path(scratch))
