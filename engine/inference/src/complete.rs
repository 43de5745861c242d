//! Fills in what a case leaves open: with the most probable joint completion, or with a joint draw.

use std::ops::Range;

use arcwright_schema::{Schema, StateCode, VariableId};
use fastrand::Rng;

use crate::evidence::{Evidence, Likelihood, Reach, UNOBSERVED};
use crate::random::{draw, keyed};
use crate::sampling::Sampler;
use crate::solver::{Pass, Solver};
use crate::{CompiledModel, InferenceError, Observations, Outcome, Rows, most_probable};

const SAMPLED: Outcome = Outcome::Sampled { standard_error: None };

/// How blanks are filled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Imputation {
    /// A joint draw from the posterior, in place of the most probable joint completion.
    pub draw: bool,
    pub seed: u64,
    /// The number in its table of the batch's first row. A row's draw depends on its number and the seed.
    pub first_row: u64,
}

/// What fills the blanks of a batch of rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completions {
    /// For each variable, its blanks in the order of their rows. A row with no answer has none.
    pub fills: Vec<Vec<Fill>>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fill {
    pub row: u32,
    pub state: StateCode,
    /// For a binned variable: the posterior mean, or after a draw the mean of the drawn bin.
    pub number: Option<f64>,
}

/// Rows drawn from a model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Samples {
    /// The state codes of each variable.
    pub columns: Vec<Vec<u16>>,
    /// If not, exact inference would have passed the memory budget, and each row is the end of a Gibbs chain.
    pub is_exact: bool,
}

/// The rows' columns, but for any that was never seen to hold a value, and so has nothing to be filled with.
pub(crate) fn fillable(schema: &Schema, rows: Rows) -> Vec<VariableId> {
    let has_values = |id: VariableId| schema[id].state_count() > usize::from(schema[id].missing_state.is_some());
    schema.ids().filter(|&id| !rows.column(id).is_empty() && has_values(id)).collect()
}

/// Lists a row's blanks, and makes each of them unobserved.
pub(crate) fn open_blanks(schema: &Schema, fillable: &[VariableId], states: &mut [u16], blanks: &mut Vec<VariableId>) {
    blanks.clear();
    for &variable in fillable {
        let state = &mut states[variable.index()];
        if *state == UNOBSERVED || Some(StateCode(*state)) == schema[variable].missing_state {
            *state = UNOBSERVED;
            blanks.push(variable);
        }
    }
}

impl CompiledModel {
    /// Fills the blanks of the columns that the rows have, never with a missing state. A cell that holds its
    /// variable's missing state is a blank too.
    pub fn impute(&self, rows: Rows, how: Imputation) -> Result<Completions, InferenceError> {
        let schema = self.schema();
        let fillable = fillable(schema, rows);
        let mut completions = Completions { fills: vec![Vec::new(); schema.len()], outcomes: Vec::new() };
        let mut solver = Solver::new(self, how.seed);
        let (mut given, mut states, mut blanks, mut binned, mut posteriors) = (vec![], vec![], vec![], vec![], vec![]);
        for row in 0..rows.count() {
            rows.copy_row(row, &mut given);
            open_blanks(schema, &fillable, &mut given, &mut blanks);
            if blanks.is_empty() {
                completions.outcomes.push(Outcome::Exact);
                continue;
            }
            let likelihoods = self.rule_out_missing(&blanks);
            let evidence = Evidence { states: &given, likelihoods: &likelihoods, intervened: &[] };
            let mut rng = keyed(how.seed, how.first_row.wrapping_add(row as u64));
            let pass = if how.draw { Pass::Sum } else { Pass::Max };
            let mut outcome = solver.complete(evidence, &blanks, pass, &mut rng, &mut states);

            binned.clear();
            binned.extend(blanks.iter().filter(|&&blank| !how.draw && schema[blank].bins.is_some()));
            if outcome.is_answered() && !binned.is_empty() {
                posteriors.resize(binned.iter().map(|&blank| self.family(blank).states).sum(), 0.0);
                match solver.posteriors(evidence, &binned, Reach::Targets, &mut posteriors) {
                    Outcome::Exact => {}
                    inexact => outcome = inexact,
                }
            }
            completions.outcomes.push(outcome);
            if !outcome.is_answered() {
                continue;
            }
            let mut binned_cells = self.layout(&binned);
            for &blank in &blanks {
                let state = StateCode(states[blank.index()]);
                let number = schema[blank].bins.as_ref().map(|bins| match binned_cells.next() {
                    Some((_, cells)) => posteriors[cells].iter().zip(&bins.means).map(|(p, mean)| p * mean).sum(),
                    None => bins.means[state.index()],
                });
                completions.fills[blank.index()].push(Fill { row: row as u32, state, number });
            }
        }
        Ok(completions)
    }

