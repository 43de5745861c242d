//! The coordinator's gRPC services.

mod cluster;
mod datasets;
mod jobs;
mod models;
mod upload;

use std::sync::Arc;

use arcwright_proto::v1::{cluster_service_server, dataset_service_server, job_service_server, model_service_server};
use tonic::service::Routes;

use crate::Coordinator;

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

pub fn routes(coordinator: Arc<Coordinator>) -> Routes {
    let service = Service(coordinator);
    Routes::new(dataset_service_server::DatasetServiceServer::new(service.clone()))
        .add_service(job_service_server::JobServiceServer::new(service.clone()))
        .add_service(model_service_server::ModelServiceServer::new(service.clone()))
        .add_service(cluster_service_server::ClusterServiceServer::new(service))
}
