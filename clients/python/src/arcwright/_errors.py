"""How the server's errors and notices reach Python."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import cast

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from arcwright.v1 import common_pb2

TRANSPORT = "TRANSPORT"


class ArcwrightError(Exception):
    """A refusal or a failure. `reason` is a stable name, such as "UNKNOWN_STATE"."""

    def __init__(self, code: grpc.StatusCode, reason: str, message: str) -> None:
        super().__init__(code, reason, message)
        self.code = code
        self.reason = reason
        self.message = message

    def __str__(self) -> str:
        return self.message


class Notice(UserWarning):
    """Something that the user should know about a result, such as a column that was left out."""


def notify(notices: Iterable[str]) -> None:
    """Warns at the line that called the caller."""
    for notice in notices:
        warnings.warn(notice, Notice, stacklevel=3)


def from_message(error: common_pb2.Error) -> ArcwrightError:
    code = next(code for code in grpc.StatusCode if code.value[0] == error.code)
    return ArcwrightError(code, error.reason, error.message)


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        status, info = rpc_status.from_call(cast(grpc.Call, error)), ErrorInfo(reason=TRANSPORT)
        for detail in status.details if status else ():
            detail.Unpack(info)
        raise ArcwrightError(error.code(), info.reason, error.details() or "") from None
