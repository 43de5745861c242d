"""Runs a table through `InferenceService.Infer`, in compact batches."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tqdm.auto import tqdm

from arcwright._errors import from_message
from arcwright._services import Services
from arcwright.v1.common_pb2 import Variable
from arcwright.v1.inference_pb2 import (
    Batch,
    BatchAnswer,
    Column,
    InferenceServiceInferRequest,
    OnUnknown,
    Predict,
    Prediction,
)

MESSAGE_BYTES = 4_000_000
# A code has two bytes, and a blank needs one of its values.
MOST_ROWS = 65_535
NARROW_CELLS = 256
# Arrow and gRPC release the interpreter, so threads encode some batches while the server answers others.
THREADS = min(8, pa.cpu_count() + 1)


@dataclass
class Predictor:
    services: Services
    model_id: str
    variables: dict[str, Variable]
    targets: Sequence[str]
    lists_states: bool
    on_unknown: OnUnknown.ValueType

    def run(self, table: pa.Table, rows: int, hide_progress: bool | None) -> pa.Table:
        """`table` may have no columns, and then it has no rows either."""
        size = self._batch_rows(table)
        if rows <= size:
            return self._answer(table, 0, rows)
        parts, pool = [], ThreadPoolExecutor(THREADS)
        with tqdm(desc="predicting", total=rows, unit=" rows", leave=False, disable=hide_progress) as bar:
            try:
                for part in pool.map(lambda at: self._answer(table, at, min(size, rows - at)), range(0, rows, size)):
                    parts.append(part)
                    bar.update(part.num_rows)
            finally:
                pool.shutdown(cancel_futures=True)
        return pa.concat_tables(parts)

    def _batch_rows(self, table: pa.Table) -> int:
        """A first guess. A batch that proves too large is halved."""
        variables = [self.variables[name] for name in table.column_names]
        asked = sum(8 if it.HasField("bins") else 1 + (len(it.states) >= NARROW_CELLS) for it in variables)
        answered = 12 + sum(2 + 8 * len(self.variables[it].states) for it in self.targets if it in self.variables)
        return max(1, min(MOST_ROWS, MESSAGE_BYTES // max(asked, answered)))

    def _answer(self, table: pa.Table, start: int, rows: int) -> pa.Table:
        batch = Batch(row_count=rows, predict=Predict(targets=self.targets), on_unknown=self.on_unknown, compact=True)
        request = InferenceServiceInferRequest(model=self.model_id, batch=batch)
        for name, cells in zip(table.column_names, table.columns, strict=True):
            _encode(cells.slice(start, rows), self.variables[name], request.batch.columns.add(name=name))
        if rows <= 1 or request.ByteSize() <= MESSAGE_BYTES:
            (response,) = self.services.inference.Infer(iter([request]))
            if response.HasField("batch"):
                return self._decode(response.batch)
            if rows <= 1 or response.error.reason != "ANSWER_TOO_LARGE":
                if response.error.reason == "UNKNOWN_STATE":
                    response.error.message = f"in the batch that starts at row {start}: {response.error.message}"
                raise from_message(response.error)
        half = rows // 2
        return pa.concat_tables([self._answer(table, start, half), self._answer(table, start + half, rows - half)])

    def _decode(self, answer: BatchAnswer) -> pa.Table:
        names, columns = [], []
        for prediction in answer.predictions:
            target, states = prediction.predicted.name, list(prediction.states)
            labels = list(prediction.predicted.cells[:-1] or self.variables[target].states)
            codes = np.frombuffer(prediction.predicted.codes, _code_type(len(labels) + 1)).astype(np.int32)
            unanswered = codes == len(labels)
            mask = unanswered if unanswered.any() else None
            probabilities = _probabilities(prediction).reshape(answer.row_count, len(states)).T.copy()
            names += [f"{target}_predicted", f"{target}_confidence"]
            columns.append(pa.DictionaryArray.from_arrays(pa.array(codes, mask=mask), labels))
            # The labels include any missing state, which has no probability. A near tie need not go to the greater.
            positions = {state: position for position, state in enumerate(states)}
            chosen = np.array([positions.get(label, 0) for label in labels] + [0])[codes]
            columns.append(pa.array(probabilities[chosen, np.arange(answer.row_count)], mask=mask))
            if self.lists_states or len(states) == 2:
                names += [f"{target}={state}" for state in states]
                columns += [pa.array(numbers, mask=mask) for numbers in probabilities]
        return pa.table([*columns, _notes(answer)], names=[*names, "note"])


def _encode(cells: pa.ChunkedArray, variable: Variable, column: Column) -> None:
    array = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if pa.types.is_dictionary(array.type) and len(array.dictionary) >= NARROW_CELLS:
        array = array.dictionary_decode()
    if not len(array):
        return
    if variable.HasField("bins") and (numbers := _as_numbers(array, variable.bins.times)) is not None:
        column.numbers = numbers.astype("<f8", copy=False).tobytes()
        return
    if pa.types.is_nested(array.type):
        raise TypeError(f"the column {variable.name!r} holds {array.type}, which can't be a state")
    coded = array.dictionary_encode()
    labels = [label or "" for label in _as_text(coded.dictionary).to_pylist()]
    codes = coded.indices.fill_null(len(labels)) if coded.indices.null_count else coded.indices
    column.cells.extend([*labels, ""])
    column.codes = codes.to_numpy().astype(_code_type(len(labels) + 1)).tobytes()


def _as_numbers(array: pa.Array, are_times: bool) -> NDArray[Any] | None:
    """With NaN for a blank. None if the server must read the values as text."""
    kind = array.type
    if are_times and (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
        instants = array.to_numpy(zero_copy_only=False).astype("datetime64[us]")
        return np.asarray((instants - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    if not are_times and (pa.types.is_float64(kind) or pa.types.is_integer(kind)):
        return np.asarray(array.to_numpy(zero_copy_only=False))
    return None


def _as_text(values: pa.Array) -> pa.Array:
    """What the server makes of the same values in a Parquet file."""
    kind = values.type
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_nan(values), "", values.cast(pa.string()))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        in_utc = values.cast(pa.timestamp(kind.unit)) if pa.types.is_timestamp(kind) else values
        return pc.replace_substring_regex(in_utc.cast(pa.string()), r"\.(?:000)+$|(\.(?:\d{3})+?)(?:000)+$", r"\1")
    return values.cast(pa.large_string())


def _code_type(cells: int) -> str:
    return "u1" if cells <= NARROW_CELLS else "<u2"


def _probabilities(prediction: Prediction) -> NDArray[np.float64]:
    """Packed doubles are an array on the wire, so they need not become Python objects on their way to NumPy."""
    prediction.ClearField("predicted")
    prediction.ClearField("states")
    prediction.DiscardUnknownFields()
    wire, count = prediction.SerializeToString(), len(prediction.probabilities)
    return np.frombuffer(wire, "<f8", offset=len(wire) - 8 * count)


def _notes(answer: BatchAnswer) -> pa.Array:
    if not answer.notes:
        return pa.nulls(answer.row_count, pa.large_string())
    texts: list[str | None] = [None] * answer.row_count
    for note in answer.notes:
        text = note.text
        for row in note.rows:
            texts[row] = f"{texts[row]}; {text}" if texts[row] else text
    return pa.array(texts, pa.large_string())
