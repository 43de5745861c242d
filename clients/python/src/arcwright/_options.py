"""From keyword arguments to the contract's messages. The server checks the values."""

import sys
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

import numpy as np
from google.protobuf.descriptor import Descriptor

from arcwright.v1.common_pb2 import Arc, Score
from arcwright.v1.dataset_pb2 import ReadOptions
from arcwright.v1.job_spec_pb2 import ColumnCuts, Constraints, Data, LearnSpec, RowFilter

Arcs = Sequence[tuple[str, str]]
Cell = str | float | bool | date | None
Algorithm = Literal[
    "order-search", "dag", "tabu", "k2", "tan", "adapt", "dag-transfer", "k2-transfer", "message-passing"
]

# The fields whose options have other names.
RENAMED = {"kind": "score", "time_limit_seconds": "time_limit", "decimal_mark": "decimal", "date_order": "dates"}


class LearnOptions(TypedDict, total=False):
    """Each means what the flag of `arcwright learn` with that name does."""

    algorithm: Algorithm
    score: Literal["bic", "aic", "loglik", "k2", "bdeu", "bds"]
    penalty: float
    ess: float
    max_parents: int
    max_table_cells: int
    smoothing: float
    order: Sequence[str]
    seed: int
    restarts: int
    target: str
    require: Arcs
    forbid: Arcs
    allow: Arcs
    tiers: Sequence[Sequence[str]]
    bootstrap: int
    threshold: float
    time_limit: float
    combine: Literal["product", "sum"]
    dilation: float
    columns: Sequence[str]
    ignore: Sequence[str]
    categorical: Sequence[str]
    merge_case: Sequence[str]
    bins: int
    cuts: Mapping[str, Sequence[float | date | str]]
    decimal: Literal["point", "comma"]
    dates: Literal["day-first", "month-first"]
    missing_markers: Sequence[str]
    missing: Literal["em", "state", "drop-rows"]
    weight: str
    where: Mapping[str, Cell]
    where_not: Mapping[str, Cell]
    min_workers: int
    shards: int
    no_header: bool
    names: Sequence[str]
    header: bool
    delimiter: str
    skip_rows: int
    encoding: str
    sheet: str


def messages(options: LearnOptions) -> tuple[ReadOptions, LearnSpec]:
    if unknown := sorted(options.keys() - LearnOptions.__annotations__.keys()):
        raise TypeError(f"learn() has no option {unknown[0]!r}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    given |= {field: given.pop(option, None) for field, option in RENAMED.items()}
    for option in ("categorical", "merge_case"):
        if names(given.get(option, ())) == ["all"]:
            given[option], given[f"all_{option}"] = None, True
    given["cuts"] = [ColumnCuts(column=name, cuts=map(text, cuts)) for name, cuts in given.get("cuts", {}).items()]
    given["filters"] = [
        RowFilter(variable=variable, state=text(state), negate=option == "where_not")
        for option in ("where", "where_not")
        for variable, state in given.get(option, {}).items()
    ]
    given["constraints"] = Constraints(
        required=arcs(given.get("require", ())),
        forbidden=arcs(given.get("forbid", ())),
        allowed=arcs(given.get("allow", ())),
        only_allowed="allow" in given,
        tiers=[Constraints.Tier(variables=names(tier)) for tier in given.get("tiers", ())],
    )
    if score := _fields(Score.DESCRIPTOR, given):
        given["score"] = Score(**score)
    spec = LearnSpec(data=Data(**_fields(Data.DESCRIPTOR, given)), **_fields(LearnSpec.DESCRIPTOR, given))
    return ReadOptions(**_fields(ReadOptions.DESCRIPTOR, given)), spec


def arcs(pairs: Arcs) -> list[Arc]:
    return [Arc(parent=parent, child=child) for parent, child in pairs]


def names(given: str | Sequence[str]) -> list[str]:
    """One name is not a sequence of letters."""
    return [given] if isinstance(given, str) else list(given)


def text(cell: object) -> str:
    """A value as the server reads it from a frame."""
    shown = "" if cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or cell != cell else str(cell)
    return shown.lower() if isinstance(cell, bool | np.bool_) else shown


def enum_value(values: Any, option: str, choice: str) -> int:
    """The number of "drop-rows" among MISSING_UNSPECIFIED, MISSING_DROP_ROWS and so on."""
    prefix = values[0].name.removesuffix("UNSPECIFIED")
    numbers: dict[str, int] = {it.name.removeprefix(prefix).lower().replace("_", "-"): it.number for it in values[1:]}
    if choice not in numbers:
        raise ValueError(f"{option} must be one of {', '.join(numbers)}, not {choice!r}")
    return numbers[choice]


def _fields(message: Descriptor, given: Mapping[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for field in message.fields:
        if (value := given.get(field.name)) is None:
            continue
        if field.enum_type:
            option = RENAMED.get(field.name, field.name)
            fields[field.name] = enum_value(list(field.enum_type.values), option, value)
        else:
            fields[field.name] = names(value) if field.is_repeated else value
    return fields
