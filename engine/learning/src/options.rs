//! What a user can choose about learning.

use std::time::Instant;

use arcwright_model::Structure;
use arcwright_stats::{DEFAULT_MAX_TABLE_CELLS, Score, ScoreKind, StatsError};

use crate::{Constraints, LearnError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    K2,
    Dag,
    K2Transfer,
    DagTransfer,
    Tabu,
    OrderSearch,
    Tan,
    Adapt,
}

impl Algorithm {
    pub fn default_for(source: Option<&Structure>) -> Self {
        match source {
            None => Self::OrderSearch,
            Some(Structure::Arcs(_)) => Self::DagTransfer,
            Some(Structure::Network(_)) => Self::Adapt,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::K2 => "k2",
            Self::Dag => "dag",
            Self::K2Transfer => "k2-transfer",
            Self::DagTransfer => "dag-transfer",
            Self::Tabu => "tabu",
            Self::OrderSearch => "order-search",
            Self::Tan => "tan",
            Self::Adapt => "adapt",
        }
    }

    pub(crate) fn transfers(self) -> bool {
        matches!(self, Self::K2Transfer | Self::DagTransfer | Self::Adapt)
    }
}

/// How probability tables are made.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FitOptions {
    /// The count added to every cell. The default is one over the child's number of states.
    pub smoothing: Option<f64>,
    pub max_table_cells: u64,
    /// Whether missing cells are drawn by EM. If not, they must have a state of their own or be out of view.
    pub draws_missing: bool,
    pub seed: u64,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self { smoothing: None, max_table_cells: DEFAULT_MAX_TABLE_CELLS, draws_missing: false, seed: 0 }
    }
}

impl FitOptions {
    pub fn check(&self) -> Result<(), LearnError> {
        StatsError::check_range("--smoothing", self.smoothing.unwrap_or_default(), 0.0, 1e9)?;
        Ok(Score { max_table_cells: self.max_table_cells, ..Score::default() }.check()?)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BootstrapOptions {
    pub resamples: u32,
    /// The confidence that an arc must pass. By default it is estimated from the confidences.
    pub threshold: Option<f64>,
}

#[derive(Debug, Clone)]
pub struct LearnOptions {
    pub algorithm: Algorithm,
    /// The default is BIC. The limit on a table's cells is taken from `fit`.
    pub score: Option<Score>,
    pub fit: FitOptions,
    pub max_parents: Option<usize>,
    /// The first variables of K2's order. The others follow as the table has them.
    pub order: Vec<String>,
    pub source: Option<Structure>,
    pub restarts: Option<u32>,
    pub target: Option<String>,
    pub constraints: Constraints,
    pub bootstrap: Option<BootstrapOptions>,
    /// When the search must settle for the best graph so far.
    pub deadline: Option<Instant>,
}

impl LearnOptions {
    pub fn new(algorithm: Algorithm) -> Self {
        Self {
            algorithm,
            score: None,
            fit: FitOptions::default(),
            max_parents: None,
            order: Vec::new(),
            source: None,
            restarts: None,
            target: None,
            constraints: Constraints::default(),
            bootstrap: None,
            deadline: None,
        }
    }

    /// Refuses whatever is wrong without a look at the data.
    pub fn check(&self) -> Result<(), LearnError> {
        use Algorithm::{Adapt, Dag, K2, K2Transfer, OrderSearch, Tan};
        let algorithm = self.algorithm;
        let flags = [
            ("--transfer", self.source.is_some(), algorithm.transfers()),
            ("--order", !self.order.is_empty(), matches!(algorithm, K2 | K2Transfer)),
            ("--restarts", self.restarts.is_some(), matches!(algorithm, K2 | Dag | OrderSearch)),
            ("--score", self.score.is_some(), algorithm != Adapt),
            ("--smoothing", self.fit.smoothing.is_some(), algorithm != Adapt),
            ("--max-parents", self.max_parents.is_some(), algorithm != Tan),
        ];
        if let Some((flag, ..)) = flags.into_iter().find(|(_, is_given, applies)| *is_given && !applies) {
            return Err(LearnError::MeaninglessFlag { flag, choice: format!("--algorithm {}", algorithm.name()) });
        }
        let needs = |what| Err(LearnError::Needs { algorithm: algorithm.name(), what });
        match &self.source {
            None if algorithm.transfers() => return needs("a source: give one with --transfer"),
            Some(Structure::Arcs(_)) if algorithm == Adapt => return needs("a source with tables, not a list of arcs"),
            _ if algorithm == Tan && self.target.is_none() => return needs("a --target"),
            _ => {}
        }
        StatsError::check_range("--restarts", self.restarts.unwrap_or(0).into(), 0.0, 1e6)?;
        if let Some(BootstrapOptions { resamples, threshold }) = self.bootstrap {
            StatsError::check_range("--bootstrap", resamples.into(), 1.0, 1e5)?;
            StatsError::check_range("--threshold", threshold.unwrap_or(0.0), 0.0, 1.0)?;
        }
        self.fit.check()?;
        self.constraints.check(self.max_parents)?;
        Ok(self.effective_score().check()?)
    }

    pub(crate) fn effective_score(&self) -> Score {
        let score = Score { max_table_cells: self.fit.max_table_cells, ..self.score.unwrap_or_default() };
        if self.algorithm == Algorithm::Adapt { Score { kind: ScoreKind::Flat, ..score } } else { score }
    }

    pub(crate) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
