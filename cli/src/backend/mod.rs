//! Where a command's job runs: in this process, or on a server. The coordinator's code is the same in both.

mod compare;
mod outline;
mod reconnect;
mod remote;
mod upload;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use arcwright_coordinator::{Coordinator, CoordinatorOptions, RowCheck, uses_every_row};
use arcwright_model::{InstanceGraph, Model, Structure};
use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::convert::Wire;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::SchemaFile;
use arcwright_worker::{LocalWorker, WorkerOptions};
use futures_util::{Stream, StreamExt, TryStreamExt};

pub use compare::compare;
pub use outline::{InstanceOutline, Outline};
pub use remote::Remote;

use crate::files::{LocalTables, read_model_file, read_schema_file, read_structure_file};
use crate::flags::JobFlags;
use crate::progress::Progress;

pub struct Backend {
    place: Place,
    request_id: String,
}

enum Place {
    Here(Arc<Coordinator>),
    Server(Remote),
}

/// A job that succeeded.
pub struct Finished {
    pub id: String,
    pub result: v1::JobResult,
    pub progress: v1::Progress,
}

/// A job's data, and how long its tables took to become a dataset.
pub struct Loaded {
    pub data: v1::Data,
    pub seconds: f64,
}

/// A coordinator with a worker in its own process.
pub fn coordinator_with_worker(options: CoordinatorOptions, worker: WorkerOptions) -> Arc<Coordinator> {
    let coordinator = Coordinator::new(options);
    let worker = Arc::new(LocalWorker::new(worker, coordinator.chunk_feed()));
    coordinator.cluster.attach(worker.clone(), worker.capacity());
    coordinator
}

impl Backend {
    pub fn new(flags: &JobFlags) -> Result<Self> {
        let here =
            || Place::Here(coordinator_with_worker(CoordinatorOptions::default(), flags.memory.worker_options()));
        let place = flags.server.remote()?.map_or_else(here, Place::Server);
        Ok(Self { place, request_id: flags.request_id.clone().unwrap_or_default() })
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.place, Place::Server(_))
    }

    pub async fn load(&self, tables: &[String], flags: &JobFlags) -> Result<Loaded> {
        self.load_for(v1::Algorithm::Unspecified, tables, flags).await
    }

    /// Stops reading a table into this process as soon as it is too long for the algorithm.
    pub async fn load_for(&self, algorithm: v1::Algorithm, tables: &[String], flags: &JobFlags) -> Result<Loaded> {
        let data = flags.data.spec(self.pinned(flags.data.schema.as_deref()).await?);
        let is_held = algorithm == v1::Algorithm::MessagePassing && uses_every_row(&data);
        let admit: RowCheck = if is_held { |rows| Ok(InstanceGraph::check_size(rows, 1)?) } else { |_| Ok(()) };
        let (started, options) = (Instant::now(), flags.data.read.options());
        let dataset_id = match &self.place {
            Place::Here(coordinator) => {
                let tables = LocalTables::open(tables)?;
                coordinator.import_own_files(tables.inputs.clone(), Wire::from_wire(options)?, admit).await?.id
            }
            Place::Server(remote) => {
                remote.dataset(tables, options, flags.data.min_workers(), &self.request_id).await?
            }
        };
        Ok(Loaded { data: v1::Data { dataset_id, ..data }, seconds: started.elapsed().as_secs_f64() })
    }

    /// Reads a schema's file or a model's, or fetches `model:ID`.
    async fn pinned(&self, name: Option<&str>) -> Result<SchemaFile> {
        let Some(name) = name else { return Ok(SchemaFile::default()) };
        if stored_model(name).is_none()
            && let Some(file) = read_schema_file(Path::new(name))?
        {
            return Ok(file);
        }
        let remote = if let Place::Server(remote) = &self.place { Some(remote) } else { None };
        Ok(SchemaFile::of(open_model(name, remote).await?.schema()))
    }

    /// Makes a file, or `model:ID`, known where the job runs.
    pub async fn structure(&self, name: &str) -> Result<v1::Structure> {
        let stored = |model_id| v1::Structure { model_id, ..v1::Structure::default() };
        if let (Some(id), Place::Server(_)) = (stored_model(name), &self.place) {
            return Ok(stored(id.to_owned()));
        }
        if outline::names_arcs(name) {
            let graph = open_structure(name, None).await?;
            let arc = |(parent, child): (&str, &str)| v1::Arc { parent: parent.to_owned(), child: child.to_owned() };
            let (arcs, variables) = (graph.arcs().into_iter().map(arc), graph.names().into_iter().map(str::to_owned));
            return Ok(v1::Structure { model_id: String::new(), arcs: arcs.collect(), variables: variables.collect() });
        }
        let network = open_model(name, None).await?.into_network().map_err(|error| Failure::from(error).at(name))?;
        Ok(stored(self.add(Model::Network(network)).await?))
    }

    /// The id of a file's model, or of `model:ID`, where the job runs.
    pub async fn model_id(&self, name: &str) -> Result<String> {
        match stored_model(name).filter(|_| self.is_remote()) {
            Some(id) => Ok(id.to_owned()),
            None => self.add(open_model(name, None).await?).await,
        }
    }

    async fn add(&self, model: Model) -> Result<String> {
        Ok(match &self.place {
            Place::Here(coordinator) => coordinator.models.add(model).await?.id,
            Place::Server(remote) => remote.import_model(&model).await?.id,
        })
    }

    pub async fn run(&self, kind: Kind) -> Result<Finished> {
        self.run_step("", kind).await
    }

    /// One of a command's several jobs, which `step` tells apart under a request id.
    pub async fn run_step(&self, step: &str, kind: Kind) -> Result<Finished> {
        let request_id = if self.request_id.is_empty() { String::new() } else { format!("{}{step}", self.request_id) };
        match &self.place {
            Place::Here(coordinator) => {
                let job = coordinator.create_job(create_request(&request_id, kind)).await?;
                finished(follow(coordinator.jobs.watch(&job.id, true).await?.map(Ok)).await?)
            }
            Place::Server(remote) => remote.run(&request_id, kind).await,
        }
    }

    pub async fn model(&self, model_id: &str) -> Result<Model> {
        match &self.place {
            Place::Here(coordinator) => Ok(coordinator.models.get(model_id).await?.1),
            Place::Server(remote) => remote.model(model_id).await,
        }
    }
}

