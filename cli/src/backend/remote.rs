//! A coordinator on the other end of a channel.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arcwright_model::{Format, Model, write_model};
use arcwright_proto::v1;
use arcwright_proto::v1::cluster_service_client::ClusterServiceClient;
use arcwright_proto::v1::dataset_service_client::DatasetServiceClient;
use arcwright_proto::v1::job_service_client::JobServiceClient;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use arcwright_proto::v1::model_service_import_request::Content;
use arcwright_rpc::access::{Credentials, Role, random_token};
use arcwright_rpc::convert::Wire;
use arcwright_rpc::transport::Channel;
use arcwright_rpc::{DataRoots, Failure, PART_BYTES, Result, export_model};
use futures_util::{TryStreamExt, stream};
use tonic::Response;

use super::{Finished, create_request, finished, follow, upload};
use crate::files::LocalTables;
use crate::flags::ConnectionFlags;

pub struct Remote {
    url: String,
    pub channel: Channel,
    has_credentials: bool,
    pub(super) reconnect_time: Option<Duration>,
    pub(super) was_reached: AtomicBool,
}

impl Remote {
    pub fn connect(url: &str, flags: &ConnectionFlags) -> Result<Self> {
        let caller = Credentials(flags.credentials.clone()).caller(Role::Client)?;
        Ok(Self {
            url: url.to_owned(),
            channel: caller.connect(url).map_err(|failure| failure.at("--server"))?,
            reconnect_time: flags.reconnect_time.map(Duration::from_secs),
            has_credentials: flags.credentials.is_some(),
            was_reached: false.into(),
        })
    }

    pub fn datasets(&self) -> DatasetServiceClient<Channel> {
        DatasetServiceClient::new(self.channel.clone())
    }

    pub fn jobs(&self) -> JobServiceClient<Channel> {
        JobServiceClient::new(self.channel.clone())
    }

    pub fn models(&self) -> ModelServiceClient<Channel> {
        ModelServiceClient::new(self.channel.clone())
    }

    pub fn cluster(&self) -> ClusterServiceClient<Channel> {
        ClusterServiceClient::new(self.channel.clone())
    }

    /// The answer to a call. A failure of the connection names the server.
    pub fn answer<T>(&self, outcome: tonic::Result<Response<T>>) -> Result<T> {
        outcome.map(Response::into_inner).map_err(|status| self.failure(status))
    }

    pub fn failure(&self, cause: impl Into<Failure>) -> Failure {
        let failure = cause.into();
        match &*failure.reason {
            _ if failure.is_transport() => {
                // A server with TLS can't tell a client without it what is wrong.
                let may_lack_tls = !self.has_credentials && !self.was_reached.load(Ordering::Relaxed);
                let hint = if may_lack_tls { "; is it running, and does it need --credentials?" } else { "" };
                Failure::transport(format!("cannot reach the server at {}: {failure}{hint}", self.url))
            }
            "TOKEN_MISSING" | "TOKEN_WRONG" | "WRONG_ROLE" => failure.at("--credentials"),
            _ => failure,
        }
    }

    /// The dataset of these tables: one that is stored, URLs that the cluster reads, or files that are uploaded.
    pub async fn dataset(
        &self,
        tables: &[String],
        options: v1::ReadOptions,
        min_workers: u32,
        request_id: &str,
    ) -> Result<String> {
        if let [table] = tables
            && let Some(id) = table.strip_prefix("dataset:")
        {
            let has_been_read = Failure::invalid(
                "BAD_OPTION",
                format!("{table} has been read, so flags for files, such as --no-header or --delimiter, mean nothing"),
            );
            return if options == v1::ReadOptions::default() { Ok(id.to_owned()) } else { Err(has_been_read) };
        }
        match tables.iter().filter(|table| DataRoots::is_url(table)).count() {
            0 => {
                let tables = LocalTables::open(tables)?;
                self.persist(|| upload::upload(self, tables.inputs.clone(), options.clone())).await
            }
            urls if urls == tables.len() => {
                let request_id = if request_id.is_empty() { String::new() } else { format!("{request_id}/import") };
                let spec = v1::ImportSpec { urls: tables.to_vec(), read_options: Some(options), min_workers };
                Ok(self.run(&request_id, Kind::Import(spec)).await?.result.dataset_id)
            }
            _ => Err(Failure::invalid("BAD_OPTION", "with --server, the tables must be all files or all URLs")),
        }
    }

    /// An interrupt cancels the job, unless a request id lets the user come back to it.
    pub(super) async fn run(&self, request_id: &str, kind: Kind) -> Result<Finished> {
        // With a request id, sending the job again can't make a second one.
        let own_id = random_token()?;
        let request = create_request(if request_id.is_empty() { &own_id } else { request_id }, kind);
        let created = self.persist(|| async { self.answer(self.jobs().create(request.clone()).await) });
        let id = created.await?.job.unwrap_or_default().id;
        tokio::select! {
            ended = self.watch(&id) => finished(ended?),
            Ok(()) = tokio::signal::ctrl_c(), if request_id.is_empty() => {
                self.answer(self.jobs().cancel(v1::JobServiceCancelRequest { id }).await)?;
                Err(Failure::cancelled())
            }
        }
    }

    pub async fn watch(&self, id: &str) -> Result<v1::Job> {
        let request = v1::JobServiceWatchRequest { id: id.to_owned(), skip_moves: true };
        let watch = || async {
            let news = self.answer(self.jobs().watch(request.clone()).await)?;
            follow(news.map_err(|status| self.failure(status))).await
        };
        self.persist(watch).await
    }

    pub async fn aliases(&self) -> Result<Vec<v1::Alias>> {
        // The largest page holds as many as there can be.
        let request = v1::ModelServiceListAliasesRequest { page_size: u32::MAX, page_token: String::new() };
        Ok(self.persist(|| async { self.answer(self.models().list_aliases(request.clone()).await) }).await?.aliases)
    }

    pub async fn import_model(&self, model: &Model) -> Result<v1::Model> {
        let mut file = Vec::new();
        write_model(model, Format::Json, &mut file)?;
        let format = Format::Json.to_wire();
        let part = |bytes: &[u8]| v1::ModelServiceImportRequest {
            format,
            content: Some(Content::Data(bytes.to_vec().into())),
        };
        let parts: Vec<_> = file.chunks(PART_BYTES).map(part).collect();
        let import = || async { self.answer(self.models().import(stream::iter(parts.clone())).await) };
        Ok(self.persist(import).await?.model.unwrap_or_default())
    }

    pub async fn model(&self, id: &str) -> Result<Model> {
        self.persist(|| async { export_model(self.channel.clone(), id).await.map_err(|it| self.failure(it)) }).await
    }
}
