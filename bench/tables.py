"""The benchmarks' tables. None is made by Arcwright, and each is kept for later runs."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SHARED, TABLES, network, tool


def kept(name: str, write: Callable[[Path], object]) -> Path:
    path = TABLES / name
    if not path.exists():
        TABLES.mkdir(parents=True, exist_ok=True)
        partial = path.with_stem(f"partial-{path.stem}")
        write(partial)
        partial.rename(path)
    return path


def sampled(name: str, rows: int, seed: int = 1, ending: str = "csv") -> Path:
    """Drawn from a published network."""
    return kept(f"{name}-{rows}-{seed}.{ending}", lambda path: tool("make_table.py", network(name), rows, path, seed))


def even_states(states: int, columns: int, rows: int, following: float = 0.6) -> Path:
    """Every state is equally common. In a share of the rows, most columns are a relabelling of an earlier one."""

    def write(path: Path) -> None:
        rng = np.random.default_rng(1)
        codes = rng.integers(states, size=(columns, rows))
        for column in range(3, columns):
            follows = rng.random(rows) < following
            codes[column, follows] = rng.permutation(states)[codes[rng.integers(column), follows]]
        header = ",".join(f"x{column}" for column in range(columns))
        np.savetxt(path, codes.T, fmt="s%d", delimiter=",", header=header, comments="")

    return kept(f"even-{states}-{columns}-{rows}-{following}.csv", write)


def sparse_random(width: int, rows: int = 10_000) -> Path:
    """Three-state columns, each with up to two parents among the earlier ones."""

    def write(path: Path) -> None:
        rng = np.random.default_rng(width)
        codes = np.zeros((width, rows), np.int8)
        for column in range(width):
            parents: list[int] = (
                rng.choice(column, min(column, int(rng.integers(3))), replace=False).tolist() if column else []
            )
            terms = (3**place * codes[parent] for place, parent in enumerate(parents))
            bounds = rng.dirichlet([0.7] * 3, 9).cumsum(1)[sum(terms, np.zeros(rows, int)), :2]
            codes[column] = (rng.random((rows, 1)) >= bounds).sum(1)
        order = rng.permutation(width)
        labels = {f"x{column}": pd.Categorical.from_codes(codes[column], ["a", "b", "c"]) for column in order}
        pd.DataFrame(labels).to_parquet(path)

    return kept(f"sparse-{width}-{rows}.parquet", write)


def as_text(table: Path) -> pd.DataFrame:
    return pd.read_csv(table, dtype="category", keep_default_na=False)


def blanked(table: Path, share: float) -> Path:
    def write(path: Path) -> None:
        frame = as_text(table)
        blanks = np.zeros(frame.size, bool)
        blanks[np.random.default_rng(1).choice(frame.size, round(share * frame.size), replace=False)] = True
        frame.mask(blanks.reshape(frame.shape)).to_csv(path, index=False)

    return kept(f"{table.stem}-blank-{share:.2g}.csv", write)


def weighted(table: Path) -> Path:
    """With a column `weight` of fractions."""

    def write(path: Path) -> None:
        frame = as_text(table)
        frame.assign(weight=np.random.default_rng(1).gamma(4, 0.25, len(frame)).round(4)).to_csv(path, index=False)

    return kept(f"{table.stem}-weighted.csv", write)


def public(name: str) -> Path:
    """A published table as every peer can read it: with a header, plain labels, and no constant column."""

    def write(path: Path) -> None:
        frame = pd.read_csv(SHARED / "data/tables" / name, header=None, dtype=str)
        frame = frame.loc[:, frame.nunique() > 1].add_prefix("x")
        frame.apply(lambda column: "s" + column.replace("?", "unknown")).to_csv(path, index=False)

    return kept(f"{name}.csv", write)
