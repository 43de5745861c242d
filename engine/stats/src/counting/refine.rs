//! Gets the table over some variables from the table over one fewer, counting as few rows as it can.
//!
//! Adding a variable splits each cell by its states. The coarser table already gives the size of each part, and
//! the largest is the old cell less the others. One more old cell follows whole from the added variable's own table.
//! Only the remaining parts are counted.

use std::sync::Arc;

use arcwright_schema::VariableId;

use super::selection::Selection;
use super::{Table, Tally};
use crate::{Count, CountRequest, CountTable};

/// The rows of one cell of the coarser table in which the added variable has one state.
#[derive(Clone, Copy)]
struct Part {
    cell: u32,
    /// In the new table.
    index: usize,
    coarse_index: usize,
    state: u32,
    total: u64,
}

/// How one table will follow from others.
pub(super) struct Refinement<'a, C> {
    /// The cells that must be counted.
    pub selection: Selection<'a>,
    parts: Vec<Part>,
    cells: Vec<u32>,
    totals: Vec<C>,
    coarse: Table<C>,
    /// The added variable's own table, and the old cell that follows from it.
    spared: Option<(Table<C>, usize)>,
}

impl<C: Count> Tally<'_, C> {
    pub(super) fn refine(&self, variables: &[VariableId]) -> CountTable<C> {
        let columns = self.layout.bit_columns();
        if variables.is_empty() {
            return self.count_whole(&[], &self.by_histogram(&CountRequest::totals(Vec::new())), columns);
        }
        let refinement = self.plan_refinement(variables);
        let counts = self.count_one(&refinement.selection, &columns);
        refinement.finish(counts)
    }

    /// From the cached table that leaves least to count, or else from one that is made now. It needs a variable.
    pub(super) fn plan_refinement<'a>(&'a self, variables: &'a [VariableId]) -> Refinement<'a, C> {
        let with_parts = |(added, coarse)| (added, self.split(variables, added, &coarse), coarse);
        let cached = self.cached_coarser(variables).map(with_parts);
        let cheapest = cached.min_by_key(|(_, parts, _)| by_coarse_cell(parts).map(rest).sum::<u64>());
        let (added, mut parts, coarse) = cheapest.unwrap_or_else(|| {
            let fewest_states = variables.iter().copied().min_by_key(|&id| self.layout.position(id));
            let added = fewest_states.expect("there is a variable");
            with_parts((added, self.by_bits(&without(variables, added))))
        });
        let (cells, totals) = number_cells(&mut parts);
        let marginal = if variables.len() > 1 { self.cached_bits(&[added]) } else { None };
        let costliest = by_coarse_cell(&parts).max_by_key(|siblings| rest(siblings));
        let spared = marginal.zip(costliest.map(|siblings| siblings[0].coarse_index));
        let counted = split_cells(&parts, &spared).flat_map(all_but_largest).map(|part| part.index).collect();
        let selection = Selection::new(self.layout, variables, &cells, counted);
        Refinement { selection, parts, cells, totals, coarse, spared }
    }

    /// The joint counts alone, if they follow from the cache.
    pub(super) fn cached_totals(&self, variables: &[VariableId]) -> Option<Table<C>> {
        self.cached_bits(variables).or_else(|| {
            let (added, coarse) = self.cached_coarser(variables).next()?;
            let (cells, totals) = number_cells(&mut self.split(variables, added, &coarse));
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
                index: 0,
                coarse_index,
                state,
                total,
            }));
        }
        parts
    }
}

impl<C: Count> Refinement<'_, C> {
    /// Fills in the cells that were not counted.
    pub fn finish(self, mut counts: Vec<C>) -> CountTable<C> {
        let Self { parts, cells, totals, coarse, spared, .. } = self;
        let (columns, width) = (coarse.columns.clone(), coarse.columns.len());
        let mut set_to_remainder = |part: &Part, whole: &[C], others: &mut dyn Iterator<Item = Part>| {
            let place = |part: &Part| part.index * width..(part.index + 1) * width;
            counts[place(part)].copy_from_slice(whole);
            for other in others {
                let [rest, other] = counts.get_disjoint_mut([place(part), place(&other)]).expect("the cells differ");
                rest.iter_mut().zip(other).for_each(|(rest, count)| *rest -= *count);
            }
        };
        for siblings in split_cells(&parts, &spared) {
            let whole = coarse.row(siblings[0].coarse_index, &columns);
            set_to_remainder(&largest(siblings), whole, &mut all_but_largest(siblings));
        }
        if let Some((marginal, spared)) = &spared {
            for part in parts.iter().filter(|part| part.coarse_index == *spared) {
                let whole = marginal.row(marginal.cells.partition_point(|&state| state < part.state), &columns);
                let others = parts.iter().filter(|other| other.state == part.state && other.cell != part.cell);
                set_to_remainder(part, whole, &mut others.copied());
            }
        }
        CountTable { cells, totals, columns, counts }
    }
}

/// The parts of each old cell but the spared one.
fn split_cells<'a, T>(parts: &'a [Part], spared: &Option<(T, usize)>) -> impl Iterator<Item = &'a [Part]> + use<'a, T> {
    let spared = spared.as_ref().map(|&(_, index)| index);
    by_coarse_cell(parts).filter(move |siblings| Some(siblings[0].coarse_index) != spared)
}

fn without(variables: &[VariableId], variable: VariableId) -> Vec<VariableId> {
    variables.iter().copied().filter(|&other| other != variable).collect()
}

/// Gives each part its index in the new table, and returns that table's cells and totals.
fn number_cells<C: Count>(parts: &mut [Part]) -> (Vec<u32>, Vec<C>) {
    let mut sorted: Vec<&mut Part> = parts.iter_mut().collect();
    sorted.sort_by_key(|part| part.cell);
    sorted.iter_mut().enumerate().for_each(|(index, part)| part.index = index);
    sorted.iter().map(|part| (part.cell, C::from_wide(part.total))).unzip()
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
