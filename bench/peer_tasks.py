"""Times one task in PyBNesian, pyAgrum or pyarrow: peer_tasks.py TASK ARGUMENT...

Prints "started" once its libraries are loaded, and then the seconds as JSON.
"""

from __future__ import annotations

import csv
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas  # noqa: F401  (pyarrow would load it while it is being timed)
import pyagrum as gum
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pybnesian as pbn


def read(table: str) -> Any:
    """Every column as categories, by the fastest reader."""
    if table.endswith(".parquet"):
        return pyarrow.parquet.read_table(table).to_pandas()
    types = dict.fromkeys(pyarrow.csv.open_csv(table).schema.names, pa.dictionary(pa.int32(), pa.string()))
    return pyarrow.csv.read_csv(table, convert_options=pyarrow.csv.ConvertOptions(column_types=types)).to_pandas()


def pybnesian_search(table: str, score: str = "bic", max_parents: str = "0") -> dict[str, float]:
    frame, start = read(table), perf_counter()
    scorer = pbn.BIC(frame) if score == "bic" else pbn.BDe(frame)
    empty, moves = pbn.DiscreteBN(list(frame.columns)), pbn.ArcOperatorSet()
    pbn.GreedyHillClimbing().estimate(moves, scorer, empty, max_indegree=int(max_parents), epsilon=1e-6)
    return {"search_seconds": perf_counter() - start}


def pybnesian_graph(table: str, arcs: str) -> tuple[Any, Any]:
    # Fitting refuses pandas' newer kind of string.
    frame = read(table).apply(
        lambda column: column.cat.set_categories(column.cat.categories.astype(object), rename=True)
    )
    with Path(arcs).open() as file:
        pairs = [(row["parent"], row["child"]) for row in csv.DictReader(file) if row["parent"]]
    return frame, pbn.DiscreteBN(list(frame.columns), pairs)


def pybnesian_fit(table: str, arcs: str) -> None:
    frame, graph = pybnesian_graph(table, arcs)
    graph.fit(frame)


def pybnesian_score(table: str, arcs: str) -> None:
    frame, graph = pybnesian_graph(table, arcs)
    pbn.BIC(frame).score(graph)


def pyagrum_learner(table: str) -> Any:
    learner = gum.BNLearner(table, ["?"], False)
    learner.setNumberOfThreads(os.cpu_count())
    learner.useGreedyHillClimbing().useScoreBIC().useNoPrior()
    return learner


def pyagrum_search(table: str, score: str, max_parents: str = "99") -> None:
    learner = pyagrum_learner(table)
    learner.setMaxIndegree(int(max_parents))
    getattr(learner, f"useScore{score}")().learnDAG()


def pyagrum_k2(table: str) -> None:
    learner = pyagrum_learner(table)
    learner.useK2(list(range(learner.nbCols()))).learnDAG()


def pyagrum_weighted(table: str) -> None:
    """With weights of its own making, which spares it reading them."""
    learner = pyagrum_learner(table)
    for row in range(learner.nbRows()):
        learner.setRecordWeight(row, 0.5 + row % 11 / 10)
    learner.learnDAG()


def pyagrum_from_source(table: str, source: str, weight: str = "") -> None:
    model = gum.loadBN(source)
    learner = gum.BNLearner(table, model)
    learner.useGreedyHillClimbing().useScoreBIC().setInitialDAG(model.dag())
    (learner.useDirichletPrior(model, float(weight)) if weight else learner.useSmoothingPrior(0.01)).learnBN()


def pyagrum_convert(model: str, output: str) -> None:
    gum.saveBN(gum.loadBN(model), output, allowModificationWhenSaving=True)


def pyagrum_sample(model: str, rows: str, output: str) -> None:
    loaded = gum.loadBN(model)
    generator = gum.BNDatabaseGenerator(loaded)
    generator.drawSamples(int(rows))
    generator.toCSV(output)


def pyagrum_query(model: str) -> None:
    loaded = gum.loadBN(model)
    engine = gum.LazyPropagation(loaded)
    engine.makeInference()
    for node in loaded.nodes():
        engine.posterior(node)


def pyagrum_compare(first: str, second: str) -> None:
    """Only the graphs, where Arcwright compares the distributions too."""
    models, comparator = (gum.loadBN(first), gum.loadBN(second)), gum.StructuralMetrics()
    comparator.compare(*models)


if __name__ == "__main__":
    task: Callable[..., object] = globals()[sys.argv[1]]
    print("started", flush=True)
    started = perf_counter()
    parts = task(*sys.argv[2:])
    print(json.dumps({"seconds": perf_counter() - started, **(parts if isinstance(parts, dict) else {})}))
