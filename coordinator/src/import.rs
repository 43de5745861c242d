//! Makes a dataset from files, in memory that does not grow with them if there is a store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::worker::read_pieces;
use arcwright_table::{Input, Piece, PieceOutput, Plan, Profile, ReadOptions, TableError};
use tokio::runtime::Handle;
use tokio::task::{JoinSet, spawn_blocking};

use crate::datasets::{Chunks, Dataset, chunk_key};
use crate::{Coordinator, Datasets, now_seconds, random_id};

/// How many chunks may be on their way to the store.
const WRITES_IN_FLIGHT: usize = 16;

impl Coordinator {
    /// Reads files that the caller may read anyway, so the data roots don't apply.
    pub async fn import_own_files(&self, inputs: Vec<Input>, options: ReadOptions) -> Result<v1::Dataset> {
        Ok(self.import_here(random_id(), inputs, options).await?.summary())
    }

    pub(crate) async fn import_here(
        &self,
        id: String,
        inputs: Vec<Input>,
        options: ReadOptions,
    ) -> Result<Arc<Dataset>> {
        let datasets = self.datasets.clone();
        let importing = spawn_blocking(move || {
            let anywhere = |path: &Path| Ok::<PathBuf, TableError>(path.to_owned());
            let plan = Plan::new(&inputs, &options, &anywhere)?;
            let read = |pieces: &[Piece]| Handle::current().block_on(read_pieces(pieces.to_vec()));
            datasets.import(id, &inputs, &plan, 16 * rayon::current_num_threads(), read)
        });
        importing.await?
    }
}

impl Datasets {
    /// Blocks. `read` is given `batch` pieces at a time.
    pub(crate) fn import(
        &self,
        id: String,
        inputs: &[Input],
        plan: &Plan,
        batch: usize,
        read: impl FnMut(&[Piece]) -> Result<Vec<PieceOutput>>,
    ) -> Result<Arc<Dataset>> {
        let runtime = Handle::current();
        let mut chunks = match &self.store {
            Some(store) => Chunks::Stored { store: store.clone(), prefix: format!("chunks/{}", random_id()) },
            None => Chunks::InMemory(Vec::new()),
        };
        let (mut chunk_starts, mut writes) = (vec![0], JoinSet::new());
        let imported: Result<Profile> = plan.import(batch, read, |chunk| {
            let index = chunk_starts.len() - 1;
            chunk_starts.push(chunk_starts[index] + chunk.rows() as u64);
            match &mut chunks {
                Chunks::InMemory(chunks) => chunks.push(Arc::new(chunk)),
                Chunks::Stored { store, prefix } => {
                    let (store, key) = (store.clone(), chunk_key(prefix, index));
                    writes.spawn(async move { store.put(&key, chunk.to_bytes()).await });
                }
            }
            match writes.len() {
                ..WRITES_IN_FLIGHT => Ok(()),
                _ => runtime.block_on(writes.join_next()).transpose()?.unwrap_or(Ok(())),
            }
        });
        let written: Result<()> = runtime.block_on(writes.join_all()).into_iter().collect();
        let profile = imported.and_then(|profile| written.map(|()| profile)).inspect_err(|_| {
            if let Chunks::Stored { store, prefix } = &chunks {
                runtime.block_on(store.delete_all(prefix)).ok();
            }
        })?;
        let name = match inputs {
            [first, _, ..] => format!("{} and {} more", first.name, inputs.len() - 1),
            _ => inputs.iter().map(|input| input.name.as_str()).collect(),
        };
        runtime.block_on(self.add(Dataset {
            id,
            name,
            create_time_seconds: now_seconds(),
            profile,
            chunk_starts,
            chunks,
        }))
    }
}
