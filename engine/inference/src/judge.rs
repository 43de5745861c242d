//! Judges a model on rows: how likely it finds them, and how well it predicts each cell from the rest of its row.

use std::ops::Range;
use std::sync::Arc;

use arcwright_model::Network;
use arcwright_schema::{StateCode, VariableId};
use fearless_simd::{Level, dispatch};

use crate::blanket::{PerRow, TILE_ROWS, Tile, add_cells};
use crate::evidence::{Evidence, Reach, UNOBSERVED};
use crate::judgement::fixed_log;
use crate::rows::{TIE, normalise, normalise_logs};
use crate::solver::Solver;
use crate::{
    CompiledModel, DEFAULT_MEMORY_BUDGET, InferenceError, Judgement, Outcome, Rows, TargetJudgement, VariableJudgement,
    most_probable,
};

/// An unobserved cell is summed out, and is not judged. A cell that holds its variable's missing state is evidence
/// like any other, but is not judged either, and that state is never predicted.
#[derive(Debug)]
pub struct Judge {
    model: CompiledModel,
    target: Option<VariableId>,
}

impl Judge {
    /// A `target` also gets a confusion table, log-loss and AUC.
    pub fn new(network: Arc<Network>, target: Option<VariableId>) -> Result<Self, InferenceError> {
        let model = CompiledModel::new(network, DEFAULT_MEMORY_BUDGET)?;
        TargetJudgement::check(model.schema(), target)?;
        Ok(Self { model, target })
    }

    /// Takes a column for each variable of the model, as [`Rows::new`] does.
    pub fn judge(&self, columns: &[Vec<u16>]) -> Result<Judgement, InferenceError> {
        self.judge_weighted(columns, None)
    }

    /// The same, with each row counted as often as it weighs.
    pub fn judge_weighted(&self, columns: &[Vec<u16>], weights: Option<&[u32]>) -> Result<Judgement, InferenceError> {
        let model = &self.model;
        let rows = Rows::new(model.schema(), columns, columns.iter().map(Vec::len).max().unwrap_or(0))?;
        let weights: Vec<u64> = (0..rows.count()).map(|row| weights.map_or(1, |it| it[row].into())).collect();
        let variables: Vec<_> = model.schema().ids().collect();
        let unjudged = |states| VariableJudgement { correct: 0, state_counts: vec![0; states] };
        let mut hearing = Hearing {
            model,
            target: self.target,
            rows,
            weights: &weights,
            tile: Tile::new(model, &variables),
            solver: Solver::new(model, 0),
            states: Vec::new(),
            posterior: Vec::new(),
            sampled: [false; TILE_ROWS],
            judgement: Judgement {
                rows: weights.iter().sum(),
                variables: model.families.iter().map(|family| unjudged(family.states)).collect(),
                target: self.target.map(|target| TargetJudgement::new(model.family(target).states)),
                ..Judgement::default()
            },
        };
        for range in Tile::ranges(rows) {
            hearing.tile.load(rows, range.clone());
            hearing.judge_likelihood(range.clone());
            variables.iter().for_each(|&variable| hearing.judge_variable(variable, range.clone()));
            hearing.judgement.sampled_rows += hearing.sampled.iter().filter(|&&sampled| sampled).count() as u64;
            hearing.sampled.fill(false);
        }
        Ok(hearing.judgement)
    }
}

/// The judging of one batch.
struct Hearing<'a> {
    model: &'a CompiledModel,
    target: Option<VariableId>,
    rows: Rows<'a>,
    weights: &'a [u64],
    tile: Tile<'a>,
    solver: Solver<'a>,
    states: Vec<u16>,
    posterior: Vec<f64>,
    sampled: PerRow<bool>,
    judgement: Judgement,
}

