//! `arcwright jobs`, `datasets`, `models` and `workers`

use arcwright_proto::v1::*;
use arcwright_rpc::{Failure, Result};
use clap::{Args, Subcommand};
use prost_reflect::{DescriptorPool, DynamicMessage, SerializeOptions};
use serde_json::Value;

use super::aliases::{Promote, Rollback};
use super::servers::DEFAULT_ADDRESS;
use crate::backend::{Remote, finished, open_model};
use crate::flags::{ConnectionFlags, ReadFlags};
use crate::output;

#[derive(Args)]
pub struct Admin<A: Subcommand> {
    #[command(subcommand)]
    action: A,
    /// The server
    #[arg(long, global = true, env = "ARCWRIGHT_SERVER", value_name = "URL", default_value = DEFAULT_ADDRESS)]
    server: String,
    #[command(flatten)]
    connection: ConnectionFlags,
    /// Prints one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
pub enum JobAction {
    /// Lists the jobs
    List,
    /// Describes a job
    Get { id: String },
    /// Follows a job until it ends
    Watch { id: String },
    /// Stops a job
    Cancel { id: String },
    /// Forgets a job that has ended
    Delete { id: String },
}

#[derive(Subcommand)]
pub enum DatasetAction {
    /// Lists the datasets
    List,
    /// Describes a dataset
    Get { id: String },
    /// Uploads files, or imports URLs, for later jobs to use as dataset:ID
    Add {
        #[arg(required = true, value_name = "TABLE")]
        tables: Vec<String>,
        #[command(flatten)]
        read: ReadFlags,
    },
    /// Deletes a dataset
    Delete { id: String },
}

#[derive(Subcommand)]
pub enum ModelAction {
    /// Lists the models
    List,
    /// Describes a model
    Get { id: String },
    /// Stores a model's file, for use as model:ID
    Add { file: String },
    /// Deletes a model
    Delete { id: String },
    /// Makes an alias name a model, for use as model:ALIAS
    Promote(Promote),
    /// Moves an alias back to the model that it named before
    Rollback(Rollback),
    /// Lists the aliases
    Aliases,
    /// Removes an alias, and keeps its model
    Unalias { alias: String },
}

#[derive(Subcommand)]
pub enum WorkerAction {
    /// Lists the live workers
    List,
    /// Describes a worker
    Get { id: String },
}

/// Collects the `$field` of every page of a list.
macro_rules! all_pages {
    ($remote:ident . $client:ident . $call:ident, $request:ident, $field:ident) => {{
        let (mut items, mut page_token) = (Vec::new(), String::new());
        loop {
            let page = $remote.answer($remote.$client().$call($request { page_size: 1000, page_token }).await)?;
            items.extend(page.$field);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                break items;
            }
        }
    }};
}

impl Admin<JobAction> {
    pub async fn run(self) -> Result<()> {
        let (remote, printer) = self.connect()?;
        let job = match self.action {
            JobAction::List => {
                let jobs = all_pages!(remote.jobs.list, JobServiceListRequest, jobs);
                return printer.list("jobs", &jobs, &["/id", "/kind", "/state", "/progress/phase", "/progress/steps"]);
            }
            JobAction::Get { id } => remote.answer(remote.jobs().get(JobServiceGetRequest { id }).await)?.job,
            JobAction::Cancel { id } => remote.answer(remote.jobs().cancel(JobServiceCancelRequest { id }).await)?.job,
            JobAction::Watch { id } => {
                let job = remote.watch(&id).await?;
                return printer.one(&job).and(finished(job).map(drop));
            }
            JobAction::Delete { id } => {
                return printer.done(remote.answer(remote.jobs().delete(JobServiceDeleteRequest { id }).await));
            }
        };
        printer.one(&job.unwrap_or_default())
    }
}

impl Admin<DatasetAction> {
    pub async fn run(self) -> Result<()> {
        let (remote, printer) = self.connect()?;
        let id = match self.action {
            DatasetAction::List => {
                let datasets = all_pages!(remote.datasets.list, DatasetServiceListRequest, datasets);
                return printer.list("datasets", &datasets, &["/id", "/rows", "/name"]);
            }
            DatasetAction::Get { id } => bare(id, "dataset:"),
            DatasetAction::Add { tables, read } => remote.dataset(&tables, read.options(), 0, "").await?,
            DatasetAction::Delete { id } => {
                let request = DatasetServiceDeleteRequest { id: bare(id, "dataset:") };
                return printer.done(remote.answer(remote.datasets().delete(request).await));
            }
        };
        printer.one(
            &remote.answer(remote.datasets().get(DatasetServiceGetRequest { id }).await)?.dataset.unwrap_or_default(),
        )
    }
}

