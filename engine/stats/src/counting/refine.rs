//! Gets the table over some variables from the table over one fewer, counting as few rows as it can.
//!
//! Adding a variable splits each cell by its states. The coarser table already gives the size of each part, and
//! the largest is the old cell less the others. One more old cell follows whole from the added variable's own table.
//! Only the remaining parts are counted.

use std::sync::Arc;

use arcwright_schema::VariableId;

use super::{Table, Tally};
use crate::{Count, CountRequest, CountTable};

/// The rows of one cell of the coarser table in which the added variable has one state.
#[derive(Clone, Copy)]
struct Part {
    cell: u32,
    coarse_index: usize,
    state: u32,
    total: u64,
}

/// How one table will follow from others.
pub(super) struct Refinement<C> {
    /// The cells that must be counted.
    pub counted: Vec<u32>,
    parts: Vec<Part>,
    coarse: Table<C>,
    /// The added variable's own table, and the old cell that follows from it.
    spared: Option<(Table<C>, usize)>,
}

impl<C: Count> Tally<'_, C> {
    pub(super) fn refine(&self, variables: &[VariableId]) -> CountTable<C> {
        let columns = self.layout.columns(&self.layout.bit_candidates());
        match self.plan_refinement(variables) {
            Some(refinement) => refinement.finish(&self.count_cells(variables, &refinement.counted, &columns)),
            None => self.count_whole(&[], &self.by_histogram(&CountRequest::totals(Vec::new())), columns),
        }
    }

    /// From the cached table that leaves least to count, or else from one that is made now. `None` for no variables.
    pub(super) fn plan_refinement(&self, variables: &[VariableId]) -> Option<Refinement<C>> {
        let fewest_states = variables.iter().copied().min_by_key(|&id| self.layout.position(id))?;
        let with_parts = |(added, coarse)| (added, self.split(variables, added, &coarse), coarse);
        let cached = self.cached_coarser(variables).map(with_parts);
        let cheapest = cached.min_by_key(|(_, parts, _)| by_coarse_cell(parts).map(rest).sum::<u64>());
        let made = || with_parts((fewest_states, self.by_bits(&without(variables, fewest_states))));
        let (added, parts, coarse) = cheapest.unwrap_or_else(made);
        let marginal = if variables.len() > 1 { self.cached_bits(&[added]) } else { None };
        let costliest = by_coarse_cell(&parts).max_by_key(|siblings| rest(siblings));
        let spared = marginal.zip(costliest.map(|siblings| siblings[0].coarse_index));
        let mut refinement = Refinement { counted: Vec::new(), parts, coarse, spared };
        refinement.counted = refinement.split_cells().flat_map(all_but_largest).map(|part| part.cell).collect();
        Some(refinement)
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
}

impl<C: Count> Refinement<C> {
    /// The parts of each old cell but the spared one.
    fn split_cells(&self) -> impl Iterator<Item = &[Part]> {
        let spared = self.spared.as_ref().map(|&(_, index)| index);
        by_coarse_cell(&self.parts).filter(move |siblings| Some(siblings[0].coarse_index) != spared)
    }

    /// The most counts that the table will hold.
    pub fn size(&self) -> usize {
        self.parts.len() * self.coarse.columns.len()
    }

    /// `direct` has a row of counts for each of the counted cells.
    pub fn finish(&self, direct: &[C]) -> CountTable<C> {
        let (cells, totals) = sorted_cells(&self.parts);
        let (columns, width) = (self.coarse.columns.clone(), self.coarse.columns.len());
        let mut counts = vec![C::default(); cells.len() * width];
        let place = |part: &Part| {
            let start = cells.partition_point(|&cell| cell < part.cell) * width;
            start..start + width
        };
        let mut direct = direct.chunks_exact(width.max(1));
        let mut remainder = vec![C::default(); width];
        for siblings in self.split_cells() {
            remainder.copy_from_slice(self.coarse.row(siblings[0].coarse_index, &columns));
            for (part, row) in all_but_largest(siblings).zip(&mut direct) {
                subtract(&mut remainder, row);
                counts[place(&part)].copy_from_slice(row);
            }
            counts[place(&largest(siblings))].copy_from_slice(&remainder);
        }
        if let Some((marginal, spared)) = &self.spared {
            for part in self.parts.iter().filter(|part| part.coarse_index == *spared) {
                let index = marginal.cells.partition_point(|&state| state < part.state);
                remainder.copy_from_slice(marginal.row(index, &columns));
                for other in self.parts.iter().filter(|other| other.state == part.state && other.cell != part.cell) {
                    subtract(&mut remainder, &counts[place(other)]);
                }
                counts[place(part)].copy_from_slice(&remainder);
            }
        }
        CountTable { cells, totals, columns, counts }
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
