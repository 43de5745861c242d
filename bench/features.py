"""Each feature beside the fastest peer, on tables that nothing was tuned on.

bench/run features [shapes|learners|others|growth]...
"""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from harness import (
    Argument,
    arcwright,
    bnlearn,
    figure,
    geometric_mean,
    network,
    peak_bytes,
    peer_task,
    print_header,
    print_row,
    run_parts,
    server,
)
from tables import as_text, blanked, even_states, public, sampled, sparse_random, weighted

SEED = 7
# A peer is stopped after this long, and its time is then a lower bound.
PEER_SECONDS = 40
SEARCH_SECONDS = 120
FOLDER = tempfile.TemporaryDirectory()
WORK = Path(FOLDER.name)

# A peer's name, then its task and the task's arguments.
Peer = tuple[Argument, ...]


def local(command: Sequence[Argument]) -> float:
    first = arcwright(*command).seconds
    return first if first > 2 else median([first, *(arcwright(*command).seconds for _ in range(4))])


def remote(command: Sequence[Argument]) -> float:
    """On a new server, so the table is uploaded and stored, and nothing is cached."""
    with server("serve") as service:
        return arcwright(*command, "--server", service.url).seconds


def bound(value: float, is_lower_bound: bool) -> str:
    return f"over {figure(value)}" if is_lower_bound else figure(value)


def shapes() -> None:
    print_header("Table", "PyBNesian", "`dag`", "Ratio", "Ratio of the searches", "Over gRPC", "`order-search`")
    ratios = []
    for title, table in [
        ("insurance, 200 rows", sampled("insurance", 200, SEED)),
        ("child, 10,000,000 rows", sampled("child", 10_000_000, SEED)),
        ("hailfinder, 500,000 rows, Parquet", sampled("hailfinder", 500_000, SEED, "parquet")),
        ("win95pts, 100,000 rows", sampled("win95pts", 100_000, SEED)),
        ("2,000 columns, 5,000 rows, Parquet", sparse_random(2_000, 5_000)),
        ("300 even states, 20 columns, 500,000 rows", even_states(300, 20, 500_000)),
        ("4 even states, 100 columns, 100,000 rows", even_states(4, 100, 100_000, 0.3)),
        ("mushrooms", public("agaricus-lepiota.data")),
        ("letters", public("letter-recognition.data")),
        ("plants", public("plants.train.data")),
    ]:
        theirs, command = (
            peer_task("pybnesian_search", table, limit=SEARCH_SECONDS),
            ("learn", table, "-o", WORK / "m.json"),
        )
        greedy = (*command, "--algorithm", "dag")
        ours, search = (
            local(greedy),
            min(arcwright(*greedy, "--json").json["timing"]["search_seconds"] for _ in range(3)),
        )
        whole, their_search = (theirs[key] if theirs else SEARCH_SECONDS for key in ("seconds", "search_seconds"))
        ratios.append((whole / ours, their_search / search))
        shown = [bound(float(value), not theirs) for value in (whole, *ratios[-1])]
        print_row(title, shown[0], ours, *shown[1:], remote(greedy), local(command))
    print_row("Geometric mean", "", "", *(geometric_mean(column) for column in zip(*ratios, strict=True)), "", "")


def print_heading(title: str) -> None:
    print_header(title, "Peer", "Its seconds", "With its start-up", "Our process", "Ratio", "Over gRPC")


def print_case(title: str, command: Sequence[Argument], peer: Peer, has_server: bool = True) -> None:
    name, *task = peer
    theirs = (bnlearn if name == "bnlearn" else peer_task)(*task, limit=PEER_SECONDS)
    seconds, ours = float(theirs["seconds"] if theirs else PEER_SECONDS), local(command)
    their_times = bound(seconds, not theirs), theirs.get("process_seconds", "")
    print_row(title, name, *their_times, ours, bound(seconds / ours, not theirs), remote(command) if has_server else "")


