"""Runs a job on the server, and follows it across a restart."""

import time
import uuid

import grpc
from tqdm.auto import tqdm

from arcwright._errors import from_message
from arcwright._services import Services
from arcwright.v1.job_pb2 import Job, JobServiceCancelRequest, JobServiceCreateRequest, JobServiceWatchRequest
from arcwright.v1.job_result_pb2 import JobResult
from arcwright.v1.job_spec_pb2 import JobSpec

RECONNECT_SECONDS = 600
RETRY_SECONDS = 0.2
CANCEL_SECONDS = 10


def run(services: Services, spec: JobSpec, request_id: str | None, hide_progress: bool | None) -> JobResult:
    """An interrupt cancels the job, unless a request id lets the user come back to it."""
    job = services.jobs.Create(JobServiceCreateRequest(request_id=request_id or uuid.uuid4().hex, spec=spec)).job
    try:
        job = _follow(services, job, hide_progress)
    except KeyboardInterrupt:
        if not request_id:
            services.jobs.Cancel(JobServiceCancelRequest(id=job.id), timeout=CANCEL_SECONDS)
        raise
    if job.HasField("error"):
        raise from_message(job.error)
    return job.result


def _follow(services: Services, job: Job, hide_progress: bool | None) -> Job:
    away_since = None
    with tqdm(desc=job.kind, unit=" moves", leave=False, disable=hide_progress) as bar:
        while not (job.HasField("result") or job.HasField("error")):
            try:
                for news in services.jobs.Watch(JobServiceWatchRequest(id=job.id, skip_moves=True)):
                    job, away_since = news.job if news.HasField("job") else job, None
                    bar.update(job.progress.steps - bar.n)
                    bar.set_description(job.progress.phase)
            except grpc.RpcError as error:
                away_since = away_since or time.monotonic()
                if error.code() != grpc.StatusCode.UNAVAILABLE or time.monotonic() - away_since > RECONNECT_SECONDS:
                    raise
                bar.set_description("waiting for the server")
                time.sleep(RETRY_SECONDS)
    return job
