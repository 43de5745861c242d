//! The coordinator's gRPC services.

mod cluster;
mod datasets;
mod jobs;
mod models;
mod upload;

use std::sync::Arc;

use arcwright_proto::v1::{cluster_service_server, dataset_service_server, job_service_server, model_service_server};
use arcwright_rpc::{Failure, Result};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tonic::service::Routes;
use tracing::Instrument;

use crate::{Coordinator, stopping};

pub const SERVICE_NAMES: [&str; 4] = [
    dataset_service_server::SERVICE_NAME,
    job_service_server::SERVICE_NAME,
    model_service_server::SERVICE_NAME,
    cluster_service_server::SERVICE_NAME,
];

#[derive(Clone)]
struct Service(Arc<Coordinator>);

type Reply<T> = tonic::Result<tonic::Response<T>>;

fn reply<T>(message: T) -> Reply<T> {
    Ok(tonic::Response::new(message))
}

impl Service {
    /// Changes the store. The change goes on if the caller goes away, so that memory and the store stay in step.
    async fn change<T, F>(&self, change: impl FnOnce(Arc<Coordinator>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        tokio::spawn(change(self.0.clone()).in_current_span()).await.map_err(Failure::from)?
    }

    /// The stream, broken off with an error when the coordinator stops.
    fn until_closing<T: Send + 'static>(
        &self,
        news: impl Stream<Item = T> + Send + Unpin + 'static,
    ) -> BoxStream<'static, tonic::Result<T>> {
        let next = stream::unfold(Some((news, self.0.closing.clone())), |watching| async move {
            let (mut news, closing) = watching?;
            let item = tokio::select! {
                biased;
                item = news.next() => item?,
                () = closing.cancelled() => return Some((Err(stopping().into()), None)),
            };
            Some((Ok(item), Some((news, closing))))
        });
        next.boxed()
    }
}

pub fn routes(coordinator: Arc<Coordinator>) -> Routes {
    let service = Service(coordinator);
    Routes::new(dataset_service_server::DatasetServiceServer::new(service.clone()))
        .add_service(job_service_server::JobServiceServer::new(service.clone()))
        .add_service(model_service_server::ModelServiceServer::new(service.clone()))
        .add_service(cluster_service_server::ClusterServiceServer::new(service))
}
