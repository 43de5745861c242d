//! What a user can choose about a search.

use arcwright_model::Structure;
use arcwright_stats::Score;

use crate::LearnError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    K2,
    Dag,
    K2Transfer,
    DagTransfer,
}

impl Algorithm {
    pub fn default_for(source: Option<&Structure>) -> Self {
        if source.is_some() { Self::DagTransfer } else { Self::Dag }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::K2 => "k2",
            Self::Dag => "dag",
            Self::K2Transfer => "k2-transfer",
            Self::DagTransfer => "dag-transfer",
        }
    }

    fn transfers(self) -> bool {
        matches!(self, Self::K2Transfer | Self::DagTransfer)
    }

    fn follows_an_order(self) -> bool {
        matches!(self, Self::K2 | Self::K2Transfer)
    }
}

#[derive(Debug, Clone)]
pub struct SearchOptions {
    pub algorithm: Algorithm,
    pub score: Score,
    pub max_parents: Option<usize>,
    /// The first variables of K2's order. The others follow as the table has them.
    pub order: Vec<String>,
    pub source: Option<Structure>,
}

impl SearchOptions {
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, score: Score::default(), max_parents: None, order: Vec::new(), source: None }
    }

    /// Refuses whatever is wrong without a look at the data.
    pub fn check(&self) -> Result<(), LearnError> {
        let name = self.algorithm.name();
        let meaningless = |flag| Err(LearnError::MeaninglessFlag { flag, choice: format!("--algorithm {name}") });
        match (self.algorithm.transfers(), &self.source) {
            (true, None) => return Err(LearnError::NoSource(name)),
            (false, Some(_)) => return meaningless("--transfer"),
            _ => {}
        }
        if !self.order.is_empty() && !self.algorithm.follows_an_order() {
            return meaningless("--order");
        }
        Ok(self.score.check()?)
    }
}
