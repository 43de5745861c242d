//! A single question.

use arcwright_schema::{Schema, StateCode, VariableId};

use crate::compiled::check_distinct;
use crate::evidence::{Evidence, Likelihood, Reach, UNOBSERVED};
use crate::random::keyed;
use crate::solver::{Pass, Solver};
use crate::{CompiledModel, InferenceError, Outcome, posterior_width};

/// What was seen and what was done. A variable may occur once.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Observations {
    pub given: Vec<(VariableId, StateCode)>,
    /// Each variable is set to its state, and so no longer depends on its parents.
    pub interventions: Vec<(VariableId, StateCode)>,
    pub likelihoods: Vec<Likelihood>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Query {
    /// If there are none, every unobserved variable.
    pub targets: Vec<VariableId>,
    pub observations: Observations,
    /// Also asks for the most probable joint completion.
    pub most_probable: bool,
    /// Matters only if sampling takes over.
    pub seed: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// Each target, with the probability of each of its states.
    pub posteriors: Vec<(VariableId, Vec<f64>)>,
    /// The natural logarithm of the probability of the evidence, under the interventions.
    pub log_evidence: f64,
    /// Exact or sampled.
    pub outcome: Outcome,
    pub completion: Option<Completion>,
    /// The arcs, as `(parent, child)`, at intervened variables whose direction no observed data can tell.
    pub ambiguous_arcs: Vec<(VariableId, VariableId)>,
}

/// The most probable states of all unobserved variables together. None is a missing state.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    pub states: Vec<(VariableId, StateCode)>,
    /// The natural logarithm of its probability given the evidence.
    pub log_probability: f64,
}

/// Observations that fit a model.
pub(crate) struct Checked {
    states: Vec<u16>,
    /// Scaled so that each one's largest weight is 1.
    likelihoods: Vec<Likelihood>,
    /// The logarithm of what that scaling took away.
    log_scale: f64,
    intervened: Vec<VariableId>,
}

impl Checked {
    pub fn evidence(&self) -> Evidence<'_> {
        Evidence { states: &self.states, likelihoods: &self.likelihoods, intervened: &self.intervened }
    }
}

impl Observations {
    pub(crate) fn check(&self, schema: &Schema) -> Result<Checked, InferenceError> {
        let fixed = self.given.iter().chain(&self.interventions);
        let soft = self.likelihoods.iter().map(|likelihood| likelihood.variable);
        check_distinct(schema, &fixed.clone().map(|&(variable, _)| variable).chain(soft).collect::<Vec<_>>())?;
        let mut states = vec![UNOBSERVED; schema.len()];
        for &(variable, state) in fixed {
            if state.index() >= schema[variable].state_count() {
                return Err(InferenceError::NoSuchState { variable: schema[variable].name.clone(), state: state.0 });
            }
            states[variable.index()] = state.0;
        }
        let (mut likelihoods, mut log_scale) = (self.likelihoods.clone(), 0.0);
        for Likelihood { variable, weights } in &mut likelihoods {
            let top = weights.iter().copied().fold(0.0, f64::max);
            let is_sound = weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight));
            if !is_sound || top == 0.0 || weights.len() != schema[*variable].state_count() {
                return Err(InferenceError::BadLikelihood(schema[*variable].name.clone()));
            }
            weights.iter_mut().for_each(|weight| *weight /= top);
            log_scale += libm::log(top);
        }
        let intervened = self.interventions.iter().map(|&(variable, _)| variable).collect();
        Ok(Checked { states, likelihoods, log_scale, intervened })
    }
}

impl CompiledModel {
    pub fn query(&self, query: &Query) -> Result<Answer, InferenceError> {
        check_distinct(self.schema(), &query.targets)?;
        let checked = query.observations.check(self.schema())?;
        let evidence = checked.evidence();
        let hidden: Vec<_> = self.schema().ids().filter(|&variable| evidence.is_hidden(variable)).collect();
        let targets = if query.targets.is_empty() { &hidden } else { &query.targets };

        let mut solver = Solver::new(self, query.seed);
        let mut probabilities = vec![0.0; posterior_width(self.schema(), targets)];
        let mut outcome = solver.posteriors(evidence, targets, Reach::Evidence, &mut probabilities).answered()?;
        let log_evidence = solver.log_total();

        let mut completion = None;
        if query.most_probable {
            let likelihoods = [evidence.likelihoods, &self.rule_out_missing(&hidden)].concat();
            let (evidence, mut states) = (Evidence { likelihoods: &likelihoods, ..evidence }, Vec::new());
            let found =
                solver.complete(evidence, &hidden, Pass::Max, &mut keyed(query.seed, 0), &mut states).answered()?;
            outcome = if outcome == Outcome::Exact { found } else { outcome };
            completion = Some(Completion {
                log_probability: (self.log_joint(evidence, &states) - log_evidence).min(0.0),
                states: hidden.iter().map(|&variable| (variable, StateCode(states[variable.index()]))).collect(),
            });
        }

        let mut ambiguous_arcs =
            if evidence.intervened.is_empty() { vec![] } else { self.network.dag().reversible_arcs() };
        ambiguous_arcs.retain(|(parent, child)| evidence.intervened.iter().any(|it| it == parent || it == child));
        Ok(Answer {
            posteriors: self.layout(targets).map(|(target, cells)| (target, probabilities[cells].to_vec())).collect(),
            log_evidence: log_evidence + checked.log_scale,
            outcome,
            completion,
            ambiguous_arcs,
        })
    }

    fn log_joint(&self, evidence: Evidence, states: &[u16]) -> f64 {
        let tables = self.schema().ids().filter(|variable| !evidence.intervened.contains(variable));
        let tables = tables.map(|variable| self.family(variable)).map(|family| family.log_table[family.cell(states)]);
        let soft =
            evidence.likelihoods.iter().map(|it| libm::log(it.weights[usize::from(states[it.variable.index()])]));
        tables.chain(soft).sum()
    }
}
