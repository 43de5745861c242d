//! `DatasetService`

use arcwright_proto::v1::dataset_service_server::DatasetService;
use arcwright_proto::v1::*;
use arcwright_rpc::convert::Wire;
use arcwright_rpc::paging::page;
use tonic::{Request, Streaming};

use super::upload::Upload;
use super::{Reply, Service, reply};

#[tonic::async_trait]
impl DatasetService for Service {
    async fn upload(
        &self,
        request: Request<Streaming<DatasetServiceUploadRequest>>,
    ) -> Reply<DatasetServiceUploadResponse> {
        let upload = Upload::receive(request.into_inner()).await?;
        let options = Wire::from_wire(upload.read_options.clone())?;
        let dataset = match self.0.datasets.get(&upload.id) {
            Ok(dataset) => dataset,
            Err(_) => self.0.import_here(upload.id.clone(), upload.inputs.clone(), options).await?,
        };
        reply(DatasetServiceUploadResponse { dataset: Some(dataset.description()) })
    }

    async fn get(&self, request: Request<DatasetServiceGetRequest>) -> Reply<DatasetServiceGetResponse> {
        reply(DatasetServiceGetResponse { dataset: Some(self.0.datasets.get(&request.get_ref().id)?.description()) })
    }

    async fn list(&self, request: Request<DatasetServiceListRequest>) -> Reply<DatasetServiceListResponse> {
        let DatasetServiceListRequest { page_size, page_token } = request.into_inner();
        let (datasets, next_page_token) = page(self.0.datasets.summaries(), |it| &it.id, page_size, &page_token);
        reply(DatasetServiceListResponse { datasets, next_page_token })
    }

    async fn delete(&self, request: Request<DatasetServiceDeleteRequest>) -> Reply<DatasetServiceDeleteResponse> {
        let id = &request.get_ref().id;
        self.0.jobs.refuse_if_using(id)?;
        self.0.datasets.delete(id).await?;
        self.0.cluster.forget_dataset(id);
        reply(DatasetServiceDeleteResponse {})
    }
}
