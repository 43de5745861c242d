//! Keeps datasets, jobs and models, places shards on workers, and runs the searches against them.

mod aliases;
mod cluster;
mod datasets;
mod import;
mod jobs;
mod models;
mod s3_place;
mod service;
mod sources;
mod store;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arcwright_rpc::access::Caller;
use arcwright_rpc::worker::ChunkFeed;
use arcwright_rpc::{Failure, Result};
use tokio::sync::{RwLock, Semaphore};
use tokio_util::sync::CancellationToken;
use tonic::Code;

pub use cluster::Cluster;
pub use datasets::Datasets;
pub use import::RowCheck;
pub use jobs::Jobs;
pub use jobs::uses_every_row;
pub use models::Models;
pub use s3_place::S3Place;
pub use service::{SERVICE_NAMES, routes};
pub use sources::Sources;
pub use store::Store;

/// The reason with which a coordinator that is about to stop turns work away. Its successor will take it.
pub const STOPPING: &str = "STOPPING";

const MAX_UPLOADS: usize = 64;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub running_jobs: usize,
    pub queued_jobs: usize,
    pub upload_bytes: u64,
    /// How long a job waits for the workers that it needs.
    pub worker_wait: Duration,
}

impl Limits {
    pub const DEFAULT: Self =
        Self { running_jobs: 16, queued_jobs: 256, upload_bytes: 16 << 30, worker_wait: Duration::from_secs(600) };
}

pub struct CoordinatorOptions {
    /// Without one, everything stays in memory.
    pub store: Option<Store>,
    pub sources: Sources,
    pub limits: Limits,
    /// How it calls the workers that register.
    pub worker_caller: Caller,
}

impl Default for CoordinatorOptions {
    fn default() -> Self {
        Self { store: None, sources: Sources::default(), limits: Limits::DEFAULT, worker_caller: Caller::default() }
    }
}

pub struct Coordinator {
    pub cluster: Arc<Cluster>,
    pub datasets: Arc<Datasets>,
    pub models: Models,
    pub jobs: Jobs,
    store: Option<Arc<Store>>,
    sources: Sources,
    limits: Limits,
    worker_caller: Caller,
    uploads: Arc<Semaphore>,
    /// Read while a job or an alias comes to name a dataset or a model, and written while one is deleted.
    references: RwLock<()>,
    /// Cancelled when the drain is over, which ends the streams that would never end by themselves.
    closing: CancellationToken,
}

impl Coordinator {
    pub fn new(CoordinatorOptions { store, sources, limits, worker_caller }: CoordinatorOptions) -> Arc<Self> {
        let store = store.map(Arc::new);
        Arc::new(Self {
            cluster: Arc::new(Cluster::new(limits.worker_wait)),
            datasets: Arc::new(Datasets::new(store.clone())),
            models: Models::new(store.clone()),
            jobs: Jobs::new(store.clone(), limits),
            store,
            sources,
            limits,
            worker_caller,
            uploads: Arc::new(Semaphore::new(MAX_UPLOADS)),
            references: RwLock::new(()),
            closing: CancellationToken::new(),
        })
    }

    /// Reads what the store holds, and starts its unfinished jobs again.
    pub async fn recover(self: &Arc<Self>) -> Result<()> {
        tokio::try_join!(self.datasets.recover(), self.models.recover())?;
        self.recover_jobs().await
    }

    /// Takes no more work, and gives the running jobs this long to end. The others wait in the store.
    pub async fn drain(&self, time: Duration) {
        self.uploads.close();
        tokio::time::timeout(time, self.jobs.drain()).await.ok();
        self.closing.cancel();
    }

    /// Awaits `serving` and then gives the store up. Fails at once if another coordinator takes the store over.
    pub async fn hold_store_during(&self, serving: impl Future<Output = Result<()>>) -> Result<()> {
        let Some(store) = &self.store else { return serving.await };
        let outcome = tokio::select! {
            outcome = serving => outcome,
            failure = store.lost() => Err(failure),
        };
        store.release().await;
        outcome
    }

    /// For a worker in this process, which then shares the chunks instead of copying them.
    pub fn chunk_feed(&self) -> Arc<dyn ChunkFeed> {
        self.datasets.clone()
    }

    /// A folder for files on their way in, which goes when it is dropped.
    fn spool_folder(&self) -> Result<tempfile::TempDir> {
        let spool = self.store.as_ref().map_or_else(std::env::temp_dir, |store| store.spool.clone());
        tempfile::tempdir_in(spool).map_err(spool_failure)
    }
}

fn spool_failure(error: std::io::Error) -> Failure {
    store::failure("the coordinator's spool folder", &error)
}

fn stopping() -> Failure {
    Failure::new(Code::Unavailable, STOPPING, "the coordinator is stopping")
}

const ID_DIGITS: usize = 20;

fn random_id() -> String {
    (0..ID_DIGITS).map(|_| fastrand::digit(16)).collect()
}

/// An id that the same content gets again.
fn content_id(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..ID_DIGITS].to_owned()
}

fn is_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn now_seconds() -> i64 {
    now().as_secs() as i64
}
