"""What transfer gains: bench/run transfer [study|dirichlet|misleading|changed]..."""

from __future__ import annotations

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
import pyagrum as gum
from harness import SHARED, Argument, arcwright, bnlearn, network, print_header, print_row, run_parts, tool

ADULT = SHARED / "data/adult/adult-binned.csv"
SIZES = [50, 200, 2000]
FOLDER = tempfile.TemporaryDirectory()
WORK = Path(FOLDER.name)


def study() -> None:
    run = arcwright("study", ADULT, "--split-by", "occupation", "--sizes", "50,200,2000", "--repeats", 5, "--json")
    print_header(
        "Rows",
        "Learner",
        "Accuracy",
        "General accuracy",
        "Log-likelihood",
        "Source overlap",
        "Sub-domain overlap",
        "ms",
    )
    for it in run.json["summary"]:
        accuracies = [f"{it[key]:.1%}" for key in ("mean_accuracy", "general_accuracy")]
        rest = [f"{it[key]:.2f}" for key in ("log_likelihood", "source_overlap", "subdomain_overlap")]
        print_row(it["rows"], it["algorithm"], *accuracies, *rest, f"{1e3 * it['seconds']:.2f}")
    print_header("Hypothesis", "Learner", "Holds", "Evidence")
    for it in run.json["verdicts"]:
        print_row(it["hypothesis"], it["algorithm"], "yes" if it["holds"] else "no", it["evidence"])
    theirs = bnlearn("hc", ADULT, 100)
    print_header("The study's process, seconds", "100 runs of bnlearn's hc")
    print_row(run.seconds, theirs["seconds"])


def saved(frame: pd.DataFrame, name: str) -> Path:
    frame.to_csv(WORK / f"{name}.csv", index=False)
    return WORK / f"{name}.csv"


def learned(name: str, *arguments: Argument) -> Path:
    arcwright("learn", *arguments, "-o", WORK / name)
    return WORK / name


def likelihood(model: Path, test: Path) -> float:
    report = arcwright("evaluate", model, test, "--on-unknown", "error", "--json").json
    assert len(report["accuracy"]) == 14, "a model that lacks a variable would seem better"
    return float(report["log_likelihood"])


def occupations() -> Iterator[tuple[pd.DataFrame, pd.DataFrame, Path]]:
    """For each large occupation: the other rows, its own shuffled rows, and its held-out ones."""
    table = pd.read_csv(ADULT, dtype=str, keep_default_na=False).sample(frac=1, random_state=1)
    # Plain labels, so that every program's files can hold them.
    table = table.apply(lambda column: "s" + column.astype("category").cat.codes.astype(str))
    table.columns = [name.replace("-", "_") for name in table.columns]
    every_state = table.drop(columns="occupation").apply(lambda column: pd.Series(column.unique())).ffill()
    # Twice, or a column of many states would be taken for an id.
    saved(pd.concat([every_state] * 2), "states")
    for _, own in table.groupby("occupation"):
        if len(own) >= 3000:
            others, own = (rows.drop(columns="occupation") for rows in (table.drop(own.index), own))
            yield pd.concat([others, every_state]), own[800:], saved(own[:800], "test")


def plain_dag(sample: Path) -> Path:
    """`dag` on the sample alone. An arcless source only tells it every state, so that no test row is unknown."""
    states = learned("states.json", WORK / "states.csv", "--categorical", "all", "--max-parents", 0)
    arcwright(
        "fit",
        learned("arcs.csv", sample, "--algorithm", "dag", "--categorical", "all"),
        sample,
        "--schema",
        states,
        "-o",
        WORK / "dag.json",
    )
    return WORK / "dag.json"


def print_likelihoods(title: str, figures: dict[str, dict[int, list[float]]]) -> None:
    print_header(title, *(f"{size:,} rows" for size in SIZES))
    for name, by_size in figures.items():
        print_row(name, *(f"{mean(by_size[size]):.2f}" for size in SIZES))


