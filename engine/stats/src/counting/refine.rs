//! Gets the table over some variables from the table over one fewer, counting as few rows as it can.
//!
//! Adding a variable splits each cell by its states. The coarser table already gives the size of each part, and
//! the largest is the old cell less the others. One more old cell follows whole from the added variable's own table.
//! Only the remaining parts are counted.

use std::ops::Range;
use std::sync::Arc;

use arcwright_schema::VariableId;

use super::adding::RowAdder;
use super::selection::Selection;
use super::{Table, Tally};
use crate::kernels::STRIP_COLUMNS;
use crate::{Count, CountRequest, CountTable};

/// The rows of one cell of the coarser table in which the added variable has one state.
#[derive(Clone, Copy)]
struct Part {
    cell: u32,
    coarse_index: usize,
    state: u32,
    total: u64,
}

impl<C: Count> Tally<'_, C> {
    pub(super) fn refine(&self, variables: &[VariableId]) -> CountTable<C> {
        let Some(&fewest_states) = variables.iter().min_by_key(|&&id| self.layout.position(id)) else {
            let totals = self.by_histogram(&CountRequest::totals(Vec::new()));
            return self.count_whole(&[], &totals, self.layout.columns(&self.layout.bit_candidates()));
        };
        let cheapest_cached = self.cached_coarser(variables).map(|(added, coarse)| {
            let parts = self.split(variables, added, &coarse);
            (added, coarse, parts)
        });
        let (added, coarse, parts) = cheapest_cached
            .min_by_key(|(_, _, parts)| by_coarse_cell(parts).map(rest).sum::<u64>())
            .unwrap_or_else(|| {
                let coarse = self.by_bits(&without(variables, fewest_states));
                let parts = self.split(variables, fewest_states, &coarse);
                (fewest_states, coarse, parts)
            });
        let marginal = if variables.len() > 1 { self.cached_bits(&[added]) } else { None };
        self.count_and_subtract(variables, &parts, &coarse, marginal.as_deref())
    }

    /// The joint counts alone, if they follow from the cache.
    pub(super) fn cached_totals(&self, variables: &[VariableId]) -> Option<Table<C>> {
        self.cached_bits(variables).or_else(|| {
            let (added, coarse) = self.cached_coarser(variables).next()?;
            let (cells, totals) = sorted_cells(&self.split(variables, added, &coarse));
            Some(Arc::new(CountTable { cells, totals, ..CountTable::default() }))
        })
    }

    /// The cached tables that lack one of the variables, and hold its counts.
    fn cached_coarser(&self, variables: &[VariableId]) -> impl Iterator<Item = (VariableId, Table<C>)> {
        let with_bits =
            variables.iter().filter(|&&id| self.layout.bit_candidates().contains(&self.layout.position(id)));
        with_bits.filter_map(|&id| Some((id, self.cached_bits(&without(variables, id))?)))
    }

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

    /// The parts that occur, in the order of the coarser table.
    fn split(&self, variables: &[VariableId], added: VariableId, coarse: &Table<C>) -> Vec<Part> {
        let position = self.layout.position(added);
        let candidates = position..position + 1;
        let columns = self.layout.columns(&candidates);
        let sizes = match self.layout.bit_candidates().contains(&position) {
            true => coarse.clone(),
            false => self.by_histogram(&CountRequest { variables: without(variables, added), candidates }),
        };
        let digit = self.layout.digit(variables, added);
        let mut parts = Vec::new();
        for (coarse_index, (&cell, &total)) in sizes.cells.iter().zip(&sizes.totals).enumerate() {
            let counts = sizes.row(coarse_index, &columns).iter().map(|&count| count.into());
            let last = total.into() - counts.clone().sum::<u64>();
            let occurring = (0..).zip(counts.chain([last])).filter(|&(_, total)| total > 0);
            parts.extend(occurring.map(|(state, total)| Part {
                cell: digit.insert(cell, state),
                coarse_index,
                state,
                total,
            }));
        }
        parts
    }

    fn count_and_subtract(
        &self,
        variables: &[VariableId],
        parts: &[Part],
        coarse: &CountTable<C>,
        marginal: Option<&CountTable<C>>,
    ) -> CountTable<C> {
        let costliest = marginal.and_then(|_| by_coarse_cell(parts).max_by_key(|siblings| rest(siblings)));
        let spared = costliest.map(|siblings| siblings[0].coarse_index);
        let families = || by_coarse_cell(parts).filter(|siblings| Some(siblings[0].coarse_index) != spared);
        let counted: Vec<Part> = families().flat_map(all_but_largest).collect();
        let direct =
            self.count_cells(variables, &counted.iter().map(|part| part.cell).collect::<Vec<_>>(), &coarse.columns);

        let (cells, totals) = sorted_cells(parts);
        let (columns, width) = (coarse.columns.clone(), coarse.columns.len());
        let mut counts = vec![C::default(); cells.len() * width];
        let place = |part: &Part| {
            let start = cells.partition_point(|&cell| cell < part.cell) * width;
            start..start + width
        };
        let mut direct = direct.chunks_exact(width.max(1));
        let mut remainder = vec![C::default(); width];
        for siblings in families() {
            remainder.copy_from_slice(coarse.row(siblings[0].coarse_index, &columns));
            for (part, row) in all_but_largest(siblings).zip(&mut direct) {
                subtract(&mut remainder, row);
                counts[place(&part)].copy_from_slice(row);
            }
            counts[place(&largest(siblings))].copy_from_slice(&remainder);
        }
        if let (Some(siblings), Some(marginal)) = (costliest, marginal) {
            for part in siblings {
                let index = marginal.cells.partition_point(|&state| state < part.state);
                remainder.copy_from_slice(marginal.row(index, &columns));
                for other in parts.iter().filter(|other| other.state == part.state && other.cell != part.cell) {
                    subtract(&mut remainder, &counts[place(other)]);
                }
                counts[place(part)].copy_from_slice(&remainder);
            }
        }
        CountTable { cells, totals, columns, counts }
    }

    /// For each of these cells, the counts of some columns, which begin with a strip.
    fn count_cells(&self, variables: &[VariableId], cells: &[u32], columns: &Range<usize>) -> Vec<C> {
        let width = columns.len();
        if cells.is_empty() {
            return Vec::new();
        }
        let selection = Selection::new(self.layout, variables, cells);
        self.sum_over_blocks(cells.len() * width, |block, in_view, counts| {
            let (mut adder, mut scanned) = (RowAdder::default(), 0);
            let strips = &block.strips()[columns.start / STRIP_COLUMNS..];
            selection.for_each_cell(block, &in_view.mask, |slot, rows| {
                adder.add(strips, rows, in_view.weights.as_deref(), &mut counts[slot * width..][..width]);
                scanned += rows.len();
            });
            self.note_scanned(scanned);
        })
    }
}

