//! Posteriors from a variable's Markov blanket alone, for a tile of rows at a time.
//!
//! `ln P(x | the rest) = ln P(x | parents) + Σ ln P(child | its parents) + constant`.

use std::ops::Range;

use arcwright_schema::VariableId;
use fearless_simd::{Level, dispatch};

use crate::evidence::UNOBSERVED;
use crate::{CompiledModel, Rows};

pub(crate) const TILE_ROWS: usize = 128;

/// A value for each row of a tile. Those past the batch's end belong to rows in which nothing is observed.
pub(crate) type PerRow<T> = [T; TILE_ROWS];

/// Where the rows of a tile fall in one family's table.
#[derive(Clone)]
pub(crate) struct Place {
    /// The family's own variable, as the rows have it.
    pub codes: PerRow<u16>,
    /// With unobserved members taken to have their first state.
    pub cells: PerRow<u32>,
    /// The number of unobserved members.
    pub gaps: PerRow<u32>,
}

pub(crate) struct Tile<'a> {
    model: &'a CompiledModel,
    /// The families whose places are kept up to date.
    families: &'a [VariableId],
    members: Vec<VariableId>,
    places: Vec<Place>,
    /// For each state of the variable last weighed, the logarithm of its weight.
    pub logs: Vec<PerRow<f64>>,
    /// Whether the whole blanket of the variable last weighed is observed. Elsewhere `logs` mean nothing.
    pub covered: PerRow<bool>,
}

impl<'a> Tile<'a> {
    pub fn new(model: &'a CompiledModel, families: &'a [VariableId]) -> Self {
        let members = families.iter().flat_map(|&family| &model.family(family).members);
        let mut members: Vec<_> = members.map(|axis| axis.variable).collect();
        members.sort_unstable();
        members.dedup();
        let place = Place { codes: [UNOBSERVED; TILE_ROWS], cells: [0; TILE_ROWS], gaps: [0; TILE_ROWS] };
        let places = vec![place; model.families.len()];
        Self { model, families, members, places, logs: Vec::new(), covered: [false; TILE_ROWS] }
    }

    /// The rows of each tile of a batch.
    pub fn ranges(rows: Rows) -> impl Iterator<Item = Range<usize>> {
        (0..rows.count()).step_by(TILE_ROWS).map(move |start| start..rows.count().min(start + TILE_ROWS))
    }

    pub fn place(&self, family: VariableId) -> &Place {
        &self.places[family.index()]
    }

    pub fn load(&mut self, rows: Rows, range: Range<usize>) {
        for &member in &self.members {
            let given = rows.column(member).get(range.clone()).unwrap_or_default();
            let (codes, rest) = self.places[member.index()].codes.split_at_mut(given.len());
            codes.copy_from_slice(given);
            rest.fill(UNOBSERVED);
        }
        dispatch!(Level::new(), _ => {
            for &family in self.families {
                let (mut cells, mut gaps) = ([0; TILE_ROWS], [0; TILE_ROWS]);
                for axis in &self.model.family(family).members {
                    let codes = &self.places[axis.variable.index()].codes;
                    for row in 0..TILE_ROWS {
                        cells[row] += state_or_first(codes[row]) * axis.stride;
                        gaps[row] += u32::from(codes[row] == UNOBSERVED);
                    }
                }
                let place = &mut self.places[family.index()];
                (place.cells, place.gaps) = (cells, gaps);
            }
        });
    }

    /// Fills `logs` and `covered`, taking no notice of the variable's own cells.
    pub fn weigh(&mut self, variable: VariableId) {
        let family = self.model.family(variable);
        let codes = &self.places[variable.index()].codes;
        self.logs.clear();
        self.logs.resize(family.states, [0.0; TILE_ROWS]);
        let mut covered = [true; TILE_ROWS];
        dispatch!(Level::new(), _ => {
            for owner in &family.occurrences {
                let place = &self.places[owner.variable.index()];
                let mut first_cells = [0; TILE_ROWS];
                for row in 0..TILE_ROWS {
                    first_cells[row] = place.cells[row] - state_or_first(codes[row]) * owner.stride;
                    covered[row] &= place.gaps[row] == u32::from(codes[row] == UNOBSERVED);
                }
                let table = &self.model.family(owner.variable).log_table;
                for (state, logs) in self.logs.iter_mut().enumerate() {
                    add_cells(logs, &table[state * owner.stride as usize..], &first_cells);
                }
            }
        });
        self.covered = covered;
    }
}

#[inline(always)]
fn state_or_first(code: u16) -> u32 {
    if code == UNOBSERVED { 0 } else { u32::from(code) }
}

/// `sums[row] += table[cells[row]]`. Clamping in place of a bounds check lets the loop become vector gathers.
#[inline(always)]
pub(crate) fn add_cells(sums: &mut PerRow<f64>, table: &[f64], cells: &PerRow<u32>) {
    let Some(last) = table.len().checked_sub(1) else { return };
    for row in 0..TILE_ROWS {
        sums[row] += table[last.min(cells[row] as usize)];
    }
}