impl Hearing<'_> {
    fn judge_likelihood(&mut self, range: Range<usize>) {
        let (mut logs, mut gaps) = ([0.0; TILE_ROWS], [0; TILE_ROWS]);
        dispatch!(Level::new(), _ => {
            for variable in self.model.schema().ids() {
                let place = self.tile.place(variable);
                add_cells(&mut logs, &self.model.family(variable).log_table, &place.cells);
                gaps.iter_mut().zip(&place.gaps).for_each(|(any, gaps)| *any |= gaps);
            }
        });
        for (index, row) in range.enumerate() {
            if gaps[index] > 0 {
                self.rows.copy_row(row, &mut self.states);
                let outcome = self.solver.posteriors(Evidence::seen(&self.states), &[], Reach::Evidence, &mut []);
                self.sampled[index] |= matches!(outcome, Outcome::Sampled { .. } | Outcome::NoSample);
                logs[index] = self.solver.log_total();
            }
            if logs[index].is_finite() {
                self.judgement.log_likelihood_sum += i128::from(self.weights[row]) * fixed_log(logs[index]);
            } else {
                self.judgement.impossible_rows += self.weights[row];
            }
        }
    }

    fn judge_variable(&mut self, variable: VariableId, range: Range<usize>) {
        let missing_state = self.model.schema()[variable].missing_state;
        self.tile.weigh(variable);
        if let Some(state) = missing_state {
            self.tile.logs[state.index()].fill(f64::NEG_INFINITY);
        }
        let mut predictions = heaviest_states(&self.tile.logs);
        let truths = self.tile.place(variable).codes;
        let is_judged = |truth| truth != UNOBSERVED && Some(StateCode(truth)) != missing_state;

        let is_target = self.target == Some(variable);
        if is_target || self.tile.covered[..range.len()].contains(&false) {
            for (index, row) in range.clone().enumerate().filter(|&(index, _)| is_judged(truths[index])) {
                if !self.tile.covered[index] {
                    predictions[index] = self.eliminate(variable, row, index);
                } else if is_target {
                    self.posterior.clear();
                    self.posterior.extend(self.tile.logs.iter().map(|logs| logs[index]));
                    normalise_logs(&mut self.posterior);
                }
                if let Some(target) = self.judgement.target.as_mut().filter(|_| is_target)
                    && predictions[index] != UNOBSERVED
                {
                    target.add(truths[index].into(), predictions[index].into(), &self.posterior, self.weights[row]);
                }
            }
        }

        let VariableJudgement { correct, state_counts } = &mut self.judgement.variables[variable.index()];
        for ((&truth, &predicted), &weight) in truths.iter().zip(&predictions).zip(&self.weights[range]) {
            if is_judged(truth) {
                state_counts[usize::from(truth)] += weight;
                *correct += u64::from(truth == predicted) * weight;
            }
        }
    }

    /// Predicts a cell whose blanket has gaps, and leaves its posterior in `posterior`.
    fn eliminate(&mut self, variable: VariableId, row: usize, index: usize) -> u16 {
        self.rows.copy_row(row, &mut self.states);
        self.states[variable.index()] = UNOBSERVED;
        self.posterior.resize(self.model.family(variable).states, 0.0);
        let evidence = Evidence::seen(&self.states);
        let outcome = self.solver.posteriors(evidence, &[variable], Reach::Targets, &mut self.posterior);
        self.sampled[index] |= matches!(outcome, Outcome::Sampled { .. } | Outcome::NoSample);
        if let Some(state) = self.model.schema()[variable].missing_state {
            self.posterior[state.index()] = 0.0;
        }
        if outcome.is_answered() && normalise(&mut self.posterior) {
            most_probable(&self.posterior) as u16
        } else {
            UNOBSERVED
        }
    }
}

/// For each row, the state as [`most_probable`] picks it, or [`UNOBSERVED`] if no state has any weight.
fn heaviest_states(logs: &[PerRow<f64>]) -> PerRow<u16> {
    let (mut best, mut top) = ([UNOBSERVED; TILE_ROWS], [f64::NEG_INFINITY; TILE_ROWS]);
    dispatch!(Level::new(), _ => {
        for (state, logs) in logs.iter().enumerate() {
            for row in 0..TILE_ROWS {
                let wins = logs[row] > top[row] + TIE;
                best[row] = if wins { state as u16 } else { best[row] };
                top[row] = if wins { logs[row] } else { top[row] };
            }
        }
    });
    best
}
