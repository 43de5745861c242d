"""Channels, and the generated stubs on them."""

from pathlib import Path

import grpc

from arcwright.v1.cluster_pb2_grpc import ClusterServiceStub
from arcwright.v1.dataset_pb2_grpc import DatasetServiceStub
from arcwright.v1.inference_pb2_grpc import InferenceServiceStub
from arcwright.v1.job_pb2_grpc import JobServiceStub
from arcwright.v1.model_pb2_grpc import ModelServiceStub

PART_BYTES = 1 << 20


class Services:
    def __init__(self, server: str, predictor: str | None, credentials: Path | None) -> None:
        self._channels = [_channel(url, credentials) for url in (server, predictor) if url is not None]
        self.datasets = DatasetServiceStub(self._channels[0])
        self.jobs = JobServiceStub(self._channels[0])
        self.models = ModelServiceStub(self._channels[0])
        self.cluster = ClusterServiceStub(self._channels[0])
        self.inference = InferenceServiceStub(self._channels[-1])

    def close(self) -> None:
        for channel in self._channels:
            channel.close()


def _channel(url: str, credentials: Path | None) -> grpc.Channel:
    scheme, case = ("https://", "with") if credentials else ("http://", "without")
    address = url.removeprefix(scheme).removesuffix("/")
    if "/" in address or not address:
        raise ValueError(f"{url!r} is not like {scheme}host:port, as it must be {case} credentials")
    # As in the program: a silent server is noticed, one that is back is found soon, and no proxy is used.
    options: list[tuple[str, int | str]] = [
        ("grpc.keepalive_time_ms", 20_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.max_reconnect_backoff_ms", 1_000),
        ("grpc.enable_http_proxy", 0),
    ]
    if credentials is None:
        return grpc.insecure_channel(address, options)
    tls = grpc.ssl_channel_credentials((credentials / "ca.pem").read_bytes())
    token = grpc.access_token_call_credentials((credentials / "client.token").read_text().strip())
    options.append(("grpc.ssl_target_name_override", "arcwright"))
    return grpc.secure_channel(address, grpc.composite_channel_credentials(tls, token), options)
