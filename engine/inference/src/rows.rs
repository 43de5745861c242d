//! Batches of coded rows, and what becomes of each row.

use std::ops::Range;

use arcwright_schema::{Schema, VariableId};

use crate::InferenceError;
use crate::evidence::UNOBSERVED;

/// Rows by column: one column for each variable of a model.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    columns: &'a [Vec<u16>],
    start: usize,
    count: usize,
}

impl<'a> Rows<'a> {
    /// A cell is a state's code, or `StateCode::MISSING` if it is unobserved. An empty column is never observed.
    pub fn new(schema: &Schema, columns: &'a [Vec<u16>], count: usize) -> Result<Self, InferenceError> {
        let fault = |cause| Err(InferenceError::BadRows(cause));
        if columns.len() != schema.len() {
            return fault(format!("there are {} columns for {} variables", columns.len(), schema.len()));
        }
        for (variable, column) in schema.variables().iter().zip(columns) {
            if !column.is_empty() && column.len() != count {
                return fault(format!("{:?} has {} cells for {count} rows", variable.name, column.len()));
            }
            // The code of an unobserved cell wraps to 0.
            let needed_states = column.iter().fold(0, |most, code| code.wrapping_add(1).max(most));
            if usize::from(needed_states) > variable.state_count() {
                return Err(InferenceError::NoSuchState { variable: variable.name.clone(), state: needed_states - 1 });
            }
        }
        Ok(Self { columns, start: 0, count })
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Those of the rows in `range` that there are.
    pub fn slice(self, range: Range<usize>) -> Self {
        let end = range.end.min(self.count);
        let start = range.start.min(end);
        Self { columns: self.columns, start: self.start + start, count: end - start }
    }

    /// Empty if the rows lack the column.
    pub fn column(&self, variable: VariableId) -> &'a [u16] {
        self.columns[variable.index()].get(self.start..self.start + self.count).unwrap_or_default()
    }

    pub(crate) fn copy_row(&self, row: usize, states: &mut Vec<u16>) {
        states.clear();
        states.extend(self.columns.iter().map(|column| column.get(self.start + row).copied().unwrap_or(UNOBSERVED)));
    }
}

/// How a case was answered.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Exact,
    /// Exact inference would have passed the memory budget. Probabilities come with their largest standard error.
    Sampled {
        standard_error: Option<f64>,
    },
    /// The evidence has probability zero, so there is no answer.
    Impossible,
    /// Sampling took over and found nothing that agrees with the evidence, so there is no answer.
    NoSample,
    /// In an instance graph, no path leads from the evidence to a value of the target.
    Unreached,
}

impl Outcome {
    pub fn is_answered(self) -> bool {
        self.answered().is_ok()
    }

    /// The outcome if there is an answer, and else the reason why not.
    pub fn answered(self) -> Result<Self, InferenceError> {
        match self {
            Self::Impossible => Err(InferenceError::ImpossibleEvidence),
            Self::NoSample => Err(InferenceError::NoSample),
            Self::Unreached => Err(InferenceError::Unreached(None)),
            Self::Exact | Self::Sampled { .. } => Ok(self),
        }
    }
}

/// Probabilities whose ratio is this near to 1 are tied, so that rounding never picks a winner.
pub(crate) const TIE: f64 = 1e-10;

/// The position of the largest probability. The first wins a tie.
pub fn most_probable(probabilities: &[f64]) -> usize {
    let mut best = (0, 0.0);
    for (state, &probability) in probabilities.iter().enumerate() {
        if probability > best.1 * (1.0 + TIE) {
            best = (state, probability);
        }
    }
    best.0
}

/// Scales weights to sum to 1, and says whether any was above 0.
pub(crate) fn normalise(weights: &mut [f64]) -> bool {
    let total: f64 = weights.iter().sum();
    if total > 0.0 {
        weights.iter_mut().for_each(|weight| *weight /= total);
    }
    total > 0.0
}

/// Turns logarithms of weights into probabilities, and says whether any weight was above 0.
pub(crate) fn normalise_logs(logs: &mut [f64]) -> bool {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut().for_each(|log| *log = if *log == top { 1.0 } else { libm::exp(*log - top) });
    normalise(logs)
}
