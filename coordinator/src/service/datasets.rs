//! `DatasetService`

use arcwright_proto::v1::dataset_service_server::DatasetService;
use arcwright_proto::v1::*;
use arcwright_rpc::convert::Wire;
use arcwright_rpc::paging::page;
use arcwright_table::{ReadOptions, Staging};
use tonic::{Request, Streaming};

use super::upload::Upload;
use super::{Reply, Service, reply};

#[tonic::async_trait]
impl DatasetService for Service {
    async fn upload(
        &self,
        request: Request<Streaming<DatasetServiceUploadRequest>>,
    ) -> Reply<DatasetServiceUploadResponse> {
        let upload = Upload::receive(&self.0, request.into_inner()).await?;
        let importing = self.change(|coordinator| async move {
            // All of it moves here, so that its files stay until the import is over.
            let upload = upload;
            if coordinator.datasets.catalog.sound(&upload.id).is_none() {
                let (folder, max_bytes) =
                    (Some(upload.folder.path().to_owned()), Some(coordinator.limits.upload_bytes));
                let options = ReadOptions {
                    staging: Staging { folder, max_bytes },
                    ..Wire::from_wire(upload.read_options.clone())?
                };
                coordinator.import_here(upload.id.clone(), upload.inputs.clone(), options, |_| Ok(())).await?;
            }
            coordinator.datasets.description(&upload.id).await
        });
        reply(DatasetServiceUploadResponse { dataset: Some(importing.await?) })
    }

    async fn get(&self, request: Request<DatasetServiceGetRequest>) -> Reply<DatasetServiceGetResponse> {
        reply(DatasetServiceGetResponse { dataset: Some(self.0.datasets.description(&request.get_ref().id).await?) })
    }

    async fn list(&self, request: Request<DatasetServiceListRequest>) -> Reply<DatasetServiceListResponse> {
        let DatasetServiceListRequest { page_size, page_token } = request.into_inner();
        let (datasets, next_page_token) = page(self.0.datasets.summaries(), |it| &it.id, page_size, &page_token);
        reply(DatasetServiceListResponse { datasets, next_page_token })
    }

    async fn delete(&self, request: Request<DatasetServiceDeleteRequest>) -> Reply<DatasetServiceDeleteResponse> {
        self.change(|coordinator| async move { coordinator.delete_dataset(&request.get_ref().id).await }).await?;
        reply(DatasetServiceDeleteResponse {})
    }
}
