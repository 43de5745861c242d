//! Visits the values of many columns at once: from the profile where it has them, else in one pass over the chunks.

use std::sync::Arc;

use rayon::prelude::*;

use crate::value::Markers;
use crate::{Chunk, Profile, TableError, Value};

/// A table's chunks, in memory or on disk.
pub trait ChunkSource: Sync {
    fn chunk_count(&self) -> usize;

    fn chunk(&self, index: usize) -> Result<Arc<Chunk>, TableError>;
}

impl ChunkSource for Vec<Arc<Chunk>> {
    fn chunk_count(&self) -> usize {
        self.len()
    }

    fn chunk(&self, index: usize) -> Result<Arc<Chunk>, TableError> {
        self.get(index).cloned().ok_or(TableError::Damaged("there is no such chunk"))
    }
}

/// How many chunks are in memory at once.
const LOADED_CHUNKS: usize = 4;

pub struct Table<'a> {
    pub profile: &'a Profile,
    pub chunks: &'a dyn ChunkSource,
    pub markers: Markers,
}

impl Table<'_> {
    pub fn name(&self, column: usize) -> &str {
        &self.profile.columns()[column]
    }

    /// Shows each `(column, visitor)` its column's values and counts. A value may come more than once.
    pub fn visit<V: Send>(
        &self,
        visitors: &mut [(usize, V)],
        visit: impl Fn(&mut V, Value, u64) + Sync,
    ) -> Result<(), TableError> {
        visitors.par_iter_mut().with_min_len(128).for_each(|(column, visitor)| {
            self.profile
                .value_counts(*column)
                .into_iter()
                .flatten()
                .for_each(|(value, count)| visit(visitor, value, count));
        });
        let mut unprofiled: Vec<_> =
            visitors.iter_mut().filter(|(column, _)| self.profile.value_counts(*column).is_none()).collect();
        if unprofiled.is_empty() {
            return Ok(());
        }
        let count = self.chunks.chunk_count();
        let mut rows = 0;
        for first in (0..count).step_by(LOADED_CHUNKS) {
            let indices = first..count.min(first + LOADED_CHUNKS);
            let chunks: Vec<_> =
                indices.into_par_iter().map(|index| self.chunks.chunk(index)).collect::<Result<_, _>>()?;
            rows += chunks.iter().map(|chunk| chunk.rows() as u64).sum::<u64>();
            unprofiled.par_iter_mut().try_for_each(|(column, visitor)| {
                for chunk in &chunks {
                    chunk.column(*column)?.entries().for_each(|(value, count)| visit(visitor, value, count.into()));
                }
                Ok::<_, TableError>(())
            })?;
        }
        if rows == self.profile.rows() { Ok(()) } else { Err(TableError::Damaged("the chunks are not the profile's")) }
    }
}