def learners() -> None:
    for rows in (200, 50_000):
        print_heading(f"insurance, {rows:,} rows")
        table, source = sampled("insurance", rows, SEED), WORK / "source.bif"
        learn, greedy = ("learn", table), ("learn", table, "--algorithm", "dag")
        plain, arcs = ("PyBNesian", "pybnesian_search", table), WORK / "arcs.csv"
        arcwright("learn", sampled("insurance", 50_000, SEED + 1), "--columns", ",".join(as_text(table)), "-o", source)
        arcwright(*greedy, "-o", arcs)
        from_source = ("pyAgrum", "pyagrum_from_source", table, source)
        cases: list[tuple[str, Sequence[Argument], Peer]] = [
            ("`dag`, bic", greedy, plain),
            ("`dag`, bdeu", (*greedy, "--score", "bdeu"), (*plain, "bde")),
            ("`dag`, aic", (*greedy, "--score", "aic"), ("pyAgrum", "pyagrum_search", table, "AIC")),
            ("`dag`, k2", (*greedy, "--score", "k2"), ("pyAgrum", "pyagrum_search", table, "K2")),
            ("`dag`, bds", (*greedy, "--score", "bds"), ("bnlearn", "score", table, "bds")),
            (
                "`dag`, loglik, 3 parents",
                (*greedy, "--score", "loglik", "--max-parents", 3),
                ("pyAgrum", "pyagrum_search", table, "Log2Likelihood", 3),
            ),
            ("`dag`, 4 shards", (*greedy, "--shards", 4), plain),
            (
                "`dag`, weights",
                ("learn", weighted(table), "--algorithm", "dag", "--weight", "weight"),
                ("pyAgrum", "pyagrum_weighted", table),
            ),
            ("`order-search`", learn, ("bnlearn", "tabu", table)),
            ("The same, 2% blank", ("learn", blanked(table, 0.02)), ("bnlearn", "em", blanked(table, 0.02))),
            ("`tabu`", (*learn, "--algorithm", "tabu"), ("bnlearn", "tabu", table)),
            ("`k2`", (*learn, "--algorithm", "k2"), ("pyAgrum", "pyagrum_k2", table)),
            ("`tan`", (*learn, "--algorithm", "tan", "--target", "Accident"), ("bnlearn", "tan", table, "Accident")),
            ("`k2-transfer`", (*learn, "--algorithm", "k2-transfer", "--transfer", source), from_source),
            ("`dag-transfer`", (*learn, "--algorithm", "dag-transfer", "--transfer", source), from_source),
            ("`adapt`", (*learn, "--transfer", source), (*from_source, 100)),
            ("`evaluate`, 5 folds", ("evaluate", *greedy[1:], "--folds", 5), ("bnlearn", "folds", table, 5)),
            ("`fit`", ("fit", arcs, table, "-o", WORK / "m.json"), ("PyBNesian", "pybnesian_fit", table, arcs)),
            ("`score`", ("score", arcs, table), ("PyBNesian", "pybnesian_score", table, arcs)),
        ]
        for case in cases:
            print_case(*case)


def others() -> None:
    print_heading("Command")
    for name in ("asia", "link", "barley"):
        for ending, theirs in [("bif", "bif"), ("xml", "bifxml"), ("net", "net"), ("xdsl", "xdsl")][
            : 1 if name == "asia" else 4
        ]:
            model, their_model = WORK / f"model.{ending}", WORK / f"theirs.{theirs}"
            arcwright("convert", network(name), model)
            their_model.write_bytes(model.read_bytes())
            peer = ("pyAgrum", "pyagrum_convert", their_model, WORK / f"out.{theirs}")
            print_case(
                f"`convert` {name}, .{ending} in and out", ("convert", model, WORK / f"out.{ending}"), peer, False
            )
    for name, rows in [("asia", 200), ("win95pts", 200_000)]:
        model, output = network(name), WORK / "out.csv"
        sample = ("sample", model, "--rows", rows, "-o", output)
        print_case(f"`sample` {name}, {rows:,} rows", sample, ("pyAgrum", "pyagrum_sample", model, rows, output))
    for name in ("asia", "andes"):
        print_case(
            f"`query` {name}, every marginal", ("query", network(name)), ("pyAgrum", "pyagrum_query", network(name))
        )
        pair = (network(name), network(name))
        print_case(f"`compare` {name}", ("compare", *pair), ("pyAgrum", "pyagrum_compare", *pair))
    table = sampled("child", 10_000_000, SEED)
    print_case("`inspect` child, 10,000,000 rows", ("inspect", table), ("pyarrow", "read", table))
    table = sampled("win95pts", 100_000, SEED)
    print_case(
        "`evaluate` win95pts, 100,000 rows", ("evaluate", network("win95pts"), table), ("pyarrow", "read", table)
    )


def growth() -> None:
    print_header("child", "100,000 rows", "1,000,000 rows", "Ratio", "Ratio of the peaks of memory")
    model, output, tables = (
        network("child"),
        WORK / "out.csv",
        [sampled("child", rows, SEED) for rows in (10**5, 10**6)],
    )
    gappy = [blanked(table, 0.02) for table in tables]
    cases: dict[str, list[Sequence[Argument]]] = {
        "`learn`": [("learn", table) for table in tables],
        "`learn`, 2% blank": [("learn", table) for table in gappy],
        "`learn`, weights": [("learn", weighted(table), "--weight", "weight") for table in tables],
        "`learn`, bootstrap of 20": [("learn", table, "--algorithm", "dag", "--bootstrap", 20) for table in tables],
        "`learn`, message passing": [("learn", table, "--algorithm", "message-passing") for table in tables],
        "`study`": [("study", table, "--split-by", "Disease") for table in tables],
        "`evaluate`": [("evaluate", model, table) for table in tables],
        "`predict`": [("predict", model, table, "--target", "Disease", "-o", output) for table in tables],
        "`impute`, 2% blank": [("impute", model, table, "-o", output) for table in gappy],
    }
    for title, (small, large) in cases.items():
        seconds = local(small), local(large)
        print_row(title, *seconds, seconds[1] / seconds[0], peak_bytes(*large) / peak_bytes(*small))


if __name__ == "__main__":
    run_parts(shapes, learners, others, growth)
