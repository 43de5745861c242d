//! Keeps datasets, jobs and models, places shards on workers, and runs the searches against them.

mod cluster;
mod datasets;
mod import;
mod jobs;
mod models;
mod service;
mod store;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arcwright_rpc::DataRoots;
use arcwright_rpc::worker::ChunkFeed;

pub use cluster::Cluster;
pub use datasets::Datasets;
pub use jobs::Jobs;
pub use models::Models;
pub use service::{SERVICE_NAMES, routes};
pub use store::Store;

pub const DEFAULT_WORKER_WAIT: Duration = Duration::from_secs(600);

pub struct CoordinatorOptions {
    /// Without one, everything stays in memory.
    pub store: Option<Store>,
    pub data_roots: DataRoots,
    /// How long a job waits for the workers that it needs.
    pub worker_wait: Duration,
}

impl Default for CoordinatorOptions {
    fn default() -> Self {
        Self { store: None, data_roots: DataRoots::default(), worker_wait: DEFAULT_WORKER_WAIT }
    }
}

pub struct Coordinator {
    pub cluster: Arc<Cluster>,
    pub datasets: Arc<Datasets>,
    pub models: Models,
    pub jobs: Jobs,
    data_roots: DataRoots,
}

impl Coordinator {
    pub fn new(options: CoordinatorOptions) -> Arc<Self> {
        Arc::new(Self {
            cluster: Arc::new(Cluster::new(options.worker_wait)),
            datasets: Arc::new(Datasets::new(options.store.map(Arc::new))),
            models: Models::default(),
            jobs: Jobs::default(),
            data_roots: options.data_roots,
        })
    }

    /// For a worker in this process, which then shares the chunks instead of copying them.
    pub fn chunk_feed(&self) -> Arc<dyn ChunkFeed> {
        self.datasets.clone()
    }
}

const ID_DIGITS: usize = 20;

fn random_id() -> String {
    (0..ID_DIGITS).map(|_| fastrand::digit(16)).collect()
}

/// An id that the same content gets again.
fn content_id(hasher: &blake3::Hasher) -> String {
    hasher.finalize().to_hex()[..ID_DIGITS].to_owned()
}

fn now_seconds() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64)
}