pub fn stored_model(name: &str) -> Option<&str> {
    name.strip_prefix("model:")
}

/// Reads a file, or fetches `model:ID`.
pub async fn open_structure(name: &str, remote: Option<&Remote>) -> Result<Structure> {
    if stored_model(name).is_none() {
        return read_structure_file(Path::new(name));
    }
    let network = open_model(name, remote).await?.into_network();
    network.map(Structure::Network).map_err(|error| Failure::from(error).at(name))
}

pub async fn open_model(name: &str, remote: Option<&Remote>) -> Result<Model> {
    match (stored_model(name), remote) {
        (Some(id), Some(remote)) => remote.model(id).await,
        (Some(_), None) => Err(Failure::invalid("BAD_OPTION", format!("{name} needs --server"))),
        (None, _) => read_model_file(Path::new(name)),
    }
}

fn create_request(request_id: &str, kind: Kind) -> v1::JobServiceCreateRequest {
    v1::JobServiceCreateRequest { request_id: request_id.to_owned(), spec: Some(v1::JobSpec { kind: Some(kind) }) }
}

/// Shows a job's progress until it ends.
async fn follow(mut news: impl Stream<Item = Result<v1::JobServiceWatchResponse>> + Unpin) -> Result<v1::Job> {
    let (mut progress, mut job) = (Progress::new(), v1::Job::default());
    loop {
        // A job that waits sends no news, and its wait should show all the same.
        match tokio::time::timeout(std::time::Duration::from_millis(500), news.try_next()).await {
            Ok(next) => job = next?.ok_or_else(|| Failure::transport("the job's news broke off"))?.job.unwrap_or(job),
            Err(_silence) => {}
        }
        if job.result.is_some() || job.error.is_some() {
            return Ok(job);
        }
        progress.show(&job);
    }
}

pub fn finished(job: v1::Job) -> Result<Finished> {
    match job.error {
        Some(error) => Err(error.into()),
        None => Ok(Finished {
            id: job.id,
            result: job.result.unwrap_or_default(),
            progress: job.progress.unwrap_or_default(),
        }),
    }
}
