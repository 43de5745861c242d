//! `ModelService`

use std::sync::Arc;

use arcwright_model::{Format, read_network, write_network};
use arcwright_proto::v1::model_service_import_request::Content;
use arcwright_proto::v1::model_service_server::ModelService;
use arcwright_proto::v1::{self, *};
use arcwright_rpc::convert::Wire;
use arcwright_rpc::paging::{one_part, page};
use arcwright_rpc::{Failure, PART_BYTES, pool};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use prost::Message;
use tonic::{Code, Request, Streaming};

use super::{Reply, Service, reply};
use crate::content_id;

const MAX_MODEL_FILE_BYTES: usize = 1 << 30;

#[tonic::async_trait]
impl ModelService for Service {
    type ExportStream = BoxStream<'static, tonic::Result<ModelServiceExportResponse>>;

    async fn get(&self, request: Request<ModelServiceGetRequest>) -> Reply<ModelServiceGetResponse> {
        let ModelServiceGetRequest { id, page_token } = request.into_inner();
        let (model, network) = self.0.models.get(&id).await?;
        let first = if page_token.is_empty() { Ok(0) } else { page_token.parse() };
        let first: usize =
            first.map_err(|_| Failure::invalid("BAD_OPTION", "the page token is not one that was sent"))?;
        let schema = network.schema();
        let families = schema.ids().skip(first).map(|child| {
            let arc = |&parent| v1::Arc { parent: schema[parent].name.clone(), child: schema[child].name.clone() };
            (schema[child].clone().to_wire(), network.dag().parents(child).iter().map(arc).collect::<Vec<_>>())
        });
        let bytes = |(variable, arcs): &(Variable, Vec<v1::Arc>)| {
            variable.encoded_len() + arcs.iter().map(Message::encoded_len).sum::<usize>()
        };
        let (variables, arcs): (Vec<_>, Vec<_>) = one_part(families, bytes).unzip();
        let next = first.saturating_add(variables.len());
        let next_page_token = if next < schema.len() { next.to_string() } else { String::new() };
        reply(ModelServiceGetResponse { model: Some(model), variables, arcs: arcs.concat(), next_page_token })
    }

    async fn import(
        &self,
        request: Request<Streaming<ModelServiceImportRequest>>,
    ) -> Reply<ModelServiceImportResponse> {
        let (mut messages, mut format, mut file) = (request.into_inner(), None, Vec::new());
        while let Some(message) = messages.message().await? {
            format.get_or_insert(message.format);
            match message.content {
                Some(Content::Data(bytes)) => file.extend_from_slice(&bytes),
                Some(Content::Text(text)) => file.extend_from_slice(text.as_bytes()),
                None => {}
            }
            if file.len() > MAX_MODEL_FILE_BYTES {
                return Err(
                    Failure::new(Code::ResourceExhausted, "TOO_LARGE", "a model's file may be at most 1 GiB").into()
                );
            }
        }
        let format = Format::from_wire(format.unwrap_or_default())?;
        let reading =
            pool::run(move |_| Ok((content_id(blake3::Hasher::new().update(&file)), read_network(&file, format)?)));
        let (id, network) = reading.await?;
        reply(ModelServiceImportResponse { model: Some(self.0.models.add_as(id, Arc::new(network)).await?) })
    }

    async fn export(&self, request: Request<ModelServiceExportRequest>) -> Reply<Self::ExportStream> {
        let ModelServiceExportRequest { id, format } = request.into_inner();
        let (format, (_, network)) = (Format::from_wire(format)?, self.0.models.get(&id).await?);
        let writing = pool::run(move |_| {
            let mut file = Vec::new();
            let notices = write_network(&network, format, &mut file)?;
            Ok((String::from_utf8(file).map_err(Failure::internal)?, notices))
        });
        let ((file, mut notices), mut sent) = (writing.await?, 0);
        let parts = std::iter::from_fn(move || {
            let end = file.floor_char_boundary(sent + PART_BYTES);
            let text = file[std::mem::replace(&mut sent, end)..end].to_owned();
            (!text.is_empty()).then(|| Ok(ModelServiceExportResponse { text, notices: std::mem::take(&mut notices) }))
        });
        reply(stream::iter(parts).boxed())
    }

    async fn list(&self, request: Request<ModelServiceListRequest>) -> Reply<ModelServiceListResponse> {
        let ModelServiceListRequest { page_size, page_token } = request.into_inner();
        let (models, next_page_token) = page(self.0.models.summaries(), |it| &it.id, page_size, &page_token);
        reply(ModelServiceListResponse { models, next_page_token })
    }

    async fn delete(&self, request: Request<ModelServiceDeleteRequest>) -> Reply<ModelServiceDeleteResponse> {
        self.0.models.delete(&request.get_ref().id).await?;
        reply(ModelServiceDeleteResponse {})
    }
}