impl Admin<ModelAction> {
    pub async fn run(self) -> Result<()> {
        let (remote, printer) = self.connect()?;
        match self.action {
            ModelAction::List => {
                let models = all_pages!(remote.models.list, ModelServiceListRequest, models);
                printer.list("models", &models, &["/id", "/variable_count", "/arc_count"])
            }
            ModelAction::Get { id } => {
                let request = ModelServiceGetRequest { id: bare(id, "model:"), page_token: String::new() };
                printer.one(&remote.answer(remote.models().get(request).await)?.model.unwrap_or_default())
            }
            ModelAction::Add { file } => printer.one(&remote.import_model(&open_model(&file, None).await?).await?),
            ModelAction::Promote(promote) => printer.one(&promote.run(&remote).await?),
            ModelAction::Rollback(rollback) => printer.one(&rollback.run(&remote).await?),
            ModelAction::Aliases => printer.list(
                "aliases",
                &remote.aliases().await?,
                &["/name", "/model_id", "/previous_model_id", "/damage"],
            ),
            ModelAction::Unalias { alias } => {
                let request = ModelServiceDeleteAliasRequest { name: bare(alias, "model:") };
                printer.done(remote.answer(remote.models().delete_alias(request).await))
            }
            ModelAction::Delete { id } => printer.done(
                remote.answer(remote.models().delete(ModelServiceDeleteRequest { id: bare(id, "model:") }).await),
            ),
        }
    }
}

impl Admin<WorkerAction> {
    pub async fn run(self) -> Result<()> {
        let (remote, printer) = self.connect()?;
        let workers = all_pages!(remote.cluster.list_workers, ClusterServiceListWorkersRequest, workers);
        match self.action {
            WorkerAction::List => {
                printer.list("workers", &workers, &["/id", "/url", "/capacity/threads", "/capacity/memory_limit_bytes"])
            }
            WorkerAction::Get { id } => printer
                .one(workers.iter().find(|worker| worker.id == id).ok_or_else(|| Failure::not_found("worker", &id))?),
        }
    }
}

impl<A: Subcommand> Admin<A> {
    fn connect(&self) -> Result<(Remote, Printer)> {
        let descriptors = DescriptorPool::decode(arcwright_proto::DESCRIPTORS).map_err(Failure::internal)?;
        Ok((Remote::connect(&self.server, &self.connection)?, Printer { descriptors, as_json: self.json }))
    }
}

fn bare(id: String, prefix: &str) -> String {
    id.strip_prefix(prefix).unwrap_or(&id).to_owned()
}

/// Prints messages with the contract's own field names.
struct Printer {
    descriptors: DescriptorPool,
    as_json: bool,
}

impl Printer {
    fn value<M: prost::Name>(&self, message: &M) -> Result<Value> {
        let descriptor =
            self.descriptors.get_message_by_name(&M::full_name()).ok_or_else(|| Failure::internal(M::NAME))?;
        let message = DynamicMessage::decode(descriptor, &*message.encode_to_vec()).map_err(Failure::internal)?;
        let options = SerializeOptions::new()
            .use_proto_field_name(true)
            .stringify_64_bit_integers(false)
            .skip_default_fields(false);
        message.serialize_with_options(serde_json::value::Serializer, &options).map_err(Failure::internal)
    }

    fn one(&self, message: &impl prost::Name) -> Result<()> {
        let value = self.value(message)?;
        if self.as_json { output::print_json(&value) } else { output::print(&format!("{value:#}")) }
    }

    fn done<T>(&self, outcome: Result<T>) -> Result<()> {
        outcome.and_then(|_| if self.as_json { output::print("{}") } else { Ok(()) })
    }

    /// `columns` are JSON pointers.
    fn list(&self, key: &str, messages: &[impl prost::Name], columns: &[&str]) -> Result<()> {
        let values: Vec<Value> = messages.iter().map(|message| self.value(message)).collect::<Result<_>>()?;
        if self.as_json {
            return output::print_json(&Value::from_iter([(key, values)]));
        }
        let heading = |column: &&str| column.rsplit('/').next().unwrap_or_default().to_uppercase();
        let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row =
            |value: &Value| columns.iter().map(|column| value.pointer(column).map(cell).unwrap_or_default()).collect();
        let rows: Vec<Vec<String>> =
            [columns.iter().map(heading).collect()].into_iter().chain(values.iter().map(row)).collect();
        output::print(&output::aligned(&rows))
    }
}