    /// Draws the rows with these numbers. Each depends on its number and the seed alone.
    pub fn sample(&self, given: &Observations, seed: u64, rows: Range<u64>) -> Result<Samples, InferenceError> {
        let checked = given.check(self.schema())?;
        let evidence = checked.evidence();
        let mut solver = Solver::new(self, seed);
        let is_exact = solver.plan(evidence, &[], Reach::Evidence);
        if is_exact && !solver.collect(evidence, Pass::Sum) {
            return Err(InferenceError::ImpossibleEvidence);
        }
        let (mut columns, mut states) = (vec![Vec::new(); self.families.len()], evidence.states.to_vec());
        let mut generators: Vec<Rng> = rows.map(|row| keyed(seed, row)).collect();
        let mut settled = None;
        for rng in &mut generators {
            if is_exact {
                states.copy_from_slice(evidence.states);
                solver.trace(&mut states, |probabilities| draw(probabilities, rng));
            } else {
                states = Sampler::new(self, evidence, &[], rng).complete(Pass::Sum).ok_or(InferenceError::NoSample)?;
            }
            // They are the evidence and its ancestors, in every row.
            let is_settled = |&variable: &usize| states[variable] != UNOBSERVED;
            for &variable in &*settled.get_or_insert_with(|| Vec::from_iter((0..states.len()).filter(is_settled))) {
                columns[variable].push(states[variable]);
            }
        }
        // What is left has no evidence below it, so its own table is its posterior.
        for &variable in self.network.dag().topological_order() {
            if columns[variable.index()].is_empty() {
                columns[variable.index()] = self.draw_column(variable, &columns, &mut generators);
            }
        }
        Ok(Samples { columns, is_exact })
    }

    /// The rows' draws do not wait for each other, as those along a row would.
    fn draw_column(&self, variable: VariableId, columns: &[Vec<u16>], generators: &mut [Rng]) -> Vec<u16> {
        let (family, table) = (self.family(variable), self.network.table(variable));
        let mut starts = vec![0; generators.len()];
        for axis in &family.members[1..] {
            let states = &columns[axis.variable.index()];
            starts.iter_mut().zip(states).for_each(|(start, &state)| *start += u32::from(state) * axis.stride);
        }
        let rows = starts.into_iter().zip(generators);
        rows.map(|(start, rng)| draw(&table[start as usize..][..family.states], rng)).collect()
    }

    /// Evidence that none of these variables has its missing state, unless it has no other.
    pub(crate) fn rule_out_missing(&self, variables: &[VariableId]) -> Vec<Likelihood> {
        let rule_out = |&variable: &VariableId| {
            let (missing, states) = (self.schema()[variable].missing_state?, self.family(variable).states);
            let weights = (0..states).map(|state| f64::from(state != missing.index())).collect();
            (states > 1).then_some(Likelihood { variable, weights })
        };
        variables.iter().filter_map(rule_out).collect()
    }
}

impl Solver<'_> {
    /// Sets `states` to the evidence with the targets filled in: by a draw after a pass of sums, and by the most
    /// probable completion after a pass of maxima.
    pub fn complete(
        &mut self,
        evidence: Evidence,
        targets: &[VariableId],
        pass: Pass,
        rng: &mut Rng,
        states: &mut Vec<u16>,
    ) -> Outcome {
        if !self.plan(evidence, targets, Reach::Possibility) {
            let Some(found) = Sampler::new(self.model, evidence, targets, rng).complete(pass) else {
                return Outcome::NoSample;
            };
            *states = found;
            return SAMPLED;
        }
        if !self.collect(evidence, pass) {
            return Outcome::Impossible;
        }
        states.clear();
        states.extend(evidence.states);
        self.trace(states, |probabilities| match pass {
            Pass::Sum => draw(probabilities, rng),
            Pass::Max => most_probable(probabilities) as u16,
        });
        Outcome::Exact
    }
}
