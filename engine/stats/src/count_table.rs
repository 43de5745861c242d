//! The sufficient statistic: a family's table, crossed with each of a run of candidate parents.

use std::ops::{AddAssign, Range, SubAssign};

use arcwright_schema::VariableId;

use crate::{Family, Layout};

/// A number of rows, or their weight in fixed point.
pub trait Count: Copy + Default + AddAssign + SubAssign + From<u16> + Into<u64> + Send + Sync + 'static {
    /// The value must fit.
    fn from_wide(value: u64) -> Self;

    /// It wraps, since a histogram's slot for the rows out of view, which nobody reads, may overflow.
    fn plus(self, other: Self) -> Self {
        Self::from_wide(self.into().wrapping_add(other.into()))
    }
}

macro_rules! counts {
    ($($width:ty),*) => {$(
        impl Count for $width {
            fn from_wide(value: u64) -> Self {
                value as Self
            }
        }
    )*};
}

counts!(u16, u32, u64);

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
