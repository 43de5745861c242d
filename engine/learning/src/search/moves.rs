//! A change to a graph, and the rule that picks one among near equals.

use arcwright_schema::{Schema, VariableId};

/// In order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveKind {
    Remove,
    Reverse,
    Add,
}

/// The arc is named as it stands before the move.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Move {
    pub kind: MoveKind,
    pub parent: VariableId,
    pub child: VariableId,
    pub gain: f64,
}

/// Goes by names and tolerates rounding, so that the order of rows and columns can't change a result.
#[derive(Clone)]
pub(super) struct TieBreak {
    /// Gains this close are equal.
    pub epsilon: f64,
    /// A move must gain more than this.
    pub least_gain: f64,
    /// The variables in the order of their names, which is where every random choice starts from.
    pub by_name: Vec<VariableId>,
    name_ranks: Vec<usize>,
}

impl TieBreak {
    /// Each resample shuffles the names. A tie that always fell the same way would look like evidence.
    pub fn new(schema: &Schema, rows: f64, resample: Option<u64>) -> Self {
        let (epsilon, mut by_name) = (1e-9 * rows, by_name(schema));
        resample.into_iter().for_each(|seed| fastrand::Rng::with_seed(seed).shuffle(&mut by_name));
        Self { epsilon, least_gain: epsilon, name_ranks: places(&by_name), by_name }
    }

    /// The same rule, where a move may lose.
    pub fn accepting_losses(&self) -> Self {
        Self { least_gain: f64::NEG_INFINITY, ..self.clone() }
    }

    pub fn rank(&self, variable: VariableId) -> usize {
        self.name_ranks[variable.index()]
    }

    /// Among the moves within ε of the best, the first by kind, then child, then parent.
    pub fn choose(&self, moves: impl Iterator<Item = Move> + Clone) -> Option<Move> {
        let best = moves.clone().map(|it| it.gain).reduce(f64::max)?;
        moves
            .filter(|it| self.contends(it.gain, best))
            .min_by_key(|it| (it.kind, self.rank(it.child), self.rank(it.parent)))
    }

    /// Whether a move could be chosen beside one that gains `best`.
    pub fn contends(&self, gain: f64, best: f64) -> bool {
        gain > self.least_gain && gain >= best - self.epsilon
    }
}

pub(super) fn by_name(schema: &Schema) -> Vec<VariableId> {
    let mut ids: Vec<VariableId> = schema.ids().collect();
    ids.sort_unstable_by_key(|&id| &schema[id].name);
    ids
}

/// Where each variable stands in an order.
pub(super) fn places(order: &[VariableId]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, id)| places[id.index()] = place);
    places
}