def dirichlet() -> None:
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for others, own, test in occupations():
        source = learned("source.json", saved(others, "others"), "--algorithm", "dag", "-o", WORK / "source.bif")
        their_source = gum.loadBN(str(WORK / "source.bif"))
        for size in SIZES:
            sample = saved(own[:size], "sample")
            figures["adapt"][size].append(likelihood(learned("adapted.json", sample, "--transfer", source), test))
            for weight in (100, 1000, 10_000):
                learner = gum.BNLearner(str(sample), their_source)
                learner.useGreedyHillClimbing().useScoreBIC().useDirichletPrior(their_source, weight)
                gum.saveBN(learner.learnBN(), str(WORK / "theirs.bif"))
                figures[f"pyAgrum, weight {weight:,}"][size].append(likelihood(WORK / "theirs.bif", test))
    print_likelihoods("Held-out log-likelihood", figures)


def misleading() -> None:
    figures: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    rng = np.random.default_rng(1)

    def relabelled(column: pd.Series) -> pd.Series:
        return column.map(dict(zip(column.unique(), rng.permutation(column.unique()), strict=True)))

    for others, own, test in occupations():
        tables = {
            "labels permuted": others.apply(relabelled),
            "names shuffled": others.set_axis(rng.permutation(others.columns), axis=1),
        }
        sources = {
            name: learned(f"{name}.json", saved(rows, "others"), "--algorithm", "dag") for name, rows in tables.items()
        }
        for size in SIZES:
            sample = saved(own[:size], "sample")
            figures["dag"][size].append(likelihood(plain_dag(sample), test))
            for name, source in sources.items():
                model = learned("adapted.json", sample, "--transfer", source, "--schema", WORK / "states.json")
                figures[f"adapt, {name}"][size].append(likelihood(model, test))
    print_likelihoods("Held-out log-likelihood", figures)


def changed_alarm(seed: int) -> Path:
    """Alarm with two arcs removed and three added. Each changed variable gets a new table at random."""
    rng, model = np.random.default_rng(seed), gum.loadBN(str(network("alarm")))
    arcs, order = sorted(model.arcs()), list(model.topologicalOrder())
    children = set()
    for index in rng.choice(len(arcs), 2, replace=False):
        model.eraseArc(*arcs[index])
        children.add(arcs[index][1])
    while model.sizeArcs() < len(arcs) + 1:
        parent, child = (order[place] for place in sorted(rng.choice(len(order), 2, replace=False)))
        if (parent, child) not in arcs and child not in children and len(model.parents(child)) < 2:
            model.addArc(parent, child)
            children.add(child)
    for child in sorted(children):
        table = model.cpt(child)
        states = model.variable(child).domainSize()
        table.fillWith(rng.dirichlet([0.5] * states, table.domainSize() // states).ravel().tolist())
    gum.saveBN(model, str(WORK / "theirs.bif"))
    arcwright("convert", WORK / "theirs.bif", WORK / "changed.bif")
    return WORK / "changed.bif"


def changed() -> None:
    shds: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for seed in range(1, 6):
        truth = changed_alarm(seed)
        for rows in (500, 20_000):
            tool("make_table.py", truth, rows, WORK / "sample.csv", seed)
            for name, model in [
                ("the source, unchanged", network("alarm")),
                ("dag", learned("dag.json", WORK / "sample.csv", "--algorithm", "dag")),
                ("adapt", learned("adapted.json", WORK / "sample.csv", "--transfer", network("alarm"))),
            ]:
                shds[name][rows].append(arcwright("compare", model, truth, "--json").json["shd"])
    print_header("Mean SHD from alarm with five arcs changed", "500 rows", "20,000 rows")
    for name, by_rows in shds.items():
        print_row(name, *(float(mean(values)) for values in by_rows.values()))


if __name__ == "__main__":
    run_parts(study, dirichlet, misleading, changed)
