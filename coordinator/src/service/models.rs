//! `ModelService`

use arcwright_model::{Format, Model, read_model};
use arcwright_proto::v1::model_service_import_request::Content;
use arcwright_proto::v1::model_service_server::ModelService;
use arcwright_proto::v1::{self, *};
use arcwright_report::{Export, compare};
use arcwright_rpc::convert::Wire;
use arcwright_rpc::paging::{one_part, page};
use arcwright_rpc::{Failure, PART_BYTES, pool};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use prost::Message;
use tonic::{Request, Streaming};

use super::upload::{check_size, next_part};
use super::{Reply, Service, reply};
use crate::content_id;
use crate::jobs::structure;

const MAX_MODEL_FILE_BYTES: u64 = 1 << 30;

#[tonic::async_trait]
impl ModelService for Service {
    type CompareStream = BoxStream<'static, tonic::Result<ModelServiceCompareResponse>>;
    type ExportStream = BoxStream<'static, tonic::Result<ModelServiceExportResponse>>;
    type WatchAliasesStream = BoxStream<'static, tonic::Result<ModelServiceWatchAliasesResponse>>;

    async fn get(&self, request: Request<ModelServiceGetRequest>) -> Reply<ModelServiceGetResponse> {
        let ModelServiceGetRequest { id, page_token } = request.into_inner();
        let (model, content) = self.0.models.get(&id).await?;
        let first = if page_token.is_empty() { Ok(0) } else { page_token.parse() };
        let first: usize =
            first.map_err(|_| Failure::invalid("BAD_OPTION", "the page token is not one that was sent"))?;
        let schema = content.schema();
        let parents = |child| match &content {
            Model::Network(network) => network.dag().parents(child),
            Model::Instances(_) => &[],
        };
        let families = schema.ids().skip(first).map(|child| {
            let arc = |&parent| v1::Arc { parent: schema[parent].name.clone(), child: schema[child].name.clone() };
            (schema[child].clone().to_wire(), parents(child).iter().map(arc).collect::<Vec<_>>())
        });
        let bytes = |(variable, arcs): &(Variable, Vec<v1::Arc>)| {
            variable.encoded_len() + arcs.iter().map(Message::encoded_len).sum::<usize>()
        };
        let (variables, arcs): (Vec<_>, Vec<_>) = one_part(families, bytes).unzip();
        let next = first.saturating_add(variables.len());
        let next_page_token = if next < schema.len() { next.to_string() } else { String::new() };
        let dilations = match &content {
            Model::Network(_) => Vec::new(),
            Model::Instances(graph) => schema.ids().take(next).skip(first).map(|id| graph.dilation(id)).collect(),
        };
        reply(ModelServiceGetResponse {
            model: Some(model),
            variables,
            arcs: arcs.concat(),
            next_page_token,
            dilations,
        })
    }

    async fn import(
        &self,
        request: Request<Streaming<ModelServiceImportRequest>>,
    ) -> Reply<ModelServiceImportResponse> {
        let _turn = self.0.upload_turn()?;
        let (mut messages, mut format, mut file) = (request.into_inner(), None, Vec::new());
        while let Some(message) = next_part(&mut messages).await? {
            format.get_or_insert(message.format);
            match message.content {
                Some(Content::Data(bytes)) => file.extend_from_slice(&bytes),
                Some(Content::Text(text)) => file.extend_from_slice(text.as_bytes()),
                None => {}
            }
            check_size(file.len() as u64, MAX_MODEL_FILE_BYTES.min(self.0.limits.upload_bytes))?;
        }
        let format = Format::from_wire(format.unwrap_or_default())?;
        let reading =
            pool::run(move |_| Ok((content_id(blake3::Hasher::new().update(&file)), read_model(&file, format)?)));
        let (id, model) = reading.await?;
        let adding = self.change(|coordinator| async move { coordinator.models.add_as(id, model).await });
        reply(ModelServiceImportResponse { model: Some(adding.await?) })
    }

    async fn export(&self, request: Request<ModelServiceExportRequest>) -> Reply<Self::ExportStream> {
        let ModelServiceExportRequest { id, format } = request.into_inner();
        let (format, (_, model)) = (Export::from_wire(format)?, self.0.models.get(&id).await?);
        let writing = pool::run(move |_| {
            let mut file = Vec::new();
            let notices = format.write(&model, &mut file)?;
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

    async fn compare(&self, request: Request<ModelServiceCompareRequest>) -> Reply<Self::CompareStream> {
        let ModelServiceCompareRequest { first, second } = request.into_inner();
        let (first, second) = (structure(&self.0, first).await?, structure(&self.0, second).await?);
        let parts = pool::run(move |_| Ok(compare(&first, &second)?.to_wire())).await?;
        reply(stream::iter(parts).map(|part| Ok(ModelServiceCompareResponse { part: Some(part) })).boxed())
    }

    async fn list(&self, request: Request<ModelServiceListRequest>) -> Reply<ModelServiceListResponse> {
        let ModelServiceListRequest { page_size, page_token } = request.into_inner();
        let (models, next_page_token) = page(self.0.models.summaries(), |it| &it.id, page_size, &page_token);
        reply(ModelServiceListResponse { models, next_page_token })
    }

    async fn delete(&self, request: Request<ModelServiceDeleteRequest>) -> Reply<ModelServiceDeleteResponse> {
        self.change(|coordinator| async move { coordinator.delete_model(&request.get_ref().id).await }).await?;
        reply(ModelServiceDeleteResponse {})
    }

    async fn promote(&self, request: Request<ModelServicePromoteRequest>) -> Reply<ModelServicePromoteResponse> {
        let promoting = self.change(|coordinator| async move { coordinator.promote(request.into_inner()).await });
        reply(ModelServicePromoteResponse { alias: Some(promoting.await?) })
    }

    async fn list_aliases(
        &self,
        request: Request<ModelServiceListAliasesRequest>,
    ) -> Reply<ModelServiceListAliasesResponse> {
        let ModelServiceListAliasesRequest { page_size, page_token } = request.into_inner();
        let (aliases, next_page_token) = page(self.0.models.aliases.all(), |it| &it.name, page_size, &page_token);
        reply(ModelServiceListAliasesResponse { aliases, next_page_token })
    }

    async fn watch_aliases(&self, _: Request<ModelServiceWatchAliasesRequest>) -> Reply<Self::WatchAliasesStream> {
        let changes = self.0.models.watch_aliases().map(|aliases| ModelServiceWatchAliasesResponse { aliases });
        reply(self.until_closing(changes))
    }

    async fn delete_alias(
        &self,
        request: Request<ModelServiceDeleteAliasRequest>,
    ) -> Reply<ModelServiceDeleteAliasResponse> {
        let name = request.into_inner().name;
        self.change(|coordinator| async move { coordinator.models.aliases.delete(&name).await }).await?;
        reply(ModelServiceDeleteAliasResponse {})
    }
}
