//! The datasets: immutable chunks, in memory or in the store.

use std::ops::Range;
use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::worker::{ChunkFeed, PlacedChunk};
use arcwright_table::{Chunk, Profile};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use prost::Message;

use crate::store::{Catalog, Draft, Folder, Kept, RecordCache, decode};
use crate::{Coordinator, Store, now_seconds};

/// How many chunks are read from the store ahead of their use.
const READ_AHEAD: usize = 3;
const INDEX_RECORD: &str = "index";

pub(crate) struct Dataset {
    pub id: String,
    pub profile: Profile,
    /// The first row of each chunk, and then the number of rows.
    pub chunk_starts: Vec<u64>,
    pub chunks: Kept<Vec<Arc<Chunk>>>,
}

#[derive(Message)]
struct Index {
    #[prost(uint64, repeated, tag = "1")]
    chunk_starts: Vec<u64>,
    #[prost(bytes = "bytes", tag = "2")]
    profile: Bytes,
}

pub(crate) fn chunk_record(index: usize) -> String {
    format!("chunk-{index}")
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
            Kept::InMemory(chunks) => Ok(chunks[index].clone()),
            Kept::Stored(_) => Ok(Arc::new(Chunk::from_bytes(&self.chunk_bytes(index).await?)?)),
        }
    }

    pub async fn chunk_bytes(&self, index: usize) -> Result<Bytes> {
        match &self.chunks {
            Kept::InMemory(chunks) => Ok(chunks[index].to_bytes().into()),
            Kept::Stored(folder) => folder.read(&chunk_record(index)).await,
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
}

#[derive(Clone)]
pub(crate) struct Listed {
    pub summary: v1::Dataset,
    dataset: Kept<Arc<Dataset>>,
}

pub struct Datasets {
    pub(crate) catalog: Arc<Catalog<Listed>>,
    cache: RecordCache<Dataset>,
}

impl Datasets {
    pub(crate) fn new(store: Option<Arc<Store>>) -> Self {
        Self { catalog: Catalog::new("dataset", "datasets", store), cache: RecordCache::new() }
    }

    pub(crate) async fn recover(&self) -> Result<()> {
        self.catalog.recover(|summary, folder| async { Ok(Listed { summary, dataset: Kept::Stored(folder) }) }).await
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Arc<Dataset>> {
        let (listed, id) = (self.catalog.get(id)?, id.to_owned());
        let open = |record, folder| {
            let Index { chunk_starts, profile } = decode(record)?;
            Ok(Dataset { id, profile: Profile::from_bytes(&profile)?, chunk_starts, chunks: Kept::Stored(folder) })
        };
        self.cache.load(listed.dataset, INDEX_RECORD, open).await
    }

    pub(crate) async fn description(&self, id: &str) -> Result<v1::Dataset> {
        let columns = self.get(id).await?.profile.columns().to_vec();
        Ok(v1::Dataset { columns, ..self.catalog.get(id)?.summary })
    }

    pub(crate) fn summaries(&self) -> Vec<v1::Dataset> {
        self.catalog.values().into_iter().map(|listed| listed.summary).collect()
    }

    /// The chunks must be in the draft's folder. If the same content arrived meanwhile, that dataset stays.
    pub(crate) async fn add(&self, draft: Draft<Listed>, name: String, dataset: Dataset) -> Result<v1::Dataset> {
        let (id, rows) = (dataset.id.clone(), dataset.rows());
        let summary = v1::Dataset { id, name, rows, columns: Vec::new(), create_time_seconds: now_seconds() };
        let dataset = match draft.folder().cloned() {
            Some(folder) => Kept::Stored(write_index(folder, dataset).await?),
            None => Kept::InMemory(Arc::new(dataset)),
        };
        Ok(draft.commit(&summary, Listed { summary: summary.clone(), dataset }).await?.summary)
    }
}

async fn write_index(folder: Folder, Dataset { profile, chunk_starts, .. }: Dataset) -> Result<Folder> {
    folder.write(INDEX_RECORD, Index { chunk_starts, profile: profile.to_bytes().into() }.encode_to_vec()).await?;
    Ok(folder)
}

impl Coordinator {
    pub(crate) async fn delete_dataset(&self, id: &str) -> Result<()> {
        let references = self.references.write().await;
        self.jobs.refuse_if_using("dataset", id)?;
        let removed = self.datasets.catalog.remove(id)?;
        drop(references);
        self.cluster.forget_dataset(id);
        removed.discard().await
    }
}

#[tonic::async_trait]
impl ChunkFeed for Datasets {
    async fn chunks(&self, dataset_id: &str, rows: Range<u64>) -> Result<BoxStream<'static, Result<PlacedChunk>>> {
        let dataset = self.get(dataset_id).await?;
        Ok(dataset.read_rows(rows, |dataset, index| async move { dataset.chunk(index).await }).boxed())
    }
}
