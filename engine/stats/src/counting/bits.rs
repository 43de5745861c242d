//! Counts cells by adding up their rows' bits: for one table, or for many in one pass over the shard.

use std::ops::Range;

use arcwright_schema::VariableId;
use foldhash::HashSet;
use rayon::prelude::*;

use super::Tally;
use super::adding::RowAdder;
use super::selection::Selection;
use crate::kernels::STRIP_COLUMNS;
use crate::row_set::RowSet;
use crate::{Block, Count, CountRequest, CountTable};

/// A processor's last cache holds about this much of the rows' bits.
const RESIDENT_BYTES: usize = 4 << 20;

impl<C: Count> Tally<'_, C> {
    /// Counts every cell, with no subtraction, in the strips that hold these columns.
    pub(super) fn count_whole(
        &self,
        variables: &[VariableId],
        totals: &CountTable<C>,
        columns: Range<usize>,
    ) -> CountTable<C> {
        let end =
            columns.end.next_multiple_of(STRIP_COLUMNS).min(self.layout.columns(&self.layout.bit_candidates()).end);
        let columns = columns.start / STRIP_COLUMNS * STRIP_COLUMNS..end;
        let counts = self.count_cells(variables, &totals.cells, &columns);
        CountTable { cells: totals.cells.clone(), totals: totals.totals.clone(), columns, counts }
    }

    /// For each of these cells, the counts of some columns, which begin with a strip.
    pub(super) fn count_cells(&self, variables: &[VariableId], cells: &[u32], columns: &Range<usize>) -> Vec<C> {
        if cells.is_empty() {
            return Vec::new();
        }
        let selection = Selection::new(self.layout, variables, cells);
        self.sum_over_blocks(cells.len() * columns.len(), |block, rows, counts| {
            self.add_block(&selection, block, rows, columns, counts)
        })
    }

    fn add_block(
        &self,
        selection: &Selection,
        block: &Block,
        in_view: &RowSet,
        columns: &Range<usize>,
        counts: &mut [C],
    ) {
        let (mut adder, mut scanned, width) = (RowAdder::default(), 0, columns.len());
        let strips = &block.strips()[columns.start / STRIP_COLUMNS..];
        selection.for_each_cell(block, &in_view.mask, |slot, rows| {
            adder.add(strips, rows, in_view.weights.as_deref(), &mut counts[slot * width..][..width]);
            scanned += rows.len();
        });
        self.note_scanned(scanned);
    }

    /// Puts in the cache what it can of these tables, where that is quicker than counting them one by one.
    ///
    /// Picking rows out of main memory is most of the time on a large shard. Here each block serves every table
    /// while it is in the processor's cache. `proceed` is asked between blocks.
    pub fn count_together<E>(
        &self,
        requests: impl Iterator<Item = CountRequest>,
        proceed: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        if self.shard.blocks.len() == 1 || self.shard.row_bytes() < 2 * RESIDENT_BYTES {
            return Ok(());
        }
        let (bits, blocks) = (self.layout.bit_candidates(), &self.shard.blocks);
        let columns = self.layout.columns(&bits);
        let is_wanted = |request: &CountRequest| {
            (1..=bits.end).contains(&request.candidates.end)
                && self.layout.check(&request.variables).is_ok()
                && self.cached_bits(&request.variables).is_none()
                && self.fits_whole(&request.variables)
        };
        let mut seen = HashSet::default();
        let wanted = requests.filter(is_wanted);
        let wanted: Vec<_> = wanted.map(|request| request.variables).filter(|it| seen.insert(it.clone())).collect();
        if wanted.len() < 2 * rayon::current_num_threads() {
            return Ok(());
        }
        let mut room = (self.cache.capacity() / 4) as usize / size_of::<C>();
        let mut plans = Vec::new();
        for variables in &wanted {
            proceed()?;
            let Some(refinement) = self.plan_refinement(variables) else { continue };
            let Some(left) = room.checked_sub(refinement.size()) else { break };
            plans.push((variables, refinement));
            room = left;
        }
        let mut counts: Vec<_> =
            plans.iter().map(|(_, it)| vec![C::default(); it.counted.len() * columns.len()]).collect();
        let selections: Vec<_> =
            plans.iter().map(|(variables, it)| Selection::new(self.layout, variables, &it.counted)).collect();
        let at_once = (RESIDENT_BYTES * blocks.len() / self.shard.row_bytes()).max(1);
        for (blocks, row_sets) in blocks.chunks(at_once).zip(self.row_sets.chunks(at_once)) {
            proceed()?;
            selections.par_iter().zip(&mut counts).with_max_len(1).for_each(|(selection, counts)| {
                let in_view = blocks.iter().zip(row_sets).filter(|(_, rows)| !rows.is_empty());
                in_view.for_each(|(block, rows)| self.add_block(selection, block, rows, &columns, counts));
            });
        }
        plans.par_iter().zip(counts).for_each(|((variables, refinement), counts)| {
            self.cached(self.bits_request(variables), || refinement.finish(&counts));
        });
        Ok(())
    }
}
