//! The datasets: immutable chunks, in memory or in the store.

use std::ops::Range;
use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::worker::{ChunkFeed, PlacedChunk};
use arcwright_rpc::{Failure, Result};
use arcwright_table::{Chunk, Profile};
use bytes::Bytes;
use dashmap::DashMap;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};

use crate::Store;

/// How many chunks are read from the store ahead of their use.
const READ_AHEAD: usize = 3;

pub(crate) enum Chunks {
    InMemory(Vec<Arc<Chunk>>),
    Stored { store: Arc<Store>, prefix: String },
}

pub(crate) struct Dataset {
    pub id: String,
    pub name: String,
    pub create_time_seconds: i64,
    pub profile: Profile,
    /// The first row of each chunk, and then the number of rows.
    pub chunk_starts: Vec<u64>,
    pub chunks: Chunks,
}

pub(crate) fn chunk_key(prefix: &str, index: usize) -> String {
    format!("{prefix}/{index}")
}

impl Dataset {
    pub fn rows(&self) -> u64 {
        self.profile.rows()
    }

    pub fn chunk_count(&self) -> usize {
        self.chunk_starts.len() - 1
    }

    pub async fn chunk(&self, index: usize) -> Result<Arc<Chunk>> {
        match &self.chunks {
            Chunks::InMemory(chunks) => Ok(chunks[index].clone()),
            Chunks::Stored { .. } => Ok(Arc::new(Chunk::from_bytes(&self.chunk_bytes(index).await?)?)),
        }
    }

    pub async fn chunk_bytes(&self, index: usize) -> Result<Bytes> {
        match &self.chunks {
            Chunks::InMemory(chunks) => Ok(chunks[index].to_bytes().into()),
            Chunks::Stored { store, prefix } => store.get(&chunk_key(prefix, index)).await,
        }
    }

    /// Gives `read` the index of each chunk that holds any of the rows. Each result comes with the chunk's first row.
    pub fn read_rows<T, F: Future<Output = Result<T>>, R: Fn(Arc<Self>, usize) -> F>(
        self: Arc<Self>,
        rows: Range<u64>,
        read: R,
    ) -> impl Stream<Item = Result<(u64, T)>> {
        let first = self.chunk_starts[1..].partition_point(|&end| end <= rows.start);
        let end = self.chunk_starts[..self.chunk_count()].partition_point(|&start| start < rows.end);
        let reads = stream::iter(first..end).map(move |index| {
            let (first_row, reading) = (self.chunk_starts[index], read(self.clone(), index));
            async move { Ok((first_row, reading.await?)) }
        });
        reads.buffered(READ_AHEAD)
    }

    pub fn summary(&self) -> v1::Dataset {
        let (id, name, create_time_seconds) = (self.id.clone(), self.name.clone(), self.create_time_seconds);
        v1::Dataset { id, name, rows: self.rows(), columns: Vec::new(), create_time_seconds }
    }

    pub fn description(&self) -> v1::Dataset {
        v1::Dataset { columns: self.profile.columns().to_vec(), ..self.summary() }
    }

    async fn free(&self) -> Result<()> {
        match &self.chunks {
            Chunks::InMemory(_) => Ok(()),
            Chunks::Stored { store, prefix } => store.delete_all(prefix).await,
        }
    }
}

pub struct Datasets {
    pub(crate) store: Option<Arc<Store>>,
    by_id: DashMap<String, Arc<Dataset>>,
}

impl Datasets {
    pub(crate) fn new(store: Option<Arc<Store>>) -> Self {
        Self { store, by_id: DashMap::new() }
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Dataset>> {
        self.by_id.get(id).map(|dataset| dataset.clone()).ok_or_else(|| Failure::not_found("dataset", id))
    }

    pub(crate) fn summaries(&self) -> Vec<v1::Dataset> {
        self.by_id.iter().map(|dataset| dataset.summary()).collect()
    }

    /// If the same content arrived meanwhile, that dataset stays.
    pub(crate) async fn add(&self, dataset: Dataset) -> Result<Arc<Dataset>> {
        let dataset = Arc::new(dataset);
        let kept = self.by_id.entry(dataset.id.clone()).or_insert(dataset.clone()).clone();
        if !Arc::ptr_eq(&kept, &dataset) {
            dataset.free().await?;
        }
        Ok(kept)
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        let (_, dataset) = self.by_id.remove(id).ok_or_else(|| Failure::not_found("dataset", id))?;
        dataset.free().await
    }
}

#[tonic::async_trait]
impl ChunkFeed for Datasets {
    async fn chunks(&self, dataset_id: &str, rows: Range<u64>) -> Result<BoxStream<'static, Result<PlacedChunk>>> {
        Ok(self.get(dataset_id)?.read_rows(rows, |dataset, index| async move { dataset.chunk(index).await }).boxed())
    }
}
