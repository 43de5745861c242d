//! `ClusterService`

use std::net::SocketAddr;
use std::sync::Arc;

use arcwright_proto::v1::cluster_service_server::ClusterService;
use arcwright_proto::v1::*;
use arcwright_rpc::paging::page;
use arcwright_rpc::worker::Worker as _;
use arcwright_rpc::{Failure, RemoteWorker, VERSION};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use tonic::{Code, Request};

use super::{Reply, Service, reply};

#[tonic::async_trait]
impl ClusterService for Service {
    type FetchChunksStream = BoxStream<'static, tonic::Result<ClusterServiceFetchChunksResponse>>;

    async fn register(&self, request: Request<ClusterServiceRegisterRequest>) -> Reply<ClusterServiceRegisterResponse> {
        let caller = request.remote_addr();
        let ClusterServiceRegisterRequest { url, port, capacity, shards, version, coordinator_token } =
            request.into_inner();
        if version != VERSION {
            let message = format!("the worker is version {version}, and the coordinator {VERSION}");
            return Err(Failure::new(Code::FailedPrecondition, "VERSION_MISMATCH", message).into());
        }
        let url = match (caller, u16::try_from(port)) {
            (Some(caller), Ok(port)) if url.is_empty() => SocketAddr::new(caller.ip().to_canonical(), port).to_string(),
            _ => url,
        };
        let worker = RemoteWorker::new(self.0.worker_caller.clone().with_token(&coordinator_token)?.connect(&url)?);
        worker.drop_shards(Vec::new()).await.map_err(|failure| {
            let message = format!(
                "the coordinator cannot reach the worker at {url}, so check --listen and --advertise: {failure}"
            );
            Failure::new(Code::Unavailable, "WORKER_UNREACHABLE", message)
        })?;
        let worker_id = self.0.cluster.register(url, Arc::new(worker), capacity.unwrap_or_default(), shards);
        reply(ClusterServiceRegisterResponse { worker_id, data_roots: self.0.sources.folders.to_strings() })
    }

    async fn heartbeat(
        &self,
        request: Request<ClusterServiceHeartbeatRequest>,
    ) -> Reply<ClusterServiceHeartbeatResponse> {
        self.0.cluster.heartbeat(&request.get_ref().worker_id, request.get_ref().leaving)?;
        reply(ClusterServiceHeartbeatResponse {})
    }

    async fn fetch_chunks(&self, request: Request<ClusterServiceFetchChunksRequest>) -> Reply<Self::FetchChunksStream> {
        let ClusterServiceFetchChunksRequest { dataset_id, first_row, end_row } = request.into_inner();
        let dataset = self.0.datasets.get(&dataset_id).await?;
        let chunks =
            dataset.read_rows(first_row..end_row, |dataset, index| async move { dataset.chunk_bytes(index).await });
        reply(
            chunks
                .map_ok(|(first_row, chunk)| ClusterServiceFetchChunksResponse { first_row, chunk })
                .err_into()
                .boxed(),
        )
    }

    async fn list_workers(
        &self,
        request: Request<ClusterServiceListWorkersRequest>,
    ) -> Reply<ClusterServiceListWorkersResponse> {
        let ClusterServiceListWorkersRequest { page_size, page_token } = request.into_inner();
        let workers = self.0.cluster.members().into_iter().map(|member| member.description());
        let (workers, next_page_token) = page(workers, |it| &it.id, page_size, &page_token);
        reply(ClusterServiceListWorkersResponse { workers, next_page_token })
    }
}
