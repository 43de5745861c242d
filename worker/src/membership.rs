//! A remote worker's tie to its coordinator: it registers, shows that it lives, and fetches its rows.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arcwright_proto::v1;
use arcwright_proto::v1::cluster_service_client::ClusterServiceClient;
use arcwright_rpc::transport::{CLUSTER_MESSAGE_BYTES, Channel};
use arcwright_rpc::worker::{ChunkFeed, PlacedChunk};
use arcwright_rpc::{DataRoots, Failure, Result, VERSION};
use arcwright_table::Chunk;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::Code;

use crate::LocalWorker;

const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct CoordinatorLink(ClusterServiceClient<Channel>);

impl CoordinatorLink {
    pub fn new(channel: Channel) -> Self {
        Self(ClusterServiceClient::new(channel).max_decoding_message_size(CLUSTER_MESSAGE_BYTES))
    }

    /// Keeps the worker registered until `stop`, through any outage. Only a refusal ends it early.
    /// Without a `url`, the coordinator uses `port` at the address that it sees.
    pub async fn keep_registered(
        &self,
        worker: &LocalWorker,
        url: &str,
        port: u16,
        coordinator_token: &str,
        stop: &CancellationToken,
    ) -> Result<()> {
        while let Some(registered) = stop.run_until_cancelled(self.register(worker, url, port, coordinator_token)).await
        {
            let worker_id = registered?;
            tracing::info!(worker_id, "registered with the coordinator");
            if stop.run_until_cancelled(self.beat_until_forgotten(&worker_id)).await.is_none() {
                timeout(FAREWELL_TIMEOUT, self.heartbeat(&worker_id, true)).await.ok();
            }
        }
        Ok(())
    }

    async fn register(&self, worker: &LocalWorker, url: &str, port: u16, coordinator_token: &str) -> Result<String> {
        let mut last_complaint = String::new();
        loop {
            let request = v1::ClusterServiceRegisterRequest {
                url: url.to_owned(),
                port: port.into(),
                capacity: Some(worker.capacity()),
                shards: worker.held_shards(),
                version: VERSION.to_owned(),
                coordinator_token: coordinator_token.to_owned(),
            };
            match self.0.clone().register(request).await.map(tonic::Response::into_inner).map_err(Failure::from) {
                Ok(welcome) => {
                    worker.set_data_roots(DataRoots::visible(&welcome.data_roots));
                    return Ok(welcome.worker_id);
                }
                Err(failure) if failure.code != Code::Unavailable => return Err(failure.at("the coordinator refused")),
                Err(failure) if failure.message != last_complaint => {
                    tracing::warn!("cannot register yet, and will keep trying: {failure}");
                    last_complaint = failure.message;
                }
                Err(_) => {}
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    async fn beat_until_forgotten(&self, worker_id: &str) {
        loop {
            sleep(HEARTBEAT_INTERVAL).await;
            if self.heartbeat(worker_id, false).await.is_err_and(|failure| !failure.is_transport()) {
                return tracing::warn!("the coordinator has given this worker up");
            }
        }
    }

    async fn heartbeat(&self, worker_id: &str, leaving: bool) -> Result<()> {
        self.0
            .clone()
            .heartbeat(v1::ClusterServiceHeartbeatRequest { worker_id: worker_id.to_owned(), leaving })
            .await?;
        Ok(())
    }
}

#[tonic::async_trait]
impl ChunkFeed for CoordinatorLink {
    async fn chunks(&self, dataset_id: &str, rows: Range<u64>) -> Result<BoxStream<'static, Result<PlacedChunk>>> {
        let (dataset_id, first_row, end_row) = (dataset_id.to_owned(), rows.start, rows.end);
        let request = v1::ClusterServiceFetchChunksRequest { dataset_id, first_row, end_row };
        let chunks = self.0.clone().fetch_chunks(request).await?.into_inner().map(|message| {
            let message = message?;
            Ok((message.first_row, Arc::new(Chunk::from_bytes(&message.chunk)?)))
        });
        Ok(chunks.boxed())
    }
}
