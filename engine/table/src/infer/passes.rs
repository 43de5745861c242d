//! Visits the values of many columns at once: from the profile where it has them, else in one pass over the chunks.

use std::sync::Arc;

use rayon::prelude::*;

use super::FEW_VALUES;
use crate::value::{Cell, Markers};
use crate::{Chunk, Profile, Reading, TableError, Weighting};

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

#[derive(Clone)]
pub struct Table<'a> {
    /// Under a weighting, its counts are weights.
    pub profile: &'a Profile,
    pub chunks: &'a dyn ChunkSource,
    pub markers: Markers,
    pub reading: Reading,
    pub weighting: Option<Weighting>,
}

impl<'a> Table<'a> {
    pub fn name(&self, column: usize) -> &'a str {
        &self.profile.columns()[column]
    }

    pub fn has_few_values(&self, column: usize) -> bool {
        self.profile.value_counts(column).is_some_and(|values| values.len() <= FEW_VALUES)
    }

    /// The rows that a count stands for.
    pub fn rows_of(&self, count: u64) -> f64 {
        count as f64 / f64::from(self.weighting.map_or(0, |weighting| weighting.fraction_bits)).exp2()
    }

    /// Counts the values again, by the table's weights.
    pub fn new_profile(&self) -> Result<Profile, TableError> {
        let mut profile = Profile::new(self.profile.columns().to_vec(), self.profile.origin);
        self.scan(|chunks, weights| profile.add(chunks, weights))?;
        Ok(profile)
    }

    /// Shows each `(column, visitor)` its column's cells and their counts, none of which is 0. A value may come more
    /// than once.
    pub fn visit<V: Send>(
        &self,
        visitors: &mut [(usize, V)],
        visit: impl Fn(&mut V, Cell, u64) + Sync,
    ) -> Result<(), TableError> {
        visitors.par_iter_mut().with_min_len(128).for_each(|(column, visitor)| {
            let notation = self.reading.notation(*column);
            for (value, count) in self.profile.value_counts(*column).into_iter().flatten() {
                visit(visitor, self.markers.read(value, value.number(), notation), count);
            }
        });
        let mut unprofiled: Vec<_> =
            visitors.iter_mut().filter(|(column, _)| self.profile.value_counts(*column).is_none()).collect();
        if unprofiled.is_empty() {
            return Ok(());
        }
        self.scan(|chunks, weights| {
            unprofiled.par_iter_mut().try_for_each(|(column, visitor)| {
                let notation = self.reading.notation(*column);
                for (position, chunk) in chunks.iter().enumerate() {
                    let cells = chunk.column(*column)?;
                    let sums = weights.map(|weights| cells.weigh(&weights[position]));
                    for (entry, (value, number, count)) in cells.numbered().enumerate() {
                        let count = sums.as_ref().map_or(count.into(), |sums| sums[entry]);
                        if count > 0 {
                            visit(visitor, self.markers.read(value, number, notation), count);
                        }
                    }
                }
                Ok(())
            })
        })
    }

    /// Gives `take` all the chunks, a few at a time, with their rows' weights if there are any.
    pub fn scan(
        &self,
        mut take: impl FnMut(&[&Chunk], Option<&[Vec<u32>]>) -> Result<(), TableError>,
    ) -> Result<(), TableError> {
        let load = |index| {
            let (chunk, mut weights) = (self.chunks.chunk(index)?, Vec::new());
            self.weighting.map(|weighting| weighting.encode(&chunk, &self.reading, &mut weights)).transpose()?;
            Ok((chunk, weights))
        };
        let (count, mut rows) = (self.chunks.chunk_count(), 0);
        for first in (0..count).step_by(LOADED_CHUNKS) {
            let indices = first..count.min(first + LOADED_CHUNKS);
            let (chunks, weights): (Vec<_>, Vec<_>) =
                indices.into_par_iter().map(load).collect::<Result<_, TableError>>()?;
            rows += chunks.iter().map(|chunk| chunk.rows() as u64).sum::<u64>();
            take(&chunks.iter().map(Arc::as_ref).collect::<Vec<_>>(), self.weighting.map(|_| &weights[..]))?;
        }
        if rows == self.profile.rows() { Ok(()) } else { Err(TableError::Damaged("the chunks are not the profile's")) }
    }
}
