//! One worker, and the coordinator's ledger of its shards.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use arcwright_proto::v1;
use arcwright_rpc::worker::{ShardId, ShardSpec, Worker};
use arcwright_rpc::{Failure, Result, lock};
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;

/// Shards that no job uses stay for the next one, up to this many datasets' worth.
const MAX_IDLE_DATASETS: usize = 8;

pub(crate) struct Member {
    pub id: String,
    /// Empty for a worker in this process.
    pub url: String,
    pub worker: Arc<dyn Worker>,
    pub capacity: v1::WorkerCapacity,
    pub joined: Instant,
    pub(super) heartbeats: Notify,
    pub(super) lost: CancellationToken,
    /// Least recently leased first.
    shards: Mutex<Vec<Lease>>,
    /// Out of the ledger, but perhaps still on the worker.
    evicted: Mutex<Vec<ShardId>>,
    dropping: tokio::sync::Mutex<()>,
}

/// A shard on a worker. While a job holds one of these, the shard is not evicted.
pub(super) type Lease = Arc<HeldShard>;

pub(super) struct HeldShard {
    id: ShardId,
    bytes: u64,
    loaded: OnceCell<()>,
}

impl HeldShard {
    pub fn is_loaded(&self) -> bool {
        self.loaded.initialized()
    }

    /// The part of the id that all shards of a dataset under one schema share.
    fn encoding(&self) -> &str {
        self.id.0.rsplit_once('/').map_or("", |(encoding, _)| encoding)
    }
}

fn is_idle(shard: &Lease) -> bool {
    Arc::strong_count(shard) == 1
}

impl Member {
    pub(super) fn new(
        id: String,
        url: String,
        worker: Arc<dyn Worker>,
        capacity: v1::WorkerCapacity,
        shards: Vec<v1::HeldShard>,
    ) -> Self {
        let held = |v1::HeldShard { id, bytes }| Arc::new(HeldShard { id: ShardId(id), bytes, loaded: ().into() });
        Self {
            id,
            url,
            worker,
            capacity,
            joined: Instant::now(),
            heartbeats: Notify::new(),
            lost: CancellationToken::new(),
            shards: Mutex::new(shards.into_iter().map(held).collect()),
            evicted: Mutex::default(),
            dropping: tokio::sync::Mutex::new(()),
        }
    }

    pub fn is_remote(&self) -> bool {
        !self.url.is_empty()
    }

    pub fn threads(&self) -> usize {
        self.capacity.threads.max(1) as usize
    }

    pub fn description(&self) -> v1::Worker {
        let shards =
            lock(&self.shards).iter().map(|it| v1::HeldShard { id: it.id.0.clone(), bytes: it.bytes }).collect();
        v1::Worker { id: self.id.clone(), url: self.url.clone(), capacity: Some(self.capacity), shards }
    }

    /// Awaits a call to this worker, unless the worker is given up first.
    pub(super) async fn call<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        self.lost.run_until_cancelled(call).await.unwrap_or_else(|| Err(Failure::transport("the worker was given up")))
    }

    /// The memory that no job is using.
    pub(super) fn room(&self) -> u64 {
        let in_use = lock(&self.shards).iter().filter(|shard| !is_idle(shard)).map(|shard| shard.bytes).sum();
        self.capacity.shard_bytes.saturating_sub(in_use)
    }

    /// `None` if it lacks the shard, and otherwise whether a job is using it.
    pub(super) fn is_using(&self, id: &ShardId) -> Option<bool> {
        lock(&self.shards).iter().find(|shard| shard.id == *id).map(|shard| !is_idle(shard))
    }

    pub(super) fn lease(&self, spec: &ShardSpec) -> Lease {
        let mut shards = lock(&self.shards);
        let lease = match shards.iter().position(|shard| shard.id == spec.id) {
            Some(place) => shards.remove(place),
            None => Arc::new(HeldShard { id: spec.id.clone(), bytes: spec.bytes, loaded: OnceCell::new() }),
        };
        shards.push(lease.clone());
        lease
    }

    /// Evicts idle shards, oldest first, until the rest fit.
    pub(super) fn make_room(&self) {
        let mut shards = lock(&self.shards);
        while let Some(oldest) = shards.iter().position(is_idle) {
            let mut idle_datasets: Vec<&str> = shards.iter().filter(|it| is_idle(it)).map(|it| it.encoding()).collect();
            idle_datasets.dedup();
            let bytes: u64 = shards.iter().map(|shard| shard.bytes).sum();
            if bytes <= self.capacity.shard_bytes && idle_datasets.len() <= MAX_IDLE_DATASETS {
                break;
            }
            lock(&self.evicted).push(shards.remove(oldest).id.clone());
        }
    }

    pub(super) fn evict_dataset(&self, dataset_id: &str) {
        let mut shards = lock(&self.shards);
        let gone = shards.extract_if(.., |shard| shard.id.0.starts_with(dataset_id));
        lock(&self.evicted).extend(gone.map(|shard| shard.id.clone()));
    }

    pub(super) async fn drop_evicted(&self) -> Result<()> {
        let _one_at_a_time = self.dropping.lock().await;
        let evicted = lock(&self.evicted).clone();
        let count = evicted.len();
        if count > 0 {
            self.call(self.worker.drop_shards(evicted)).await?;
            lock(&self.evicted).drain(..count);
        }
        Ok(())
    }

    /// Loads a leased shard, unless that is done. If the job that is loading it ends, another takes over.
    pub(super) async fn load(&self, lease: &Lease, spec: ShardSpec) -> Result<()> {
        let load = async || {
            self.drop_evicted().await?;
            self.call(self.worker.load_shard(spec)).await
        };
        lease.loaded.get_or_try_init(load).await.copied()
    }
}
