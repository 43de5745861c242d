//! `JobService`

use arcwright_proto::v1::job_service_server::JobService;
use arcwright_proto::v1::*;
use arcwright_rpc::paging::page;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tonic::Request;

use super::{Reply, Service, reply};

#[tonic::async_trait]
impl JobService for Service {
    type WatchStream = BoxStream<'static, tonic::Result<JobServiceWatchResponse>>;

    async fn create(&self, request: Request<JobServiceCreateRequest>) -> Reply<JobServiceCreateResponse> {
        reply(JobServiceCreateResponse { job: Some(self.0.create_job(request.into_inner()).await?) })
    }

    async fn get(&self, request: Request<JobServiceGetRequest>) -> Reply<JobServiceGetResponse> {
        reply(JobServiceGetResponse { job: Some(self.0.jobs.get(&request.get_ref().id)?.snapshot()) })
    }

    async fn watch(&self, request: Request<JobServiceWatchRequest>) -> Reply<Self::WatchStream> {
        let JobServiceWatchRequest { id, skip_moves } = request.into_inner();
        reply(self.0.jobs.watch(&id, skip_moves)?.map(Ok).boxed())
    }

    async fn list(&self, request: Request<JobServiceListRequest>) -> Reply<JobServiceListResponse> {
        let JobServiceListRequest { page_size, page_token } = request.into_inner();
        let (jobs, next_page_token) = page(self.0.jobs.summaries(), |it| &it.id, page_size, &page_token);
        reply(JobServiceListResponse { jobs, next_page_token })
    }

    async fn cancel(&self, request: Request<JobServiceCancelRequest>) -> Reply<JobServiceCancelResponse> {
        let job = self.0.jobs.get(&request.get_ref().id)?;
        job.cancel().await;
        reply(JobServiceCancelResponse { job: Some(job.snapshot()) })
    }

    async fn delete(&self, request: Request<JobServiceDeleteRequest>) -> Reply<JobServiceDeleteResponse> {
        self.0.jobs.delete(&request.get_ref().id).await?;
        reply(JobServiceDeleteResponse {})
    }
}
