"""Sends frames, files and folders to the server."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from tqdm.auto import tqdm

from arcwright._frames import Frame, to_arrow
from arcwright._services import PART_BYTES, Services
from arcwright.v1.dataset_pb2 import DatasetServiceUploadRequest, ReadOptions

PART_ROWS = 1 << 17


@dataclass
class File:
    name: str
    path_in_folder: str
    size: int
    content: Path | pa.Buffer


def frame_files(frame: Frame) -> list[File]:
    """Arrow writes a Parquet file on one thread, so each thread makes files of its own."""
    table = to_arrow(frame)

    def part(start: int) -> File:
        sink = pa.BufferOutputStream()
        pq.write_table(table.slice(start, PART_ROWS), sink, compression="none", write_statistics=False)
        content = sink.getvalue()
        return File("the frame", "", content.size, content)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(part, range(0, max(table.num_rows, 1), PART_ROWS)))


def files_at(path: Path) -> list[File]:
    if not path.is_dir():
        return [File(str(path), "", path.stat().st_size, path)]
    files: list[File] = []
    for folder, subfolders, names in os.walk(path, onerror=_raise, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            files.append(File("" if files else str(path), file.relative_to(path).as_posix(), file.stat().st_size, file))
    if not files:
        raise FileNotFoundError(f"the folder {path} holds no files")
    return files


def upload(services: Services, files: Sequence[File], options: ReadOptions, hide_progress: bool | None) -> str:
    """The size goes first, so that an upload that stops early can't pass for a shorter table."""
    total = sum(file.size for file in files)
    unreadable: list[OSError] = []

    def parts() -> Iterator[DatasetServiceUploadRequest]:
        try:
            for file in files:
                yield DatasetServiceUploadRequest(
                    name=file.name, path_in_folder=file.path_in_folder, read_options=options, total_bytes=total
                )
                with pa.input_stream(file.content, compression=None) as stream:
                    while data := stream.read(PART_BYTES):
                        yield DatasetServiceUploadRequest(data=data)
                        bar.update(len(data))
        except OSError as error:
            # gRPC would swallow it.
            unreadable.append(error)

    with tqdm(desc="uploading", total=total, unit="B", unit_scale=True, leave=False, disable=hide_progress) as bar:
        try:
            return services.datasets.Upload(parts()).dataset.id
        finally:
            if unreadable:
                raise unreadable[0]


def _raise(error: OSError) -> None:
    raise error
