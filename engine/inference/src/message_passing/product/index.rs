//! The training rows as bit columns, laid out for one target.
//!
//! The rows are grouped by their target value and by each binary digit that is set in their weight. All rows of a
//! group then count alike, so its weight at each number of matches is a count of bits.

use std::ops::Range;

use arcwright_model::InstanceGraph;
use arcwright_schema::{Schema, StateCode, VariableId};
use fearless_simd::{Level, dispatch};

use super::Matches;
use super::kernel::{self, STRIPE_ROWS, Stripe, TILE_STRIPES};
use crate::message_passing::evidence;

/// A variable with more states keeps its codes, from which a question's one bit column is made.
const MOST_BIT_COLUMNS: usize = 64;
/// An index that has more places than this for each row is no faster than a scan.
const MOST_PLACES_FOR_A_ROW: usize = 32;

#[derive(Debug)]
pub(super) struct Index {
    target: VariableId,
    target_states: usize,
    groups: Vec<Group>,
    stripes: usize,
    columns: Vec<Column>,
}

#[derive(Debug)]
struct Group {
    state: StateCode,
    /// Each row weighs `2^digit`.
    digit: u32,
    rows: usize,
    stripes: Range<usize>,
}

#[derive(Debug)]
enum Column {
    /// One bit column after another, for each state.
    Bits(Vec<Stripe>),
    Codes(Vec<u16>),
}

#[derive(Default)]
pub(super) struct IndexScratch {
    /// The bit columns of the evidence on variables that keep their codes.
    made: Vec<Stripe>,
    counters: Vec<Stripe>,
    tally: Vec<u64>,
}

impl Index {
    pub fn bytes(schema: &Schema, places: usize) -> usize {
        let bits = |states: usize| if states > MOST_BIT_COLUMNS { 16 } else { states };
        schema.variables().iter().map(|variable| bits(variable.state_count())).sum::<usize>() * places / 8
    }

    /// `None` if a scan would be as fast, or if `reserve` refuses the bytes.
    pub fn new(graph: &InstanceGraph, target: VariableId, reserve: impl FnOnce(usize) -> bool) -> Option<Self> {
        let (schema, weights) = (graph.schema(), &graph.rows().weights);
        let digits = weights.iter().fold(1, |all, weight| all | weight).ilog2() as usize + 1;
        let target_states = schema[target].state_count();
        let for_each_place = |visit: &mut dyn FnMut(usize, usize)| {
            let rows = graph.column(target).iter().zip(weights).enumerate();
            for (row, (&state, &weight)) in rows.filter(|(_, (state, _))| **state != StateCode::MISSING.0) {
                let mut rest = weight;
                while rest != 0 {
                    visit(usize::from(state) * digits + rest.trailing_zeros() as usize, row);
                    rest &= rest - 1;
                }
            }
        };
        let mut sizes = vec![0usize; target_states * digits];
        for_each_place(&mut |group, _| sizes[group] += 1);
        let (mut groups, mut next_places, mut stripes) = (Vec::new(), vec![0; sizes.len()], 0);
        for (group, &rows) in sizes.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            let (state, digit, start) = (StateCode((group / digits) as u16), (group % digits) as u32, stripes);
            (next_places[group], stripes) = (start * STRIPE_ROWS, start + rows.div_ceil(STRIPE_ROWS));
            groups.push(Group { state, digit, rows, stripes: start..stripes });
        }
        let places = stripes * STRIPE_ROWS;
        if places > MOST_PLACES_FOR_A_ROW * weights.len() || !reserve(Self::bytes(schema, places)) {
            return None;
        }

        // A place that pads its group names no row, and so matches nothing.
        let mut rows = vec![u32::MAX; places];
        for_each_place(&mut |group, row| {
            rows[next_places[group]] = row as u32;
            next_places[group] += 1;
        });
        let column = |variable: VariableId| {
            let (cells, states) = (graph.column(variable), schema[variable].state_count());
            let code = |&row: &u32| cells.get(row as usize).copied().unwrap_or(StateCode::MISSING.0);
            let codes: Vec<u16> = rows.iter().map(code).collect();
            if states > MOST_BIT_COLUMNS {
                return Column::Codes(codes);
            }
            let mut bits = Vec::with_capacity(states * stripes);
            (0..states).for_each(|state| kernel::append_bit_column(Level::new(), &codes, state as u16, &mut bits));
            Column::Bits(bits)
        };
        let columns = schema.ids().map(column).collect();
        Some(Self { target, target_states, groups, stripes, columns })
    }

    pub fn count(&self, states: &[u16], scratch: &mut IndexScratch, matches: &mut Matches) {
        let (IndexScratch { made, counters, tally }, level) = (scratch, Level::new());
        let mut bit_columns = Vec::with_capacity(states.len());
        made.clear();
        for (variable, state) in evidence(states, self.target) {
            match &self.columns[variable.index()] {
                Column::Bits(bits) => bit_columns.push(&bits[state.index() * self.stripes..][..self.stripes]),
                Column::Codes(codes) => kernel::append_bit_column(level, codes, state.0, made),
            }
        }
        bit_columns.extend(made.chunks_exact(self.stripes.max(1)));
        matches.reset(self.target_states, bit_columns.len());
        tally.resize(bit_columns.len() + 1, 0);
        dispatch!(level, simd => {
            for group in &self.groups {
                tally.fill(0);
                for start in group.stripes.clone().step_by(TILE_STRIPES) {
                    let tile = start..group.stripes.end.min(start + TILE_STRIPES);
                    kernel::tally_matches(simd, &bit_columns, tile, counters, tally);
                }
                tally[0] = group.rows as u64 - tally[1..].iter().sum::<u64>();
                for (weight, rows) in matches.of_state(group.state).iter_mut().zip(&*tally) {
                    *weight += rows << group.digit;
                }
            }
        });
    }
}
