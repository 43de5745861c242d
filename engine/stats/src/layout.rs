//! Where each variable's counts lie in a row of a count table.

use std::ops::Range;

use arcwright_schema::{Schema, StateCode, VariableId};

use crate::{MAX_TABLE_CELLS, StatsError, View};

/// Variables with at most this many states always get row bits.
const FEW_STATES: usize = 32;
/// Up to here bits still beat a histogram, but they take more room than the file did, so they have a budget.
const MANY_STATES: usize = 128;
const MANY_STATES_BUDGET_BITS: u64 = 8 * (256 << 20);

/// Lines the variables up as candidate parents, fewest states first.
///
/// Penalties and table sizes grow with a parent's states, so the candidates worth trying are always a prefix.
/// Each has a column for every state but its last, whose count follows by subtraction.
#[derive(Debug)]
pub struct Layout {
    state_counts: Vec<usize>,
    candidates: Vec<VariableId>,
    positions: Vec<usize>,
    /// The first column of each candidate, and then the number of columns.
    offsets: Vec<usize>,
    bit_candidates: usize,
}

impl Layout {
    pub fn new(schema: &Schema, dataset_rows: u64) -> Self {
        let state_counts: Vec<usize> = schema.variables().iter().map(|variable| variable.state_count()).collect();
        let mut candidates: Vec<VariableId> = schema.ids().collect();
        candidates.sort_by_key(|id| state_counts[id.index()]);
        let mut positions = vec![0; candidates.len()];
        let mut offsets = vec![0];
        let (mut bit_candidates, mut budgeted_bits) = (0, 0u64);
        for (position, id) in candidates.iter().enumerate() {
            let states = state_counts[id.index()];
            positions[id.index()] = position;
            offsets.push(offsets[position] + states - 1);
            if states > FEW_STATES {
                budgeted_bits = budgeted_bits.saturating_add(dataset_rows.saturating_mul(states as u64));
            }
            if states <= MANY_STATES && budgeted_bits <= MANY_STATES_BUDGET_BITS {
                bit_candidates = position + 1;
            }
        }
        Self { state_counts, candidates, positions, offsets, bit_candidates }
    }

    pub fn variable_count(&self) -> usize {
        self.candidates.len()
    }

    pub(crate) fn states(&self, variable: VariableId) -> usize {
        self.state_counts[variable.index()]
    }

    pub(crate) fn candidates(&self) -> &[VariableId] {
        &self.candidates
    }

    pub(crate) fn position(&self, variable: VariableId) -> usize {
        self.positions[variable.index()]
    }

    /// The candidates whose states are also kept as bits by row.
    pub(crate) fn bit_candidates(&self) -> Range<usize> {
        0..self.bit_candidates
    }

    pub(crate) fn columns(&self, candidates: &Range<usize>) -> Range<usize> {
        self.offsets[candidates.start]..self.offsets[candidates.end]
    }

    /// The end of the longest run of candidates from `start` that has at most so many columns.
    pub(crate) fn end_within(&self, start: usize, columns: usize) -> usize {
        self.offsets.partition_point(|&offset| offset <= self.offsets[start] + columns) - 1
    }

    /// The columns of the bit candidates.
    pub(crate) fn bit_columns(&self) -> Range<usize> {
        self.columns(&self.bit_candidates())
    }

    /// The variable and state that a column counts.
    pub(crate) fn column_state(&self, column: usize) -> (VariableId, usize) {
        let position = self.offsets.partition_point(|&offset| offset <= column) - 1;
        (self.candidates[position], column - self.offsets[position])
    }

    /// The number of cells of a table over variables that [`Self::check`] has passed.
    pub(crate) fn cells(&self, variables: &[VariableId]) -> usize {
        variables.iter().map(|&id| self.states(id)).product()
    }

    /// The digit of `variable` in the cell numbers of a table over `variables`, where the first varies slowest.
    pub(crate) fn digit(&self, variables: &[VariableId], variable: VariableId) -> Digit {
        let later = &variables[variables.partition_point(|&other| other <= variable)..];
        Digit { stride: self.cells(later) as u32, states: self.states(variable) as u32 }
    }

    pub(crate) fn check_view(&self, view: &View) -> Result<(), StatsError> {
        let is_known = |id: &VariableId| id.index() < self.variable_count();
        let has_state = |id, state: StateCode| state == StateCode::MISSING || state.index() < self.states(id);
        let is_sound = view.complete_in.iter().chain(&view.incomplete_in).all(is_known)
            && view.conditions.iter().all(|it| is_known(&it.variable) && has_state(it.variable, it.state));
        if is_sound { Ok(()) } else { Err(StatsError::Malformed("a view names an unknown variable or state")) }
    }

    pub(crate) fn check(&self, variables: &[VariableId]) -> Result<(), StatsError> {
        if !variables.is_sorted_by(|a, b| a < b)
            || variables.last().is_some_and(|id| id.index() >= self.positions.len())
        {
            return Err(StatsError::Malformed("a variable is repeated or unknown"));
        }
        let cells = variables.iter().fold(1u64, |cells, &id| cells.saturating_mul(self.states(id) as u64));
        if cells > MAX_TABLE_CELLS { Err(StatsError::Malformed("a table is too large")) } else { Ok(()) }
    }
}

/// One variable's place in mixed-radix cell numbers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Digit {
    pub stride: u32,
    pub states: u32,
}

impl Digit {
    pub fn of(self, cell: u32) -> u32 {
        cell / self.stride % self.states
    }

    /// The cell's number in the table without this variable.
    pub fn remove(self, cell: u32) -> u32 {
        cell / (self.stride * self.states) * self.stride + cell % self.stride
    }

    /// The inverse of [`Self::remove`].
    pub fn insert(self, cell: u32, state: u32) -> u32 {
        (cell / self.stride * self.states + state) * self.stride + cell % self.stride
    }

    /// The cell's number in the table where this variable varies fastest.
    pub fn move_last(self, cell: u32) -> u32 {
        self.remove(cell) * self.states + self.of(cell)
    }
}
