//! A client made from the contract alone, with no retries.

use arcwright_proto::v1::dataset_service_client::DatasetServiceClient;
use arcwright_proto::v1::job_service_client::JobServiceClient;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use arcwright_proto::v1::*;
use arcwright_rpc::transport::{self, Channel};
use arcwright_rpc::{Failure, Result};
use futures_util::{TryStreamExt, stream};
use tonic::Code;

use super::server::Server;

/// The flags of `learn` that [`learn`] stands for.
pub const DAG: &str = "--algorithm dag";

#[derive(Clone)]
pub struct Api(pub Channel);

impl Api {
    pub fn new(server: &Server) -> Self {
        Self(transport::connect(&server.url()).unwrap())
    }

    pub fn datasets(&self) -> DatasetServiceClient<Channel> {
        DatasetServiceClient::new(self.0.clone())
    }

    pub fn jobs(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.0.clone())
    }

    pub fn models(&self) -> ModelServiceClient<Channel> {
        ModelServiceClient::new(self.0.clone())
    }

    pub async fn upload(&self, name: &str, table: &str) -> Result<Dataset> {
        let mut parts: Vec<_> = table.as_bytes().chunks(64 << 10).map(|it| text(str::from_utf8(it).unwrap())).collect();
        name.clone_into(&mut parts[0].name);
        Ok(self.datasets().upload(stream::iter(parts)).await?.into_inner().dataset.unwrap())
    }

    pub async fn create(&self, request: JobServiceCreateRequest) -> Result<String> {
        Ok(self.jobs().create(request).await?.into_inner().job.unwrap().id)
    }

    pub async fn ended(&self, id: &str) -> Result<Job> {
        let news = self.jobs().watch(JobServiceWatchRequest { id: id.to_owned(), skip_moves: true }).await?;
        Ok(news.into_inner().try_collect::<Vec<_>>().await?.pop().unwrap().job.unwrap())
    }

    /// The id of the model that a job ends with.
    pub async fn model_of(&self, job_id: &str) -> Result<String> {
        let job = self.ended(job_id).await?;
        job.error.map_or_else(|| Ok(job.result.unwrap().model_id), |error| Err(error.into()))
    }

    pub async fn export(&self, id: &str) -> Result<String> {
        let parts = self.models().export(ModelServiceExportRequest { id: id.to_owned(), format: 0 }).await?;
        Ok(parts.into_inner().map_ok(|part| part.text).try_collect().await?)
    }

    pub async fn promote(&self, model_id: &str, expected: &str) -> Result<Alias> {
        let (model_id, expected_model_id) = (model_id.to_owned(), Some(expected.to_owned()));
        let request = ModelServicePromoteRequest { alias: "live".to_owned(), model_id, expected_model_id, force: true };
        Ok(self.models().promote(request).await?.into_inner().alias.unwrap())
    }
}

pub fn text(text: &str) -> DatasetServiceUploadRequest {
    let content = Some(dataset_service_upload_request::Content::Text(text.to_owned()));
    DatasetServiceUploadRequest { content, ..Default::default() }
}

pub fn learn(request_id: &str, dataset_id: &str, max_parents: Option<u32>) -> JobServiceCreateRequest {
    let data = Some(Data { dataset_id: dataset_id.to_owned(), ..Default::default() });
    let spec = LearnSpec { data, max_parents, algorithm: Algorithm::Dag.into(), ..Default::default() };
    let spec = Some(JobSpec { kind: Some(job_spec::Kind::Learn(spec)) });
    JobServiceCreateRequest { request_id: request_id.to_owned(), spec }
}

#[track_caller]
pub fn refusal<T: std::fmt::Debug>(outcome: Result<T, impl Into<Failure>>) -> (Code, String) {
    let failure: Failure = outcome.map_err(Into::into).unwrap_err();
    (failure.code, failure.reason)
}
