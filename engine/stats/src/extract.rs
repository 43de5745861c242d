//! Reads a view's rows back out of a shard, for work that needs whole rows.

use arcwright_schema::VariableId;
use rayon::prelude::*;

use crate::row_set::RowSet;
use crate::{Block, Shard, StatsError, View, kernels};

/// Some rows of one block.
pub struct Extract<'a> {
    block: &'a Block,
    rows: Vec<u16>,
    /// `None` if each row counts once.
    pub weights: Option<Vec<u32>>,
}

impl Shard {
    /// The view's rows, in order, at most `most_rows` at a time.
    pub fn extracts(&self, view: &View, most_rows: usize) -> Result<Vec<Extract<'_>>, StatsError> {
        self.layout.check_view(view)?;
        let by_block = self.blocks.par_iter().flat_map_iter(|block| {
            let RowSet { mask, weights } = RowSet::new(block, view);
            let weights_of =
                |rows: &[u16]| weights.as_ref().map(|all| rows.iter().map(|&row| all[usize::from(row)]).collect());
            let extract = |rows: &[u16]| Extract { block, rows: rows.to_vec(), weights: weights_of(rows) };
            kernels::list_rows(&mask, &mut Vec::new()).chunks(most_rows).map(extract).collect::<Vec<_>>()
        });
        Ok(by_block.collect())
    }
}

impl Extract<'_> {
    /// Each row's number in the dataset.
    pub fn row_numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.rows.iter().map(|&row| self.block.first_row() + u64::from(row))
    }

    /// A missing cell is `StateCode::MISSING`, even if its variable has a missing state.
    pub fn codes(&self, variable: VariableId) -> Vec<u16> {
        let mut codes = vec![0; self.rows.len()];
        let bits = (0..).zip(self.block.planes(variable)).map(|(bit, plane)| (1u16 << bit, plane));
        for (value, plane) in bits.chain(self.block.missing(variable).map(|plane| (u16::MAX, plane))) {
            for (code, &row) in codes.iter_mut().zip(&self.rows) {
                *code |= value * (plane[usize::from(row / 64)] >> (row % 64) & 1) as u16;
            }
        }
        codes
    }
}
