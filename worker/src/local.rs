//! The worker itself.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use arcwright_inference::Judgement;
use arcwright_learning::Selection;
use arcwright_model::WeightedRows;
use arcwright_proto::v1;
use arcwright_rpc::worker::{Answers, ChunkFeed, JudgeRequest, MemoryPlan, ShardId, ShardSpec, Worker, read_pieces};
use arcwright_rpc::{DataRoots, Failure, Result, lock, pool};
use arcwright_stats::{CountRequest, FamilyQuery, Neighbourhood, PackedTable, Score, StatsCache, View};
use arcwright_table::{Piece, PieceOutput};
use bytesize::ByteSize;
use dashmap::DashMap;
use tonic::Code;

use crate::drawing::Drawings;
use crate::rows::{Loaded, Rows};
use crate::{judging, loading, merging};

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
    shards: DashMap<ShardId, (Arc<Held>, Reservation)>,
    reserved_bytes: Arc<AtomicU64>,
    cache: Arc<StatsCache>,
}

struct Held {
    loaded: Loaded,
    drawings: Drawings,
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

    /// Runs `work` on the pool, and notes what it cost. It returns its answers and the rows that it read.
    async fn answer<T: Send + 'static>(
        &self,
        shard: &ShardId,
        work: impl FnOnce(&Held, &StatsCache, &pool::Interest) -> Result<(Vec<T>, u64)> + Send + 'static,
    ) -> Result<Answers<T>> {
        let held =
            self.shards.get(shard).map(|held| held.0.clone()).ok_or_else(|| Failure::not_found("shard", &shard.0))?;
        let cache = self.cache.clone();
        let timed = pool::run(move |interest| {
            let started = Instant::now();
            let (answers, rows_scanned) = work(&held, &cache, interest)?;
            Ok(Answers {
                answers,
                effort: v1::Effort { rows_scanned, seconds: started.elapsed().as_secs_f64() },
                wire_bytes: 0,
            })
        });
        timed.await
    }

    async fn counting<T: Send + 'static>(
        &self,
        shard: &ShardId,
        selection: Selection,
        work: impl FnOnce(&Rows) -> Result<Vec<T>> + Send + 'static,
    ) -> Result<Answers<T>> {
        let answering = self.answer(shard, move |Held { loaded, drawings }, cache, interest| {
            let draw = |completion| drawings.get(loaded, &selection.view, completion, cache, interest);
            let drawn = selection.completion.as_ref().map(draw).transpose()?;
            let rows = Rows::new(loaded, &selection, drawn.as_deref(), cache, interest)?;
            Ok((work(&rows)?, rows.rows_scanned()))
        });
        answering.await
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
            let weight_fraction_bits = spec.weighting.map_or(0, |weighting| weighting.fraction_bits);
            let held = Held {
                loaded: Loaded { shard, schema: spec.schema, weight_fraction_bits },
                drawings: Drawings::default(),
            };
            self.shards.entry(spec.id).or_insert((Arc::new(held), reservation));
        }
        Ok(())
    }

    async fn drop_shards(&self, shards: Vec<ShardId>) -> Result<()> {
        for (_, (held, _)) in shards.iter().filter_map(|id| self.shards.remove(id)) {
            self.cache.forget(&held.loaded.shard);
            held.drawings.forget(&self.cache, |_, _| true);
        }
        Ok(())
    }

    async fn score_families(
        &self,
        shard: ShardId,
        selection: Selection,
        score: Score,
        queries: Vec<FamilyQuery>,
    ) -> Result<Answers<Neighbourhood>> {
        self.counting(&shard, selection, move |rows| rows.neighbourhoods(score, &queries)).await
    }

    async fn count(
        &self,
        shard: ShardId,
        selection: Selection,
        requests: Vec<CountRequest>,
    ) -> Result<Answers<PackedTable>> {
        self.counting(&shard, selection, move |rows| rows.tables(&requests)).await
    }

    async fn judge(
        &self,
        shard: ShardId,
        view: View,
        request: JudgeRequest,
        parts: Vec<u32>,
    ) -> Result<Answers<Judgement>> {
        self.answer(&shard, move |held, _, interest| {
            Ok((judging::judge(&held.loaded, &view, &request, &parts, interest)?, 0))
        })
        .await
    }

    async fn merge_rows(&self, shard: ShardId, view: View, variable_count: u32) -> Result<Answers<WeightedRows>> {
        self.answer(&shard, move |held, _, _| {
            Ok((vec![merging::distinct_rows(&held.loaded, &view, variable_count as usize)?], 0))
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