fn without(variables: &[VariableId], variable: VariableId) -> Vec<VariableId> {
    variables.iter().copied().filter(|&other| other != variable).collect()
}

fn sorted_cells<C: Count>(parts: &[Part]) -> (Vec<u32>, Vec<C>) {
    let mut cells: Vec<(u32, C)> = parts.iter().map(|part| (part.cell, C::from_wide(part.total))).collect();
    cells.sort_unstable_by_key(|&(cell, _)| cell);
    cells.into_iter().unzip()
}

fn by_coarse_cell(parts: &[Part]) -> impl Iterator<Item = &[Part]> {
    parts.chunk_by(|a, b| a.coarse_index == b.coarse_index)
}

fn largest(siblings: &[Part]) -> Part {
    siblings.iter().fold(siblings[0], |largest, &part| if part.total > largest.total { part } else { largest })
}

fn all_but_largest(siblings: &[Part]) -> impl Iterator<Item = Part> {
    let largest = largest(siblings);
    siblings.iter().copied().filter(move |part| part.cell != largest.cell)
}

/// The rows outside the largest part.
fn rest(siblings: &[Part]) -> u64 {
    all_but_largest(siblings).map(|part| part.total).sum()
}

fn subtract<C: Count>(from: &mut [C], counts: &[C]) {
    from.iter_mut().zip(counts).for_each(|(from, count)| *from -= *count);
}
