//! What judging a model on rows finds. It is all whole numbers, so parts merge exactly and in any order.

use std::collections::BTreeMap;

use arcwright_schema::{Schema, VariableId};
use serde::{Deserialize, Serialize};

use crate::InferenceError;
use crate::compiled::check_distinct;

/// Logarithms are summed as multiples of `1 / LOG_SCALE`.
const LOG_SCALE: f64 = (1u64 << 40) as f64;
/// Log-loss takes a smaller probability to be this one, so that one row cannot make it infinite.
const LEAST_PROBABILITY: f64 = 1e-15;
/// Log-odds are clipped to this size either way before they are put in bins.
const LOG_ODDS_LIMIT: f64 = 32.0;
/// The most score bins of one target, over all its states.
const SCORE_BINS: usize = 1 << 16;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub rows: u64,
    /// Rows of probability zero. The log-likelihood leaves them out.
    pub impossible_rows: u64,
    /// Rows for which some figure came from sampling.
    pub sampled_rows: u64,
    /// In units of 2⁻⁴⁰.
    pub log_likelihood_sum: i128,
    /// One for each variable of the model, or none if nothing was judged.
    pub variables: Vec<VariableJudgement>,
    pub target: Option<TargetJudgement>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VariableJudgement {
    /// The rows in which the variable's most probable state, given the other cells, is the true one.
    pub correct: u64,
    /// The judged rows, by their true state.
    pub state_counts: Vec<u64>,
}

/// Covers the judged rows in which the target has a posterior.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetJudgement {
    pub states: u32,
    /// At `true state · states + predicted state`.
    pub confusion: Vec<u64>,
    /// In units of 2⁻⁴⁰.
    pub log_loss_sum: i128,
    /// The occupied bins of each state's log-odds, by `state · bins for a state + bin`. At most 65,536.
    pub scores: BTreeMap<u32, ScoreBin>,
}

/// The rows that gave one state nearly the same probability.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoreBin {
    /// Those that have the state.
    pub positives: u64,
    pub negatives: u64,
}

impl Judgement {
    /// Adds the judgement of other rows by the same judge.
    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.impossible_rows += other.impossible_rows;
        self.sampled_rows += other.sampled_rows;
        self.log_likelihood_sum += other.log_likelihood_sum;
        self.variables.resize(self.variables.len().max(other.variables.len()), VariableJudgement::default());
        for (mine, theirs) in self.variables.iter_mut().zip(&other.variables) {
            mine.correct += theirs.correct;
            add_counts(&mut mine.state_counts, &theirs.state_counts);
        }
        if let Some(theirs) = &other.target {
            self.target.get_or_insert_default().merge(theirs);
        }
    }

    /// The mean for each possible row.
    pub fn log_likelihood(&self) -> Option<f64> {
        share(self.log_likelihood_sum as f64 / LOG_SCALE, self.rows - self.impossible_rows)
    }

    /// The mean over the variables that were judged in any row.
    pub fn mean_accuracy(&self) -> Option<f64> {
        let accuracies = self.variables.iter().filter_map(VariableJudgement::accuracy);
        share(accuracies.clone().sum(), accuracies.count() as u64)
    }
}

impl VariableJudgement {
    pub fn judged(&self) -> u64 {
        self.state_counts.iter().sum()
    }

    pub fn accuracy(&self) -> Option<f64> {
        share(self.correct as f64, self.judged())
    }

    /// The commonest state's share of the judged rows.
    pub fn baseline(&self) -> Option<f64> {
        share(*self.state_counts.iter().max()? as f64, self.judged())
    }
}

impl TargetJudgement {
    /// A confusion table has the square of this many cells.
    pub const MAX_STATES: usize = 256;

    /// Refuses a target that the schema lacks, or that has too many states.
    pub(crate) fn check(schema: &Schema, target: Option<VariableId>) -> Result<(), InferenceError> {
        check_distinct(schema, target.as_slice())?;
        let limit = Self::MAX_STATES;
        match target.map(|target| &schema[target]).filter(|target| target.state_count() > limit) {
            Some(target) => {
                let (variable, states) = (target.name.clone(), target.state_count());
                Err(InferenceError::TooManyTargetStates { variable, states, limit })
            }
            None => Ok(()),
        }
    }

    pub(crate) fn new(states: usize) -> Self {
        Self { states: states as u32, confusion: vec![0; states * states], ..Self::default() }
    }

    pub(crate) fn add(&mut self, truth: usize, predicted: usize, posterior: &[f64], weight: u64) {
        self.confusion[truth * posterior.len() + predicted] += weight;
        self.log_loss_sum -= i128::from(weight) * fixed_log(libm::log(posterior[truth].max(LEAST_PROBABILITY)));
        let bins = self.bins_for_a_state();
        for (state, &probability) in posterior.iter().enumerate() {
            let position = (libm::log(probability / (1.0 - probability)) / LOG_ODDS_LIMIT + 1.0) / 2.0;
            let bin = ((position * f64::from(bins)).round() as u32).min(bins - 1);
            let bin = self.scores.entry(state as u32 * bins + bin).or_default();
            *(if state == truth { &mut bin.positives } else { &mut bin.negatives }) += weight;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.states = self.states.max(other.states);
        self.log_loss_sum += other.log_loss_sum;
        add_counts(&mut self.confusion, &other.confusion);
        for (&key, theirs) in &other.scores {
            let mine = self.scores.entry(key).or_default();
            mine.positives += theirs.positives;
            mine.negatives += theirs.negatives;
        }
    }

    /// For each true state, the rows by their predicted state.
    pub fn confusion_rows(&self) -> impl Iterator<Item = &[u64]> {
        self.confusion.chunks(self.states.max(1) as usize)
    }

    /// The mean of `−ln P(true state)`.
    pub fn log_loss(&self) -> Option<f64> {
        share(self.log_loss_sum as f64 / LOG_SCALE, self.confusion.iter().sum())
    }

    /// The area under the ROC curve of each state against the rest, averaged over the states that have one.
    pub fn auc(&self) -> Option<f64> {
        let areas = (0..self.states).filter_map(|state| self.state_auc(state));
        share(areas.clone().sum(), areas.count() as u64)
    }

    /// The chance that a row with the state scores above one without. Rows in one bin are tied, and count half.
    fn state_auc(&self, state: u32) -> Option<f64> {
        let bins = self.bins_for_a_state();
        let (mut wins, mut positives, mut negatives) = (0.0, 0.0, 0.0);
        for (_, bin) in self.scores.range(state * bins..(state + 1) * bins) {
            wins += bin.positives as f64 * (negatives + bin.negatives as f64 / 2.0);
            positives += bin.positives as f64;
            negatives += bin.negatives as f64;
        }
        (positives * negatives > 0.0).then(|| wins / (positives * negatives))
    }

    fn bins_for_a_state(&self) -> u32 {
        SCORE_BINS as u32 / self.states
    }
}

pub(crate) fn fixed_log(log: f64) -> i128 {
    (log * LOG_SCALE).round() as i128
}

fn share(sum: f64, count: u64) -> Option<f64> {
    (count > 0).then(|| sum / count as f64)
}

fn add_counts(mine: &mut Vec<u64>, theirs: &[u64]) {
    mine.resize(mine.len().max(theirs.len()), 0);
    mine.iter_mut().zip(theirs).for_each(|(mine, theirs)| *mine += theirs);
}
