//! The worker itself.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use arcwright_proto::v1;
use arcwright_rpc::worker::{Answers, ChunkFeed, MemoryPlan, ShardId, ShardSpec, Worker, read_pieces};
use arcwright_rpc::{DataRoots, Failure, Result, lock, pool};
use arcwright_stats::{
    CountRequest, CountTable, Counter, FamilyQuery, Neighbourhood, Score, Scorer, Shard, StatsCache, View,
};
use arcwright_table::{Piece, PieceOutput};
use bytesize::ByteSize;
use dashmap::DashMap;
use rayon::prelude::*;
use tonic::Code;

use crate::loading;

const DEFAULT_CACHE_BYTES: u64 = 512 << 20;

#[derive(Debug, Clone, Copy, Default)]
pub struct WorkerOptions {
    /// By default the memory of the machine, or of its container.
    pub memory_limit: Option<u64>,
    pub cache_bytes: Option<u64>,
}

pub struct LocalWorker {
    capacity: v1::WorkerCapacity,
    feed: Arc<dyn ChunkFeed>,
    data_roots: Mutex<DataRoots>,
    shards: DashMap<ShardId, (Arc<Shard>, Reservation)>,
    reserved_bytes: Arc<AtomicU64>,
    cache: Arc<StatsCache>,
}

/// A shard's part of the memory limit, from before it loads until it is dropped.
struct Reservation {
    bytes: u64,
    total: Arc<AtomicU64>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

impl LocalWorker {
    /// It counts on rayon's global pool.
    pub fn new(options: WorkerOptions, feed: Arc<dyn ChunkFeed>) -> Self {
        let threads = rayon::current_num_threads() as u32;
        let memory_limit_bytes = options.memory_limit.unwrap_or_else(machine_memory);
        let plan = MemoryPlan::new(memory_limit_bytes, threads);
        Self {
            capacity: v1::WorkerCapacity { threads, memory_limit_bytes, shard_bytes: plan.shard_bytes },
            feed,
            data_roots: Mutex::default(),
            shards: DashMap::new(),
            reserved_bytes: Arc::default(),
            cache: Arc::new(StatsCache::new(options.cache_bytes.unwrap_or(DEFAULT_CACHE_BYTES).min(plan.cache_bytes))),
        }
    }

    pub fn capacity(&self) -> v1::WorkerCapacity {
        self.capacity
    }

    pub fn set_data_roots(&self, roots: DataRoots) {
        *lock(&self.data_roots) = roots;
    }

    pub(crate) fn held_shards(&self) -> Vec<v1::HeldShard> {
        self.shards.iter().map(|held| v1::HeldShard { id: held.key().0.clone(), bytes: held.1.bytes }).collect()
    }

    fn reserve(&self, bytes: u64) -> Result<Reservation> {
        let room = self.capacity.shard_bytes;
        let add = |reserved: u64| reserved.checked_add(bytes).filter(|&total| total <= room);
        match self.reserved_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(Reservation { bytes, total: self.reserved_bytes.clone() }),
            Err(reserved) => {
                let message =
                    format!("a shard needs {}, and the worker has {} free", ByteSize(bytes), ByteSize(room - reserved));
                Err(Failure::new(Code::ResourceExhausted, "WORKER_FULL", message))
            }
        }
    }

    fn shard(&self, id: &ShardId) -> Result<Arc<Shard>> {
        self.shards.get(id).map(|held| held.0.clone()).ok_or_else(|| Failure::not_found("shard", &id.0))
    }

    /// Runs `work` on the pool with a counter for the view, and notes what it cost.
    async fn counting<T: Send + 'static>(
        &self,
        shard: &ShardId,
        view: View,
        work: impl FnOnce(&Shard, &Counter, &pool::Interest) -> Result<Vec<T>> + Send + 'static,
    ) -> Result<Answers<T>> {
        let (shard, cache) = (self.shard(shard)?, self.cache.clone());
        pool::run(move |interest| {
            let started = Instant::now();
            let counter = Counter::new(&shard, &view, &cache)?;
            let answers = work(&shard, &counter, interest)?;
            let effort = v1::Effort { rows_scanned: counter.rows_scanned(), seconds: started.elapsed().as_secs_f64() };
            Ok(Answers { answers, effort, wire_bytes: 0 })
        })
        .await
    }
}

#[tonic::async_trait]
impl Worker for LocalWorker {
    async fn encode_files(&self, pieces: Vec<Piece>) -> Result<Vec<PieceOutput>> {
        let roots = lock(&self.data_roots).clone();
        pieces.iter().try_for_each(|piece| roots.confine(piece.path()).map(drop))?;
        read_pieces(pieces).await
    }

    async fn load_shard(&self, spec: ShardSpec) -> Result<()> {
        if !self.shards.contains_key(&spec.id) {
            let reservation = self.reserve(spec.bytes)?;
            let shard = loading::load(&spec, &*self.feed).await?;
            tracing::debug!(shard = %spec.id, rows = shard.rows(), "loaded a shard");
            self.shards.entry(spec.id).or_insert((Arc::new(shard), reservation));
        }
        Ok(())
    }

    async fn drop_shards(&self, shards: Vec<ShardId>) -> Result<()> {
        for (_, (shard, _)) in shards.iter().filter_map(|id| self.shards.remove(id)) {
            self.cache.forget(&shard);
        }
        Ok(())
    }

    async fn score_families(
        &self,
        shard: ShardId,
        view: View,
        score: Score,
        queries: Vec<FamilyQuery>,
    ) -> Result<Answers<Neighbourhood>> {
        self.counting(&shard, view, move |shard, counter, interest| {
            let rows = counter.count(&CountRequest::totals(Vec::new()))?.rows();
            let scorer = Scorer::new(shard.layout(), score, rows)?;
            let count = |_, request: &CountRequest| interest.check().and_then(|()| Ok(counter.count(request)?));
            queries.par_iter().with_max_len(1).map(|query| scorer.neighbourhood(query, count)).collect()
        })
        .await
    }

    async fn count(&self, shard: ShardId, view: View, requests: Vec<CountRequest>) -> Result<Answers<CountTable<u32>>> {
        self.counting(&shard, view, move |shard, counter, interest| {
            let count =
                |request| interest.check().and_then(|()| Ok(counter.count(request)?.narrowed(shard.layout(), request)));
            requests.par_iter().with_max_len(1).map(count).collect()
        })
        .await
    }
}

/// No limit, where the system does not tell.
fn machine_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}
