"""A model on a server."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pyarrow.compute as pc

from arcwright import _frames
from arcwright._errors import notify, translated
from arcwright._frames import SomeFrame
from arcwright._options import Cell, enum_value, names, text
from arcwright._predict import Predictor
from arcwright.v1 import inference_pb2, model_pb2
from arcwright.v1.common_pb2 import Variable
from arcwright.v1.job_result_pb2 import JobResult

if TYPE_CHECKING:
    from arcwright._client import Client

OnUnknown = Literal["error", "missing"]

FORMATS = {
    ".json": model_pb2.MODEL_FORMAT_JSON,
    ".bif": model_pb2.MODEL_FORMAT_BIF,
    ".xml": model_pb2.MODEL_FORMAT_XMLBIF,
    ".xmlbif": model_pb2.MODEL_FORMAT_XMLBIF,
    ".bifxml": model_pb2.MODEL_FORMAT_XMLBIF,
    ".net": model_pb2.MODEL_FORMAT_NET,
    ".xdsl": model_pb2.MODEL_FORMAT_XDSL,
    ".csv": model_pb2.MODEL_FORMAT_ARCS,
    ".dot": model_pb2.MODEL_FORMAT_DOT,
    ".svg": model_pb2.MODEL_FORMAT_SVG,
    ".html": model_pb2.MODEL_FORMAT_HTML,
}


@dataclass(frozen=True)
class Answer:
    """`answer[variable]` is short for `answer.posteriors[variable]`."""

    posteriors: dict[str, dict[str, float]]
    exact: bool
    standard_error: float | None
    log_evidence: float | None
    most_probable: dict[str, str] | None
    model_id: str

    def __getitem__(self, variable: str) -> dict[str, float]:
        return self.posteriors[variable]


class Model:
    """Made by `Client.learn`, `Client.load` or `Client.model`. In a notebook it shows its graph."""

    def __init__(self, client: Client, id: str, result: JobResult | None = None) -> None:
        self._client = client
        self.id = id
        self.result = result
        """What the job that learned it found: the score, the arcs' strengths, the notices and so on."""

    @property
    def variables(self) -> dict[str, list[str]]:
        """The states of each variable."""
        return {name: list(variable.states) for name, variable in self._variables.items()}

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Each as (parent, child)."""
        return [(arc.parent, arc.child) for page in self._pages for arc in page.arcs]

    def query(
        self,
        targets: str | Sequence[str] = (),
        *,
        given: Mapping[str, Cell] | None = None,
        do: Mapping[str, Cell] | None = None,
        likelihoods: Mapping[str, Mapping[str, float]] | None = None,
        most_probable: bool = False,
        on_unknown: OnUnknown = "error",
    ) -> Answer:
        """The posteriors of the targets, or of every unobserved variable."""
        evidence = inference_pb2.Evidence(
            given={name: text(cell) for name, cell in (given or {}).items()},
            interventions={name: text(cell) for name, cell in (do or {}).items()},
            likelihoods={name: inference_pb2.Likelihood(weights=it) for name, it in (likelihoods or {}).items()},
            on_unknown=_on_unknown(on_unknown),
        )
        query = inference_pb2.Query(targets=names(targets), evidence=evidence, most_probable=most_probable)
        with translated():
            request = inference_pb2.InferenceServiceQueryRequest(model=self.id, query=query)
            response = self._client.inference.Query(request)
        answer = response.answer
        notify(answer.notices)
        return Answer(
            posteriors={it.variable: dict(zip(it.states, it.probabilities, strict=True)) for it in answer.posteriors},
            exact=answer.exact,
            standard_error=answer.standard_error if answer.HasField("standard_error") else None,
            log_evidence=answer.log_evidence if answer.HasField("log_evidence") else None,
            most_probable=dict(answer.most_probable.states) if most_probable else None,
            model_id=response.model,
        )

    def predict(
        self,
        frame: SomeFrame,
        targets: str | Sequence[str],
        *,
        probabilities: bool = False,
        on_unknown: OnUnknown = "missing",
    ) -> SomeFrame:
        """A frame of the same kind, with a row for each row and the columns that `arcwright predict` writes."""
        if not (targets := names(targets)):
            raise ValueError("predict() needs a target")
        evidence = self._variables.keys() - set(targets)
        table = _frames.to_arrow(frame, evidence)
        rows = table.num_rows if table.num_columns else _frames.to_arrow(frame).num_rows
        predictor = Predictor(self._client, self.id, self._variables, targets, probabilities, _on_unknown(on_unknown))
        with translated():
            answers = predictor.run(table, rows, self._client.hide_progress)
        if absent := sorted(evidence - set(table.column_names)):
            notify([f"the frame has no column for these variables, so they are unobserved: {', '.join(absent)}"])
        if noted := rows - answers["note"].null_count:
            notify([f"rows with a note: {noted}, such as: {pc.drop_null(answers['note'])[0]}"])
        result: SomeFrame = _frames.like(frame, answers)
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file, whole or not at all, in the format of its ending."""
        content, notices = self._export(format_of(Path(path)))
        real = Path(path).resolve()
        partial = real.with_name(f".arcwright-{uuid.uuid4().hex}")
        try:
            partial.touch(real.stat().st_mode if real.exists() else 0o666, exist_ok=False)
            partial.write_bytes(content.encode())
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)
        notify(notices)

    def promote(self, alias: str, *, force: bool = False) -> None:
        """Makes the alias name this model."""
        with translated():
            self._client.models.Promote(
                model_pb2.ModelServicePromoteRequest(alias=alias, model_id=self.id, force=force)
            )

    def __repr__(self) -> str:
        return f"<arcwright.Model {self.id}>"

    def _repr_svg_(self) -> str | None:
        """A message-passing model has no graph to show."""
        if self._pages[0].model.HasField("instances"):
            return None
        picture, notices = self._export(model_pb2.MODEL_FORMAT_SVG)
        notify(notices)
        return picture

    @translated()
    def _export(self, format: model_pb2.ModelFormat.ValueType) -> tuple[str, list[str]]:
        parts = list(self._client.models.Export(model_pb2.ModelServiceExportRequest(id=self.id, format=format)))
        return "".join(part.text for part in parts), [notice for part in parts for notice in part.notices]

    @cached_property
    @translated()
    def _description(self) -> list[inference_pb2.InferenceServiceDescribeResponse]:
        return list(self._client.inference.Describe(inference_pb2.InferenceServiceDescribeRequest(model=self.id)))

    @cached_property
    def _variables(self) -> dict[str, Variable]:
        return {variable.name: variable for part in self._description for variable in part.variables}

    @cached_property
    @translated()
    def _pages(self) -> list[model_pb2.ModelServiceGetResponse]:
        pages = [self._client.models.Get(model_pb2.ModelServiceGetRequest(id=self.id))]
        while token := pages[-1].next_page_token:
            pages.append(self._client.models.Get(model_pb2.ModelServiceGetRequest(id=self.id, page_token=token)))
        return pages


def format_of(path: Path) -> model_pb2.ModelFormat.ValueType:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path}: a model's file must end in one of {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def _on_unknown(choice: OnUnknown) -> inference_pb2.OnUnknown.ValueType:
    values: Any = list(inference_pb2.OnUnknown.DESCRIPTOR.values)
    return inference_pb2.OnUnknown.ValueType(enum_value(values, "on_unknown", choice))
