"""Holds `query` and `predict` against pyAgrum on each network: same_posteriors.py PROGRAM NETWORK.bif...

Prints each network's largest difference, and fails if one is above 1e-6.
"""

from __future__ import annotations

import csv
import io
import json
import math
import random
import subprocess
import sys

import pyagrum as gum

TOLERANCE = 1e-6
SHARES_GIVEN = (0.0, 0.1, 0.3, 0.3, 0.6, 0.9, 1.0)
TARGETS = 6
# On larger networks pyAgrum has room for every marginal only when much is given.
MANY_VARIABLES = 500


def run(*arguments: str, table: str = "") -> str:
    return subprocess.run([sys.argv[1], *arguments], input=table, capture_output=True, text=True, check=True).stdout


def as_table(names: list[str], rows: list[dict[str, str]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def largest_difference(path: str, model: gum.BayesNet) -> float:
    rng = random.Random(1)
    names = sorted(model.names())
    labels = {name: list(model.variable(name).labels()) for name in names}
    drawn = csv.DictReader(io.StringIO(run("sample", path, "--rows", str(len(SHARES_GIVEN)), "-o", "-")))
    rows = [
        {k: v for k, v in row.items() if rng.random() < share} for row, share in zip(drawn, SHARES_GIVEN, strict=True)
    ]
    # The column of row numbers keeps a row of blanks from looking like an empty line.
    table = as_table([*names, "row number"], [{**row, "row number": str(index)} for index, row in enumerate(rows)])
    differences: list[float] = []

    def engine(evidence: dict[str, str], targets: list[str]) -> gum.LazyPropagation:
        inference = gum.LazyPropagation(model)
        inference.setEvidence({name: labels[name].index(state) for name, state in evidence.items()})
        for target in targets:
            inference.addTarget(target)
        return inference

    def compare(inference: gum.LazyPropagation, target: str, found: list[float]) -> None:
        differences.extend(abs(a - b) for a, b in zip(inference.posterior(target).tolist(), found, strict=True))

    for target in rng.sample(names, TARGETS):
        predicted = run("predict", path, "-", "--target", target, "--probabilities", "-o", "-", table=table)
        for row, answer in zip(rows, csv.DictReader(io.StringIO(predicted)), strict=True):
            assert not answer["note"], answer["note"]
            if len(names) < MANY_VARIABLES or not 0 < len(row) < len(names) / 2:
                others = {name: state for name, state in row.items() if name != target}
                found = [float(answer[f"{target}={state}"]) for state in labels[target]]
                compare(engine(others, [target]), target, found)

    for row in rows:
        if len(names) >= MANY_VARIABLES and len(row) < len(names) / 2:
            continue
        answer = json.loads(run("query", path, "--json", *(f"--given={name}={state}" for name, state in row.items())))
        assert answer["exact"] and len(answer["posteriors"]) == len(names) - len(row)
        inference = engine(row, [])
        for posterior in answer["posteriors"]:
            compare(inference, posterior["variable"], list(posterior["probabilities"].values()))
        if 0 < len(row) < len(names):
            assert math.isclose(answer["log_evidence"], math.log(inference.evidenceProbability()), abs_tol=1e-4)
    return max(differences)


if __name__ == "__main__":
    for network in sys.argv[2:]:
        try:
            model = gum.loadBN(network)
        except gum.FatalError:
            print(f"{network}: pyAgrum cannot read it")
            continue
        difference = largest_difference(network, model)
        print(f"{network}: {difference:.1e}", flush=True)
        if difference > TOLERANCE:
            sys.exit(f"{network} differs from pyAgrum by {difference}")
