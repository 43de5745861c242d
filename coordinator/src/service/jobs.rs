//! `JobService`

use std::time::Duration;

use arcwright_proto::v1::job_service_server::JobService;
use arcwright_proto::v1::*;
use arcwright_rpc::Failure;
use arcwright_rpc::paging::page;
use futures_util::stream::BoxStream;
use tonic::{Code, Request};

use super::{Reply, Service, reply};

/// A cancellation is acknowledged once it is durable, which a failing store can prevent.
const CANCEL_WAIT: Duration = Duration::from_secs(30);

#[tonic::async_trait]
impl JobService for Service {
    type WatchStream = BoxStream<'static, tonic::Result<JobServiceWatchResponse>>;

    async fn create(&self, request: Request<JobServiceCreateRequest>) -> Reply<JobServiceCreateResponse> {
        let creating = self.change(|coordinator| async move { coordinator.create_job(request.into_inner()).await });
        reply(JobServiceCreateResponse { job: Some(creating.await?) })
    }

    async fn get(&self, request: Request<JobServiceGetRequest>) -> Reply<JobServiceGetResponse> {
        reply(JobServiceGetResponse { job: Some(self.0.jobs.get(&request.get_ref().id).await?.snapshot()) })
    }

    async fn watch(&self, request: Request<JobServiceWatchRequest>) -> Reply<Self::WatchStream> {
        let JobServiceWatchRequest { id, skip_moves } = request.into_inner();
        reply(self.until_closing(self.0.jobs.watch(&id, skip_moves).await?))
    }

    async fn list(&self, request: Request<JobServiceListRequest>) -> Reply<JobServiceListResponse> {
        let JobServiceListRequest { page_size, page_token } = request.into_inner();
        let (jobs, next_page_token) = page(self.0.jobs.summaries()?, |it| &it.id, page_size, &page_token);
        reply(JobServiceListResponse { jobs, next_page_token })
    }

    async fn cancel(&self, request: Request<JobServiceCancelRequest>) -> Reply<JobServiceCancelResponse> {
        let job = self.0.jobs.get(&request.get_ref().id).await?;
        tokio::time::timeout(CANCEL_WAIT, job.cancel()).await.map_err(|_| {
            let phase = job.snapshot().progress.unwrap_or_default().phase;
            Failure::new(Code::Unavailable, "JOB_NOT_ENDED", format!("the job is told to stop, but is still {phase}"))
        })?;
        reply(JobServiceCancelResponse { job: Some(job.snapshot()) })
    }

    async fn delete(&self, request: Request<JobServiceDeleteRequest>) -> Reply<JobServiceDeleteResponse> {
        self.change(|coordinator| async move { coordinator.jobs.delete(&request.get_ref().id).await }).await?;
        reply(JobServiceDeleteResponse {})
    }
}
