"""The way in: a connection to a server."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Self, Unpack

from arcwright import _jobs, _options, _upload
from arcwright._errors import notify, translated
from arcwright._frames import Frame
from arcwright._local import LocalServer
from arcwright._model import Model, format_of
from arcwright._options import Arcs, LearnOptions
from arcwright._services import PART_BYTES, Services
from arcwright.v1.dataset_pb2 import ReadOptions
from arcwright.v1.inference_pb2 import InferenceServiceDescribeRequest
from arcwright.v1.job_spec_pb2 import ImportSpec, JobSpec
from arcwright.v1.model_pb2 import ModelServiceImportRequest

Location = str | os.PathLike[str]


class Client(Services):
    """`datasets`, `jobs`, `models`, `cluster` and `inference` are the generated stubs, for every other call."""

    def __init__(self, server: str, predictor: str | None, credentials: Path | None, progress: bool | None) -> None:
        super().__init__(server, predictor, credentials)
        if progress is None and "ipykernel" in sys.modules:
            progress = True
        # With None, tqdm hides its bar unless standard error is a terminal.
        self.hide_progress = None if progress is None else not progress
        self._stop_server: weakref.finalize[[], Self] | None = None

    def learn(
        self,
        table: Frame | Location | Sequence[Location],
        *,
        transfer: Model | Arcs | None = None,
        schema: Model | None = None,
        request_id: str | None = None,
        **options: Unpack[LearnOptions],
    ) -> Model:
        """Learns from a frame, from files or folders here, from URLs that the server reads, or from "dataset:ID"."""
        reading, spec = _options.messages(options)
        if isinstance(transfer, Model):
            spec.transfer.model_id = transfer.id
        elif isinstance(transfer, str | os.PathLike):
            raise TypeError("transfer takes a Model or a list of arcs; client.load(path) gives a file's Model")
        elif transfer is not None:
            spec.transfer.arcs.extend(_options.arcs(transfer))
        if schema is not None:
            spec.data.schema.extend(schema._variables.values())
            spec.data.missing_markers[:0] = schema._description[0].missing_markers
        with translated():
            spec.data.dataset_id = self._dataset(table, reading, spec.data.min_workers, request_id)
            result = _jobs.run(self, JobSpec(learn=spec), request_id, self.hide_progress)
        cut_short = ["the time limit cut the search short"] if result.stop_reason == "time_limit" else []
        notify([*result.notices, *cut_short])
        return Model(self, result.model_id, result)

    def load(self, path: Location) -> Model:
        """Stores a model's file on the server."""
        format, content = format_of(Path(path)), Path(path).read_bytes()
        parts = (content[start : start + PART_BYTES] for start in range(0, len(content), PART_BYTES))
        with translated():
            stored = self.models.Import(ModelServiceImportRequest(format=format, data=part) for part in parts)
        return Model(self, stored.model.id)

    def model(self, name: str) -> Model:
        """The model with this id, or the one that this alias names now."""
        with translated():
            first, *_ = self.inference.Describe(InferenceServiceDescribeRequest(model=name.removeprefix("model:")))
        return Model(self, first.model)

    def close(self) -> None:
        super().close()
        if self._stop_server:
            self._stop_server()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dataset(
        self, table: Frame | Location | Sequence[Location], reading: ReadOptions, workers: int, request_id: str | None
    ) -> str:
        if isinstance(table, str | os.PathLike):
            table = [table]
        if not isinstance(table, Sequence):
            return _upload.upload(self, _upload.frame_files(table), reading, self.hide_progress)
        locations = [os.fspath(location) for location in table]
        if len(locations) == 1 and locations[0].startswith("dataset:"):
            if reading != ReadOptions():
                raise ValueError(f"{locations[0]} has been read, so options for reading files mean nothing")
            return locations[0].removeprefix("dataset:")
        if any("://" in location for location in locations):
            if not all("://" in location for location in locations):
                raise ValueError("the tables must be all files or all URLs")
            spec = JobSpec()
            getattr(spec, "import").CopyFrom(ImportSpec(urls=locations, read_options=reading, min_workers=workers))
            return _jobs.run(self, spec, request_id and f"{request_id}/import", self.hide_progress).dataset_id
        files = [file for location in locations for file in _upload.files_at(Path(location))]
        return _upload.upload(self, files, reading, self.hide_progress)


def connect(
    server: str | None = None,
    *,
    credentials: Location | None = None,
    predictor: str | None = None,
    progress: bool | None = None,
) -> Client:
    """A client of a running server. The defaults come from ARCWRIGHT_SERVER and ARCWRIGHT_CREDENTIALS.

    `predictor` is where questions go, if not to `server`. Bars show on a terminal and in a notebook by default.
    """
    folder = credentials or os.environ.get("ARCWRIGHT_CREDENTIALS")
    server = server or os.environ.get("ARCWRIGHT_SERVER") or "127.0.0.1:7450"
    return Client(server, predictor, Path(folder) if folder else None, progress)


def local(*, store: Location | None = None, program: Location = "arcwright", progress: bool | None = None) -> Client:
    """Starts a server that ends with its client. Without a `store` folder, its models end with it too."""
    server = LocalServer(program, store)
    client = Client(server.address, None, server.credentials, progress)
    client._stop_server = weakref.finalize(client, server.stop)
    return client
