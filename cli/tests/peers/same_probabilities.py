"""Checks that bnlearn, pyAgrum and pgmpy each find a model's graph and probabilities in the files that they read.

Usage: PEERS/py/bin/python same_probabilities.py MODEL.json MODEL.bif MODEL.xml MODEL.net MODEL.xdsl

R is taken from PEERS/r/bin/Rscript. The exit status is 1 if a peer cannot load the file or finds anything else in it.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyagrum
from numpy.typing import NDArray
from pgmpy.readwrite import BIFReader, NETReader, XDSLReader, XMLBIFReader


@dataclass(frozen=True)
class Table:
    """P(child | parents) in the file's words. `axes` names each axis's variable and states, in order."""

    child: str
    axes: dict[str, list[str]]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class Peer:
    name: str
    endings: tuple[str, ...]
    read: Callable[[Path], Iterator[Table]]
    relative_tolerance: float
    absolute_tolerance: float


@dataclass(frozen=True)
class Declared:
    """A variable as the file spells it."""

    name: str
    states: list[str]
    padding: list[str]


def read_bnlearn(path: Path) -> Iterator[Table]:
    rscript = Path(sys.executable).parents[2] / "r" / "bin" / "Rscript"
    command = [rscript, Path(__file__).with_name("bnlearn_tables.R"), path]
    lines = iter(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines())
    for family in lines:
        axes = {name: next(lines).split() for name in family.split()}
        values = np.array(next(lines).split(), dtype=np.float64)
        yield Table(family.split()[0], axes, values.reshape([len(states) for states in axes.values()], order="F"))


def read_pyagrum(path: Path) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as folder:
        # pyAgrum goes by the ending, and knows XMLBIF only as .bifxml.
        copy = Path(folder) / path.name.replace(".xml", ".bifxml")
        copy.write_bytes(path.read_bytes())
        network = pyagrum.loadBN(str(copy))
    for name in network.names():
        table = network.cpt(name)
        axes = {axis: list(network.variable(axis).labels()) for axis in reversed(table.names)}
        values = np.array(table[:], dtype=np.float64)
        if path.suffix == ".xdsl":
            # pyAgrum takes the first parent to vary fastest, unlike GeNIe. This undoes that.
            listed = ElementTree.parse(path).findtext(f"nodes/cpt[@id='{name}']/parents", "").split()
            as_read = values.transpose([list(axes).index(axis) for axis in [*reversed(listed), name]])
            axes = {axis: axes[axis] for axis in [*listed, name]}
            values = as_read.reshape([len(states) for states in axes.values()])
        yield Table(name, axes, values)


def read_pgmpy(path: Path) -> Iterator[Table]:
    reader = {".bif": BIFReader, ".xml": XMLBIFReader, ".net": NETReader, ".xdsl": XDSLReader}[path.suffix]
    network = reader(str(path)).get_model()
    network.check_model()
    for table in network.get_cpds():
        yield Table(table.variable, {axis: table.state_names[axis] for axis in table.variables}, table.values)


PEERS = [
    # R's parser of decimals and bnlearn's rescaling of each row can move the last bit or two.
    Peer("bnlearn", (".bif", ".net"), read_bnlearn, 1e-15, 0.0),
    # pyAgrum parses BIF and NET numbers as 32-bit floats.
    Peer("pyAgrum", (".bif", ".xml", ".net", ".xdsl"), read_pyagrum, 2.0**-23, 2.0**-149),
    Peer("pgmpy", (".bif", ".xml", ".net", ".xdsl"), read_pgmpy, 0.0, 0.0),
]


def blocks(path: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each variable's name, states and properties, the last as `key = value`."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".bif":
        pattern = r"^variable (\S+) \{\n  type discrete \[ \d+ \] \{ (.*) \};\n((?:  property .*\n)*)\}$"
        for name, listed, lines in re.findall(pattern, text, re.MULTILINE):
            yield name, listed.split(", "), re.findall(r"property (.*);", lines)
    elif path.suffix == ".net":
        pattern = r'^node (\S+)\n\{\n  states = \( "(.*)" \);\n((?:  .*\n)*)\}$'
        for name, listed, lines in re.findall(pattern, text, re.MULTILINE):
            yield name, listed.split('" "'), re.findall(r"  (.*);", lines)
    else:
        root = ElementTree.parse(path).getroot()
        for node in root.iter("VARIABLE"):
            states, properties = ([it.text or "" for it in node.iter(tag)] for tag in ["OUTCOME", "PROPERTY"])
            yield node.findtext("NAME", ""), states, properties
        for node in root.iter("cpt"):
            properties = [f"{it.attrib['id']} = {it.text}" for it in node.iter("property")]
            yield node.attrib["id"], [it.attrib["id"] for it in node.iter("state")], properties


def declarations(path: Path) -> dict[tuple[str, ...], Declared]:
    """Each variable of the file, under its original name and states as the properties give them."""
    found = {}
    for name, listed, lines in blocks(path):
        ours = re.findall(r"^arcwright_(.*?) = (.*)$", "\n".join(lines), re.MULTILINE)
        properties = {key: json.loads(value) for key, value in ours}
        padding = [properties["padding_state"]] if "padding_state" in properties else []
        states = [state for state in listed if state not in padding]
        originals = [properties.get(f"state_{state}", state) for state in states]
        found[properties.get("name", name), *originals] = Declared(name, states, padding)
    return found


def expected_tables(model: Path, path: Path) -> Iterator[Table]:
    variables = json.loads(model.read_text(encoding="utf-8"))["variables"]
    in_file = declarations(path)
    declared = {variable["name"]: in_file[variable["name"], *variable["states"]] for variable in variables}
    for variable in variables:
        family = [declared[name] for name in [*variable["parents"], variable["name"]]]
        values = np.array(variable["table"], dtype=np.float64).reshape([len(member.states) for member in family])
        # A parent's padding state repeats the real one's row, and the child's has probability 0.
        widths = [(0, len(member.padding)) for member in family]
        values = np.pad(values, [*widths[:-1], (0, 0)], mode="edge")
        values = np.pad(values, [(0, 0)] * (len(family) - 1) + widths[-1:])
        yield Table(family[-1].name, {member.name: member.states + member.padding for member in family}, values)


def differences(peer: Peer, path: Path, expected: dict[str, Table]) -> Iterator[str]:
    found = {table.child: table for table in peer.read(path)}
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
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    status = 0
    for path in arguments.files:
        expected = {table.child: table for table in expected_tables(arguments.model, path)}
        for peer in (peer for peer in PEERS if path.suffix in peer.endings):
            faults = list(differences(peer, path, expected))
            for line in faults or [f"the same {len(expected)} tables"]:
                print(f"{peer.name}, {path.name}: {line}")
            status |= bool(faults)
    return status


if __name__ == "__main__":
    sys.exit(main())
