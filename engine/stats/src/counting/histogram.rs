//! Counts row by row: for candidates with many states, and for families with many cells.

use arcwright_schema::VariableId;

use super::Tally;
use super::selection::{cell_of_each_row, slot_of_each_cell};
use crate::row_set::RowSet;
use crate::{Block, Count, CountRequest, CountTable, kernels};

impl<C: Count> Tally<'_, C> {
    pub(super) fn histogram(&self, request: &CountRequest) -> CountTable<C> {
        let CountRequest { variables, candidates } = request;
        let (cells, totals) = match self.cached_totals(variables) {
            Some(table) => (table.cells.clone(), table.totals.clone()),
            None => self.count_totals(variables),
        };
        let columns = self.layout.columns(candidates);
        let mut table = CountTable { counts: vec![C::default(); cells.len() * columns.len()], cells, totals, columns };
        if !table.counts.is_empty() {
            self.count_candidates(variables, &self.layout.candidates()[candidates.clone()], &mut table);
        }
        table
    }

    fn count_totals(&self, variables: &[VariableId]) -> (Vec<u32>, Vec<C>) {
        let cell_count = self.layout.cells(variables);
        let totals = match variables {
            [] => vec![C::from_wide(self.in_view.total)],
            _ => self.sum_over_blocks(cell_count + 1, |block, rows, totals| {
                self.tally(&cell_of_each_row(self.layout, variables, block, &rows.mask), rows, totals)
            }),
        };
        (0..).zip(totals).take(cell_count).filter(|&(_, total)| total.into() > 0).unzip()
    }

    fn count_candidates(&self, variables: &[VariableId], candidates: &[VariableId], table: &mut CountTable<C>) {
        let slots = slot_of_each_cell(self.layout.cells(variables), &table.cells);
        // Each candidate has a histogram by slot and state. The extra slot takes the rows that are out of view.
        let size = |&id: &VariableId| (table.cells.len() + 1) * self.layout.states(id);
        let histograms = self.sum_over_blocks(candidates.iter().map(size).sum(), |block, rows, mut histograms| {
            let mut row_slots = cell_of_each_row(self.layout, variables, block, &rows.mask);
            row_slots.iter_mut().for_each(|cell| *cell = slots[*cell as usize]);
            let mut keys = row_slots.clone();
            for id in candidates {
                let histogram;
                (histogram, histograms) = histograms.split_at_mut(size(id));
                keys.copy_from_slice(&row_slots);
                let planes: Vec<_> = block.weighted_planes(*id, 1).collect();
                kernels::add_planes(&mut keys, self.layout.states(*id) as u32, &planes);
                self.tally(&keys, rows, histogram);
            }
        });
        let (mut start, mut column) = (0, 0);
        for id in candidates {
            let states = self.layout.states(*id);
            let by_slot = histograms[start..].chunks_exact(states);
            for (row, histogram) in table.counts.chunks_exact_mut(table.columns.len()).zip(by_slot) {
                row[column..][..states - 1].copy_from_slice(&histogram[..states - 1]);
            }
            (start, column) = (start + size(id), column + states - 1);
        }
    }

    /// Has each block add to `length` counts.
    fn sum_over_blocks(&self, length: usize, add: impl Fn(&Block, &RowSet, &mut [C]) + Sync) -> Vec<C> {
        let add_share = |blocks: &[(&Block, &RowSet)], tables: &mut [Vec<C>]| {
            blocks.iter().for_each(|(block, rows)| add(block, rows, &mut tables[0]))
        };
        self.sum_over_shares(&[length], add_share).remove(0)
    }

    fn tally(&self, keys: &[u32], rows: &RowSet, histogram: &mut [C]) {
        self.note_scanned(keys.len());
        let mut add = |key: u32, weight: u32| {
            let count = &mut histogram[key as usize];
            *count = count.plus(C::from_wide(weight.into()));
        };
        match &rows.weights {
            None => keys.iter().for_each(|&key| add(key, 1)),
            Some(weights) => keys.iter().zip(weights).for_each(|(&key, &weight)| add(key, weight)),
        }
    }
}
