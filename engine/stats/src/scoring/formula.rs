//! Every score is `Σ_j [Σ_k cell(n_jk) − configuration(n_j)] − penalty`; this file says what those three are.

use std::sync::Arc;

use super::terms::{Term, Terms};
use crate::{MAX_TABLE_CELLS, StatsError};

pub const DEFAULT_MAX_TABLE_CELLS: u64 = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum ScoreKind {
    LogLikelihood,
    Aic,
    #[default]
    Bic,
    K2,
    Bdeu,
    Bds,
    /// The marginal likelihood with one prior row for each parent configuration, which `adapt` builds on.
    Flat,
}

impl ScoreKind {
    pub fn has_penalty(self) -> bool {
        matches!(self, Self::Aic | Self::Bic)
    }

    pub fn has_equivalent_sample_size(self) -> bool {
        matches!(self, Self::Bdeu | Self::Bds)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Score {
    pub kind: ScoreKind,
    pub penalty: f64,
    pub equivalent_sample_size: f64,
    /// No addition makes a family's table larger than this.
    pub max_table_cells: u64,
}

impl Default for Score {
    fn default() -> Self {
        let kind = ScoreKind::default();
        Self { kind, penalty: 1.0, equivalent_sample_size: 1.0, max_table_cells: DEFAULT_MAX_TABLE_CELLS }
    }
}

impl Score {
    pub fn check(&self) -> Result<(), StatsError> {
        StatsError::check_range("--penalty", self.penalty, 0.0, 1e9)?;
        StatsError::check_range("--ess", self.equivalent_sample_size, 1e-6, 1e6)?;
        StatsError::check_range("--max-table-cells", self.max_table_cells as f64, 1.0, MAX_TABLE_CELLS as f64)
    }
}

/// The weight of all rows, as it is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Total {
    pub count: u64,
    /// Every count has this many bits after the point. It is 0 unless rows have weights, or draws are pooled.
    pub fraction_bits: i32,
}

impl Total {
    /// The rows that a count stands for.
    pub fn rows_of(&self, count: u64) -> f64 {
        count as f64 * libm::ldexp(1.0, -self.fraction_bits)
    }

    /// `N`
    pub fn rows(&self) -> f64 {
        self.rows_of(self.count)
    }
}

#[derive(Clone)]
pub(super) struct FamilyTerms {
    pub cell: Arc<Terms>,
    pub configuration: Arc<Terms>,
}

pub(super) struct Formula {
    score: Score,
    total: Total,
    /// Fixed-point numbers have this many bits after the point.
    fraction_bits: i32,
    unit: f64,
    penalty_per_parameter: f64,
    /// Present for the scores that are a log-likelihood less a penalty.
    likelihood_terms: Option<FamilyTerms>,
}

impl Formula {
    pub fn new(score: Score, total: Total) -> Self {
        // No score's data term exceeds 128 for each row, where a light row can count for as much as a whole one.
        let most_rows = total.rows().max(1e6);
        let fraction_bits = 62 - 7 - libm::ceil(libm::log2(most_rows)) as i32;
        let penalty_per_parameter = match score.kind {
            ScoreKind::Aic => score.penalty,
            ScoreKind::Bic => score.penalty * libm::log(total.rows().max(1.0)) / 2.0,
            _ => 0.0,
        };
        let is_likelihood = matches!(score.kind, ScoreKind::LogLikelihood | ScoreKind::Aic | ScoreKind::Bic);
        let likelihood_terms = is_likelihood.then(|| {
            let terms = Terms::shared(
                Term::NLogN,
                total.fraction_bits,
                fraction_bits,
                total.count.next_multiple_of(1 << 9).min(1 << 16),
            );
            FamilyTerms { cell: terms.clone(), configuration: terms }
        });
        let unit = libm::ldexp(1.0, -fraction_bits);
        Self { score, total, fraction_bits, unit, penalty_per_parameter, likelihood_terms }
    }

    pub fn total(&self) -> Total {
        self.total
    }

    pub fn max_table_cells(&self) -> u64 {
        self.score.max_table_cells
    }

    pub fn value(&self, fixed_point: i64) -> f64 {
        fixed_point as f64 * self.unit
    }

    pub fn penalty(&self, child_states: usize, configurations: usize) -> f64 {
        self.penalty_per_parameter * (configurations as f64 * (child_states - 1) as f64)
    }

    /// Whether a configuration in which the child has only one state adds nothing.
    pub fn ignores_certainty(&self) -> bool {
        self.likelihood_terms.is_some()
    }

    pub fn needs_occurring_configurations(&self) -> bool {
        self.score.kind == ScoreKind::Bds
    }

    pub fn terms(&self, child_states: usize, configurations: usize, occurring_configurations: usize) -> FamilyTerms {
        if let Some(terms) = &self.likelihood_terms {
            return terms.clone();
        }
        // Priors that differ from family to family are seldom met again, so they get short tables.
        let (states, sample_size) = (child_states as f64, self.score.equivalent_sample_size);
        let (configuration_prior, tabulated) = match self.score.kind {
            ScoreKind::Bdeu => (sample_size / configurations as f64, 1 << 11),
            ScoreKind::Bds => (sample_size / occurring_configurations.max(1) as f64, 1 << 8),
            ScoreKind::Flat => (1.0, 1 << 14),
            _ => (states, 1 << 14),
        };
        let tabulated = self.total.count.next_power_of_two().min(tabulated);
        let terms = |prior: f64| {
            Terms::shared(Term::log_rising(prior), self.total.fraction_bits, self.fraction_bits, tabulated)
        };
        FamilyTerms { cell: terms(configuration_prior / states), configuration: terms(configuration_prior) }
    }

    /// The lowest log-likelihood that a child can have, `−N ln r`, in fixed point.
    pub fn worst_fit(&self, child_states: usize) -> i64 {
        (-self.greatest_entropy(child_states) / self.unit) as i64
    }

    /// A new parent tells no more than is unknown about the child, nor more than its own states can hold.
    pub fn greatest_gain(&self, data_term: i64, parent_states: usize) -> f64 {
        match self.likelihood_terms {
            Some(_) => self.greatest_entropy(parent_states).min(-self.value(data_term)),
            None => f64::INFINITY,
        }
    }

    fn greatest_entropy(&self, states: usize) -> f64 {
        self.total.rows() * libm::log(states as f64)
    }
}
