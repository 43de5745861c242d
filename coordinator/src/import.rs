//! Makes a dataset from files, in memory that does not grow with them if there is a store.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::worker::read_pieces;
use arcwright_table::{Input, Piece, PieceOutput, Plan, Profile, ReadOptions, Staging, TableError};
use tokio::runtime::Handle;
use tokio::task::{JoinSet, spawn_blocking};

use crate::datasets::{Dataset, chunk_record};
use crate::jobs::Job;
use crate::sources::Source;
use crate::store::Kept;
use crate::{Coordinator, Datasets, random_id};

/// How many chunks may be on their way to the store.
const WRITES_IN_FLIGHT: usize = 16;
const PIECES_PER_THREAD: usize = 16;

pub type RowCheck = fn(u64) -> Result<()>;

impl Coordinator {
    /// Reads files that the caller may read anyway, so the data roots don't apply.
    ///
    /// `admit` is shown the number of rows as it grows, and may refuse the table before it is all in memory.
    pub async fn import_own_files(
        &self,
        inputs: Vec<Input>,
        options: ReadOptions,
        admit: RowCheck,
    ) -> Result<v1::Dataset> {
        self.import_here(random_id(), inputs, options, admit).await
    }

    pub(crate) async fn import_here(
        &self,
        id: String,
        inputs: Vec<Input>,
        options: ReadOptions,
        admit: RowCheck,
    ) -> Result<v1::Dataset> {
        let datasets = self.datasets.clone();
        let importing = spawn_blocking(move || {
            let anywhere = |path: &Path| Ok::<PathBuf, TableError>(path.to_owned());
            let plan = Plan::new(&inputs, &options, &anywhere)?;
            let read = |pieces: &[Piece]| Handle::current().block_on(read_pieces(pieces.to_vec()));
            datasets.import(id, &inputs, &plan, PIECES_PER_THREAD * rayon::current_num_threads(), read, admit)
        });
        importing.await?
    }

    /// An import job's work, which blocks. The workers share the reading, unless files had to be fetched from S3.
    pub(crate) fn import_sources(
        &self,
        job: &Job,
        sources: &[Source],
        options: &ReadOptions,
        min_workers: usize,
    ) -> Result<v1::Dataset> {
        if let Some(made_before_a_restart) = self.datasets.catalog.sound(job.product_id()) {
            return Ok(made_before_a_restart.summary);
        }
        let (spool, is_fetched) = (self.spool_folder()?, sources.iter().any(Source::is_remote));
        let staging = spool.path();
        job.set_phase("reading");
        let fetch = |(index, source): (usize, &Source)| job.block_on(source.input(staging.join(index.to_string())));
        let inputs: Vec<Input> = sources.iter().enumerate().map(fetch).collect::<Result<_>>()?;
        let allow = |path: &Path| match is_fetched {
            true if path.starts_with(staging) => Ok(path.to_owned()),
            _ => self.sources.folders.confine(path),
        };
        let staging = Staging { folder: Some(staging.to_owned()), max_bytes: None };
        let plan = Plan::new(&inputs, &ReadOptions { staging, ..options.clone() }, &allow)?;
        job.block_on(self.cluster.wait_for_workers(min_workers, |obstacle| job.set_obstacle(obstacle)))?;
        job.set_obstacle("");
        let mut excused = HashSet::new();
        let read = |pieces: &[Piece]| match is_fetched {
            true => job.block_on(read_pieces(pieces.to_vec())),
            false => job.block_on(self.cluster.read_pieces(pieces, &mut excused, job)),
        };
        self.datasets.import(
            job.product_id().to_owned(),
            &inputs,
            &plan,
            self.cluster.reading_batch(),
            read,
            |_| Ok(()),
        )
    }
}

impl Datasets {
    /// Blocks. `read` is given `batch` pieces at a time.
    fn import(
        &self,
        id: String,
        inputs: &[Input],
        plan: &Plan,
        batch: usize,
        read: impl FnMut(&[Piece]) -> Result<Vec<PieceOutput>>,
        admit: RowCheck,
    ) -> Result<v1::Dataset> {
        let (runtime, draft) = (Handle::current(), self.catalog.draft(&id));
        let mut chunks = draft.folder().cloned().map_or(Kept::InMemory(Vec::new()), Kept::Stored);
        let (mut chunk_starts, mut writes) = (vec![0], JoinSet::new());
        let imported: Result<Profile> = plan.import(batch, read, |chunk| {
            let index = chunk_starts.len() - 1;
            chunk_starts.push(chunk_starts[index] + chunk.rows() as u64);
            admit(chunk_starts[index + 1])?;
            match &mut chunks {
                Kept::InMemory(chunks) => chunks.push(Arc::new(chunk)),
                Kept::Stored(folder) => {
                    let folder = folder.clone();
                    writes.spawn(async move { folder.write(&chunk_record(index), chunk.to_bytes()).await });
                }
            }
            match writes.len() {
                ..WRITES_IN_FLIGHT => Ok(()),
                _ => runtime.block_on(writes.join_next()).transpose()?.unwrap_or(Ok(())),
            }
        });
        // A write that outlived a failure would leave its chunk behind.
        let written: Result<()> = runtime.block_on(writes.join_all()).into_iter().collect();
        let profile = imported.and_then(|profile| written.map(|()| profile))?;
        let name = match inputs {
            [first, _, ..] => format!("{} and {} more", first.name, inputs.len() - 1),
            _ => inputs.iter().map(|input| input.name.as_str()).collect(),
        };
        runtime.block_on(self.add(draft, name, Dataset { id, profile, chunk_starts, chunks }))
    }
}
