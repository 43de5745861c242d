"""Between the user's frames and Arrow tables. Neither pandas nor Polars is imported unless the user has."""

from __future__ import annotations

import sys
from typing import Any, Protocol, TypeVar

import pyarrow as pa


class Frame(Protocol):
    """A pandas or Polars frame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


SomeFrame = TypeVar("SomeFrame", bound=Frame)


def to_arrow(frame: Any, wanted: set[str] | None = None) -> pa.Table:
    """The columns whose trimmed names are `wanted`, or all. A pandas index is no column."""

    def is_wanted(name: object) -> bool:
        return wanted is None or str(name).strip() in wanted

    if _is_from("pandas", frame):
        columns = [(name, _pandas_column(series)) for name, series in frame.items() if is_wanted(name)]
    elif hasattr(frame, "__arrow_c_stream__"):
        table = frame.to_arrow() if _is_from("polars", frame) else pa.table(frame)
        columns = [it for it in zip(table.column_names, table.columns, strict=True) if is_wanted(it[0])]
    else:
        raise TypeError(f"expected a pandas or Polars DataFrame or an Arrow table, not {type(frame).__name__}")
    return pa.table([column for _, column in columns], names=[str(name).strip() for name, _ in columns])


def like(frame: Any, table: pa.Table) -> Any:
    """The table as the same kind of frame, with a pandas frame's index."""
    if _is_from("pandas", frame):
        return table.to_pandas().set_axis(frame.index)
    if _is_from("polars", frame):
        return sys.modules["polars"].from_arrow(table)
    return table


def _is_from(library: str, frame: object) -> bool:
    return library in sys.modules and isinstance(frame, sys.modules[library].DataFrame)


def _pandas_column(series: Any) -> pa.Array:
    """Mixed objects, and pandas' own types such as the intervals of `cut`, become their text."""
    try:
        column = pa.array(series, from_pandas=True)
        values = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if not isinstance(values, pa.BaseExtensionType):
            return column
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        pass
    return pa.array(series.astype("string"), from_pandas=True)
