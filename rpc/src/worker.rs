//! What a coordinator asks of a worker, in this process or on another host.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arcwright_inference::Judgement;
use arcwright_learning::Selection;
use arcwright_model::{Model, WeightedRows};
use arcwright_proto::v1;
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::{CountRequest, FamilyQuery, Neighbourhood, PackedTable, Score, View};
use arcwright_table::{Chunk, Piece, PieceOutput, Reading, Weighting};
use futures_util::stream::BoxStream;
use rayon::prelude::*;

use crate::{Result, pool};

/// Follows from the dataset, the schema and the rows, so equal ids mean equal shards on any worker.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ShardId(pub String);

impl fmt::Display for ShardId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Debug, Clone)]
pub struct ShardSpec {
    pub id: ShardId,
    pub dataset_id: String,
    pub columns: Arc<[String]>,
    pub dataset_rows: u64,
    pub rows: Range<u64>,
    pub schema: Arc<Schema>,
    pub reading: Reading,
    pub weighting: Option<Weighting>,
    /// The memory that it will take.
    pub bytes: u64,
}

#[derive(Debug, Clone)]
pub struct JudgeRequest {
    /// Its variables are matched by name.
    pub model: Model,
    pub target: Option<VariableId>,
    /// Copies of a shard share its rows in so many parts.
    pub part_count: u32,
}

/// One answer for each question, and what they cost.
#[derive(Debug, Clone)]
pub struct Answers<T> {
    pub answers: Vec<T>,
    pub effort: v1::Effort,
    /// Zero within a process.
    pub wire_bytes: u64,
}

/// Every call can be repeated safely, and dropping its future stops the work.
#[tonic::async_trait]
pub trait Worker: Send + Sync {
    async fn encode_files(&self, pieces: Vec<Piece>) -> Result<Vec<PieceOutput>>;

    async fn load_shard(&self, spec: ShardSpec) -> Result<()>;

    async fn drop_shards(&self, shards: Vec<ShardId>) -> Result<()>;

    /// Only for a shard that is the whole dataset: counts add across shards, scores do not.
    async fn score_families(
        &self,
        shard: ShardId,
        selection: Selection,
        score: Score,
        queries: Vec<FamilyQuery>,
    ) -> Result<Answers<Neighbourhood>>;

    async fn count(
        &self,
        shard: ShardId,
        selection: Selection,
        requests: Vec<CountRequest>,
    ) -> Result<Answers<PackedTable>>;

    async fn judge(
        &self,
        shard: ShardId,
        view: View,
        request: JudgeRequest,
        parts: Vec<u32>,
    ) -> Result<Answers<Judgement>>;

    /// One answer: the cells of the shard's first `variable_count` variables, with equal rows merged.
    async fn merge_rows(&self, shard: ShardId, view: View, variable_count: u32) -> Result<Answers<WeightedRows>>;
}

/// A chunk, and the number of its first row in the dataset.
pub type PlacedChunk = (u64, Arc<Chunk>);

/// Where a worker gets its rows.
#[tonic::async_trait]
pub trait ChunkFeed: Send + Sync {
    /// The chunks that hold any of these rows, in order.
    async fn chunks(&self, dataset_id: &str, rows: Range<u64>) -> Result<BoxStream<'static, Result<PlacedChunk>>>;
}

/// Reads pieces on this process's threads.
pub async fn read_pieces(pieces: Vec<Piece>) -> Result<Vec<PieceOutput>> {
    let read = |piece: &Piece, interest: &pool::Interest| interest.check().and_then(|()| Ok(piece.read()?));
    pool::run(move |interest| pieces.par_iter().with_max_len(1).map(|piece| read(piece, interest)).collect()).await
}

/// How a worker divides its memory limit.
#[derive(Debug, Clone, Copy)]
pub struct MemoryPlan {
    pub shard_bytes: u64,
    pub cache_bytes: u64,
}

impl MemoryPlan {
    pub fn new(limit: u64, threads: u32) -> Self {
        const PROGRAM: u64 = 32 << 20;
        const WORKING_ROOM_FOR_EACH_THREAD: u64 = 96 << 20;
        let spare = limit.saturating_sub(PROGRAM);
        let usable = spare - (spare / 2).min(u64::from(threads) * WORKING_ROOM_FOR_EACH_THREAD);
        Self { shard_bytes: usable / 4 * 3, cache_bytes: usable / 4 }
    }

    /// A limit, at most a twentieth above the least, that leaves this much for shards.
    pub fn limit_for(shard_bytes: u64, threads: u32) -> u64 {
        let mut limits = std::iter::successors(Some(32u64 << 20), |limit| limit.checked_add(limit / 20));
        limits.find(|&limit| Self::new(limit, threads).shard_bytes >= shard_bytes).unwrap_or(u64::MAX)
    }
}
