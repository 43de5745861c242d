//! Models on the other end of a channel.

use std::sync::Arc;

use arcwright_model::{Format, Network, read_network};
use arcwright_proto::v1;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use futures_util::TryStreamExt;

use crate::convert::Wire;
use crate::transport::Channel;
use crate::{Result, pool};

/// Fetches a stored model whole.
pub async fn export_network(channel: Channel, id: &str) -> Result<Arc<Network>> {
    let request = v1::ModelServiceExportRequest { id: id.to_owned(), format: Format::Json.to_wire() };
    let parts = ModelServiceClient::new(channel).export(request).await?.into_inner();
    let file: String = parts.map_ok(|part| part.text).try_collect().await?;
    pool::run(move |_| Ok(Arc::new(read_network(file.as_bytes(), Format::Json)?))).await
}
