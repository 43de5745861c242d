//! Why message passing gave its answer.

use arcwright_schema::{StateCode, VariableId};

#[derive(Debug, Clone, PartialEq)]
pub enum Explanation {
    /// The rows that weighed most, heaviest first.
    Product(Vec<WeightyRow>),
    Sum {
        contributions: Vec<Contribution>,
        /// If so, the amounts are beyond the range of a float, and each is given as its share of their total.
        are_shares: bool,
    },
}

/// A training row, with all that equal it.
#[derive(Debug, Clone, PartialEq)]
pub struct WeightyRow {
    /// Each variable's state, or [`StateCode::MISSING`].
    pub cells: Vec<StateCode>,
    /// The number of training rows that it stands for.
    pub weight: f64,
    /// The variables in which it lacks the evidence's value.
    pub differences: Vec<VariableId>,
    /// What it gives to the probability of its target value.
    pub share: f64,
}

/// What one evidence value's wave brought to the target's values.
#[derive(Debug, Clone, PartialEq)]
pub struct Contribution {
    pub variable: VariableId,
    pub state: StateCode,
    /// A message at hop `h` has been dilated `h` times, so the evidence value's own rows deliver at hop 1. The hops
    /// are listed singly, but for the deepest of a long wave.
    pub hops: std::ops::RangeInclusive<u32>,
    /// Each of the target's states that received anything.
    pub amounts: Vec<(StateCode, f64)>,
}
