//! Models on the other end of a channel.

use arcwright_model::{Format, Model};
use arcwright_proto::v1;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use futures_util::TryStreamExt;

use crate::convert::Wire;
use crate::transport::Channel;
use crate::{Result, pool};

/// Fetches a stored model whole.
pub async fn export_model(channel: Channel, id: &str) -> Result<Model> {
    let request = v1::ModelServiceExportRequest { id: id.to_owned(), format: Format::Json.to_wire() };
    let parts = ModelServiceClient::new(channel).export(request).await?.into_inner();
    let file: String = parts.map_ok(|part| part.text).try_collect().await?;
    pool::run(move |_| Model::from_wire(file)).await
}
