//! Predicts, fills in and judges batches of rows.

use arcwright_schema::{StateCode, VariableId};

use super::MessagePassing;
use super::product::Scratch;
use crate::compiled::check_distinct;
use crate::complete::{fillable, open_blanks};
use crate::evidence::UNOBSERVED;
use crate::random::{draw, keyed};
use crate::{
    Completions, Fill, Imputation, InferenceError, Judgement, Outcome, Posteriors, Rows, TargetJudgement,
    VariableJudgement, most_probable, posterior_layout, posterior_width,
};

impl MessagePassing {
    /// As [`crate::CompiledModel::predict`].
    pub fn predict(&self, rows: Rows, targets: &[VariableId]) -> Result<Posteriors, InferenceError> {
        let schema = self.schema();
        check_distinct(schema, targets)?;
        let width = posterior_width(schema, targets);
        let mut answers =
            Posteriors { probabilities: vec![0.0; rows.count() * width], outcomes: vec![Outcome::Exact; rows.count()] };
        let (mut states, mut scratch) = (Vec::new(), Scratch::default());
        // One target at a time, so that its index stays in the cache.
        for (target, cells) in posterior_layout(schema, targets) {
            for (row, probabilities) in answers.probabilities.chunks_exact_mut(width).enumerate() {
                rows.copy_row(row, &mut states);
                let (out, own) = (&mut probabilities[cells.clone()], StateCode(states[target.index()]));
                if own != StateCode::MISSING {
                    out[own.index()] = f64::from(Some(own) != schema[target].missing_state);
                } else if !self.cell_posterior(&states, target, &mut scratch, out) {
                    answers.outcomes[row] = Outcome::Unreached;
                }
            }
        }
        let answered = answers.probabilities.chunks_exact_mut(width.max(1)).zip(&answers.outcomes);
        answered.filter(|(_, outcome)| !outcome.is_answered()).for_each(|(row, _)| row.fill(0.0));
        Ok(answers)
    }

    /// Fills each blank with its most probable state given the row's cells. A draw becomes evidence for the next, so
    /// that the draws of one row belong together. A blank that the evidence does not reach is left.
    pub fn impute(&self, rows: Rows, how: Imputation) -> Completions {
        let (schema, fillable) = (self.schema(), fillable(self.schema(), rows));
        let mut completions = Completions { fills: vec![Vec::new(); schema.len()], outcomes: Vec::new() };
        let (mut states, mut blanks, mut posterior, mut scratch) = (vec![], vec![], vec![], Scratch::default());
        for row in 0..rows.count() {
            rows.copy_row(row, &mut states);
            open_blanks(schema, &fillable, &mut states, &mut blanks);
            let (mut outcome, mut rng) = (Outcome::Exact, keyed(how.seed, how.first_row.wrapping_add(row as u64)));
            for &blank in &blanks {
                posterior.resize(schema[blank].state_count(), 0.0);
                if !self.cell_posterior(&states, blank, &mut scratch, &mut posterior) {
                    outcome = Outcome::Unreached;
                    continue;
                }
                let state = if how.draw { draw(&posterior, &mut rng) } else { most_probable(&posterior) as u16 };
                if how.draw {
                    states[blank.index()] = state;
                }
                let number = schema[blank].bins.as_ref().map(|bins| match how.draw {
                    true => bins.means[usize::from(state)],
                    false => posterior.iter().zip(&bins.means).map(|(probability, mean)| probability * mean).sum(),
                });
                completions.fills[blank.index()].push(Fill { row: row as u32, state: StateCode(state), number });
            }
            completions.outcomes.push(outcome);
        }
        completions
    }

    /// As [`crate::Judge::judge_weighted`], with no likelihood. A cell that is not reached counts as wrong.
    pub fn judge(
        &self,
        rows: Rows,
        weights: Option<&[u32]>,
        target: Option<VariableId>,
    ) -> Result<Judgement, InferenceError> {
        let schema = self.schema();
        TargetJudgement::check(schema, target)?;
        let weight = |row: usize| weights.map_or(1, |weights| u64::from(weights[row]));
        let mut judgement = Judgement {
            rows: (0..rows.count()).map(weight).sum(),
            target: target.map(|target| TargetJudgement::new(schema[target].state_count())),
            ..Judgement::default()
        };
        let (mut states, mut scratch) = (Vec::new(), Scratch::default());
        for id in schema.ids() {
            let mut posterior = vec![0.0; schema[id].state_count()];
            let mut judged = VariableJudgement { correct: 0, state_counts: vec![0; posterior.len()] };
            let is_judged = |truth| truth != UNOBSERVED && Some(StateCode(truth)) != schema[id].missing_state;
            for (row, &truth) in rows.column(id).iter().enumerate().filter(|&(_, &truth)| is_judged(truth)) {
                let truth = usize::from(truth);
                judged.state_counts[truth] += weight(row);
                rows.copy_row(row, &mut states);
                if self.cell_posterior(&states, id, &mut scratch, &mut posterior) {
                    let predicted = most_probable(&posterior);
                    judged.correct += u64::from(predicted == truth) * weight(row);
                    if let Some(detail) = judgement.target.as_mut().filter(|_| target == Some(id)) {
                        detail.add(truth, predicted, &posterior, weight(row));
                    }
                }
            }
            judgement.variables.push(judged);
        }
        Ok(judgement)
    }
}
