"""Checks that bnlearn, pyAgrum and pgmpy each find a model's graph and probabilities in its BIF file.

Usage: PEERS/py/bin/python same_probabilities.py MODEL.json MODEL.bif

R is taken from PEERS/r/bin/Rscript. The exit status is 1 if a peer cannot load the file or finds anything else in it.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyagrum
from numpy.typing import NDArray
from pgmpy.readwrite import BIFReader


@dataclass(frozen=True)
class Table:
    """P(child | parents) in the BIF file's words. `axes` names each axis's variable and states, in order."""

    child: str
    axes: dict[str, list[str]]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Peer:
    name: str
    read: Callable[[Path], Iterator[Table]]
    relative_tolerance: float
    absolute_tolerance: float


@dataclass(frozen=True)
class Declared:
    """A variable as the BIF file spells it."""

    name: str
    states: list[str]
    padding: list[str]


def read_bnlearn(bif: Path) -> Iterator[Table]:
    rscript = Path(sys.executable).parents[2] / "r" / "bin" / "Rscript"
    command = [rscript, Path(__file__).with_name("bnlearn_tables.R"), bif]
    lines = iter(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines())
    for family in lines:
        axes = {name: next(lines).split() for name in family.split()}
        values = np.array(next(lines).split(), dtype=np.float64)
        yield Table(family.split()[0], axes, values.reshape([len(states) for states in axes.values()], order="F"))


def read_pyagrum(bif: Path) -> Iterator[Table]:
    network = pyagrum.loadBN(str(bif))
    for name in network.names():
        table = network.cpt(name)
        axes = {axis: list(network.variable(axis).labels()) for axis in reversed(table.names)}
        yield Table(name, axes, np.array(table[:], dtype=np.float64))


def read_pgmpy(bif: Path) -> Iterator[Table]:
    network = BIFReader(str(bif)).get_model()
    network.check_model()
    for table in network.get_cpds():
        yield Table(table.variable, {axis: table.state_names[axis] for axis in table.variables}, table.values)


PEERS = [
    # R's parser of decimals and bnlearn's rescaling of each row can move the last bit or two.
    Peer("bnlearn", read_bnlearn, 1e-15, 0.0),
    # pyAgrum parses BIF numbers as 32-bit floats.
    Peer("pyAgrum", read_pyagrum, 2.0**-23, 2.0**-149),
    Peer("pgmpy", read_pgmpy, 0.0, 0.0),
]


def declarations(bif: Path) -> dict[tuple[str, ...], Declared]:
    """Each variable of the file, under its original name and states as the properties give them."""
    found = {}
    pattern = r"^variable (\S+) \{\n  type discrete \[ \d+ \] \{ (.*) \};\n((?:  property .*\n)*)\}$"
    for name, listed, lines in re.findall(pattern, bif.read_text(encoding="utf-8"), re.MULTILINE):
        properties = {key: json.loads(value) for key, value in re.findall(r"property arcwright_(.*?) = (.*);", lines)}
        padding = [properties["padding_state"]] if "padding_state" in properties else []
        states = [state for state in listed.split(", ") if state not in padding]
        originals = [properties.get(f"state_{state}", state) for state in states]
        found[properties.get("name", name), *originals] = Declared(name, states, padding)
    return found


def expected_tables(model: Path, bif: Path) -> Iterator[Table]:
    variables = json.loads(model.read_text(encoding="utf-8"))["variables"]
    in_file = declarations(bif)
    declared = {variable["name"]: in_file[variable["name"], *variable["states"]] for variable in variables}
    for variable in variables:
        family = [declared[name] for name in [*variable["parents"], variable["name"]]]
        values = np.array(variable["table"], dtype=np.float64).reshape([len(member.states) for member in family])
        # A parent's padding state repeats the real one's row, and the child's has probability 0.
        widths = [(0, len(member.padding)) for member in family]
        values = np.pad(values, [*widths[:-1], (0, 0)], mode="edge")
        values = np.pad(values, [(0, 0)] * (len(family) - 1) + widths[-1:])
        yield Table(family[-1].name, {member.name: member.states + member.padding for member in family}, values)


def differences(peer: Peer, bif: Path, expected: dict[str, Table]) -> Iterator[str]:
    found = {table.child: table for table in peer.read(bif)}
    if found.keys() != expected.keys():
        yield f"the variables {sorted(found.keys() ^ expected.keys())} are missing or extra"
        return
    for name, ours in expected.items():
        theirs = found[name]
        if theirs.axes != ours.axes:
            yield f"{name} has the family {theirs.axes}, not {ours.axes}"
            continue
        values = theirs.values.transpose([list(theirs.axes).index(axis) for axis in ours.axes])
        if not np.allclose(values, ours.values, rtol=peer.relative_tolerance, atol=peer.absolute_tolerance):
            yield f"the probabilities of {name} differ by up to {np.abs(values - ours.values).max()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("bif", type=Path)
    arguments = parser.parse_args()
    expected = {table.child: table for table in expected_tables(arguments.model, arguments.bif)}
    status = 0
    for peer in PEERS:
        faults = list(differences(peer, arguments.bif, expected))
        for line in faults or [f"the same {len(expected)} tables"]:
            print(f"{peer.name}: {line}")
        status |= bool(faults)
    return status


if __name__ == "__main__":
    sys.exit(main())
