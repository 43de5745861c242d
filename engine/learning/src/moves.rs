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
pub(crate) struct TieBreak {
    /// A move must gain more than this, and gains this close are equal.
    pub epsilon: f64,
    name_ranks: Vec<u32>,
}

impl TieBreak {
    pub fn new(schema: &Schema, rows: u64) -> Self {
        let mut name_ranks = vec![0; schema.len()];
        by_name(schema).into_iter().zip(0..).for_each(|(id, rank)| name_ranks[id.index()] = rank);
        Self { epsilon: 1e-9 * rows as f64, name_ranks }
    }

    /// The preferred move, if any gains.
    pub fn choose(&self, moves: &[Move]) -> Option<Move> {
        self.preferred(moves.iter().filter(|it| it.gain > self.epsilon))
    }

    /// The preferred move, even if all lose.
    pub fn least_bad(&self, moves: &[Move]) -> Option<Move> {
        self.preferred(moves.iter())
    }

    /// Among the moves within ε of the best, the first by kind, then child, then parent.
    fn preferred<'a>(&self, moves: impl Iterator<Item = &'a Move> + Clone) -> Option<Move> {
        let best = moves.clone().map(|it| it.gain).reduce(f64::max)?;
        let rank = |id: VariableId| self.name_ranks[id.index()];
        let tied = moves.filter(|it| it.gain >= best - self.epsilon);
        tied.min_by_key(|it| (it.kind, rank(it.child), rank(it.parent))).copied()
    }

    /// Whether a move could be chosen beside one that gains `best`.
    pub fn contends(&self, gain: f64, best: f64) -> bool {
        gain > self.epsilon && gain >= best - self.epsilon
    }
}

pub(crate) fn by_name(schema: &Schema) -> Vec<VariableId> {
    let mut ids: Vec<VariableId> = schema.ids().collect();
    ids.sort_unstable_by_key(|&id| &schema[id].name);
    ids
}
