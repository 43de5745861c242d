//! The sufficient statistic: a family's table, crossed with each of a run of candidate parents.

use std::ops::{AddAssign, Range, SubAssign};

use arcwright_schema::VariableId;

use crate::{Family, Layout, StatsError};

/// A number of rows, or their weight in fixed point.
pub trait Count: Copy + Default + AddAssign + SubAssign + From<u32> + Into<u64> + Send + Sync + 'static {
    /// The value must fit.
    fn from_wide(value: u64) -> Self;

    /// The same counts, if they are of the width that the kernels write.
    fn as_narrow(counts: &mut [Self]) -> Option<&mut [u32]>;
}

impl Count for u32 {
    fn from_wide(value: u64) -> Self {
        value as u32
    }

    fn as_narrow(counts: &mut [Self]) -> Option<&mut [u32]> {
        Some(counts)
    }
}

impl Count for u64 {
    fn from_wide(value: u64) -> Self {
        value
    }

    fn as_narrow(_: &mut [Self]) -> Option<&mut [u32]> {
        None
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CountRequest {
    /// In ascending order.
    pub variables: Vec<VariableId>,
    /// Positions in the [`Layout`].
    pub candidates: Range<usize>,
}

impl CountRequest {
    /// Asks for the joint counts of `variables` alone.
    pub fn totals(variables: Vec<VariableId>) -> Self {
        Self { variables, candidates: 0..0 }
    }

    /// The most numbers that the answer can hold, for a shard of this many rows.
    pub fn most_counts(&self, layout: &Layout, rows: u64) -> usize {
        layout.cells(&self.variables).min(rows as usize) * (2 + layout.columns(&self.candidates).len())
    }
}

/// For each combination of some variables' states that occurs, the counts of the candidates' states in its rows.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct CountTable<C> {
    /// Ascending mixed-radix numbers; the first variable varies slowest.
    pub cells: Vec<u32>,
    /// The number of rows in each cell, never zero.
    pub totals: Vec<C>,
    /// The [`Layout`]'s columns that `counts` holds for each cell.
    pub columns: Range<usize>,
    pub counts: Vec<C>,
}

impl<C: Count> CountTable<C> {
    pub fn total(&self) -> u64 {
        self.totals.iter().map(|&total| total.into()).sum()
    }

    /// Some of the counts of the cell at `index`.
    pub(crate) fn row(&self, index: usize, columns: &Range<usize>) -> &[C] {
        &self.counts[index * self.columns.len() + (columns.start - self.columns.start)..][..columns.len()]
    }

    /// A copy with only these columns.
    pub(crate) fn portion(&self, columns: Range<usize>) -> CountTable<u64> {
        let mut counts = Vec::with_capacity(self.cells.len() * columns.len());
        (0..self.cells.len())
            .for_each(|index| counts.extend(self.row(index, &columns).iter().map(|&count| count.into())));
        let totals = self.totals.iter().map(|&total| total.into()).collect();
        CountTable { cells: self.cells.clone(), totals, columns, counts }
    }

    /// The family's whole table: parents in its order, first slowest, and the child's state fastest.
    pub fn dense(&self, layout: &Layout, family: &Family) -> Vec<u64> {
        let variables = family.variables();
        let child = layout.digit(&variables, family.child());
        let mut dense = vec![0; layout.cells(&variables)];
        for (&cell, &total) in self.cells.iter().zip(&self.totals) {
            dense[child.move_last(cell) as usize] = total.into();
        }
        dense
    }

    pub(crate) fn memory_bytes(&self) -> usize {
        size_of_val(&self.cells[..]) + size_of_val(&self.totals[..]) + size_of_val(&self.counts[..])
    }
}

impl CountTable<u64> {
    pub fn times(mut self, factor: u64) -> Self {
        self.totals.iter_mut().chain(&mut self.counts).for_each(|count| *count *= factor);
        self
    }

    /// Adds up the answers that different shards gave to one request.
    pub fn sum(layout: &Layout, request: &CountRequest, parts: &[&Self]) -> Result<Self, StatsError> {
        let columns = layout.columns(&request.candidates);
        let (width, cell_count) = (columns.len(), layout.cells(&request.variables));
        let fits = |part: &&Self| {
            part.columns == columns
                && part.totals.len() == part.cells.len()
                && part.counts.len() == part.cells.len() * width
                && part.cells.iter().all(|&cell| (cell as usize) < cell_count)
        };
        if !parts.iter().all(fits) {
            return Err(StatsError::Malformed("a shard's table has the wrong shape"));
        }
        let mut cells: Vec<u32> = parts.iter().flat_map(|part| &part.cells).copied().collect();
        cells.sort();
        cells.dedup();
        let (mut totals, mut counts) = (vec![0; cells.len()], vec![0; cells.len() * width]);
        for part in parts {
            for (from, cell) in part.cells.iter().enumerate() {
                let to = cells.partition_point(|other| other < cell);
                totals[to] += part.totals[from];
                let sums = counts[to * width..].iter_mut();
                sums.zip(part.row(from, &columns)).for_each(|(sum, &count)| *sum += count);
            }
        }
        Ok(Self { cells, totals, columns, counts })
    }
}
