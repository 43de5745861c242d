//! Approximate answers, for cases that exact inference has no room for.
//!
//! Likelihood weighting comes first. Under much evidence a few of its samples hold all the weight; then independent
//! Gibbs chains take over, and their disagreement gives the standard error.

use arcwright_schema::VariableId;
use fastrand::Rng;

use crate::evidence::{Evidence, Likelihood, Reach, Relevance};
use crate::random::draw;
use crate::rows::normalise_logs;
use crate::solver::Pass;
use crate::{CompiledModel, Outcome, most_probable};

const WEIGHTED_SAMPLES: usize = 20_000;
/// The least effective sample size, `(Σw)² / Σw²`, at which weighted samples are believed.
const ENOUGH_SAMPLES: f64 = 1_000.0;
const CHAINS: usize = 32;
/// A chain starts from one of so many weighted samples, or from the first after them that has any weight.
const START_SAMPLES: usize = 32;
const BURN_IN_SWEEPS: usize = 50;
const KEPT_SWEEPS: usize = 250;

pub(crate) struct Sampler<'a> {
    model: &'a CompiledModel,
    evidence: Evidence<'a>,
    /// The targets, the evidence and their ancestors, each after its parents.
    order: Vec<VariableId>,
    is_relevant: Vec<bool>,
    log_likelihoods: Vec<Option<Vec<f64>>>,
    /// The sample in hand.
    states: Vec<u16>,
    conditional: Vec<f64>,
    rng: &'a mut Rng,
}

impl<'a> Sampler<'a> {
    pub fn new(model: &'a CompiledModel, evidence: Evidence<'a>, targets: &[VariableId], rng: &'a mut Rng) -> Self {
        let mut relevance = Relevance::default();
        relevance.find(model, evidence, targets, Reach::Evidence);
        let mut is_relevant = vec![false; evidence.states.len()];
        relevance.tables.iter().for_each(|variable| is_relevant[variable.index()] = true);
        let mut log_likelihoods = vec![None; evidence.states.len()];
        for Likelihood { variable, weights } in evidence.likelihoods {
            let logs = log_likelihoods[variable.index()].get_or_insert_with(|| vec![0.0; weights.len()]);
            logs.iter_mut().zip(weights).for_each(|(log, &weight)| *log += libm::log(weight));
        }
        let (order, states) = (relevance.tables, evidence.states.to_vec());
        Self { model, evidence, order, is_relevant, log_likelihoods, states, conditional: Vec::new(), rng }
    }

    /// Writes the targets' posteriors one after another, and also returns the logarithm of the evidence's probability.
    pub fn posteriors(&mut self, targets: &[VariableId], out: &mut [f64]) -> (Outcome, f64) {
        // Weights are kept relative to the largest so far.
        let (mut top, mut total, mut total_squares) = (f64::MIN, 0.0, 0.0);
        let mut squares = vec![0.0; out.len()];
        out.fill(0.0);
        for _ in 0..WEIGHTED_SAMPLES {
            let log_weight = self.weighted_sample();
            if log_weight > top {
                let shrink = libm::exp(top - log_weight);
                out.iter_mut().chain([&mut total]).for_each(|sum| *sum *= shrink);
                squares.iter_mut().chain([&mut total_squares]).for_each(|sum| *sum *= shrink * shrink);
                top = log_weight;
            }
            let weight = libm::exp(log_weight - top);
            total += weight;
            total_squares += weight * weight;
            for cell in self.cells(targets) {
                out[cell] += weight;
                squares[cell] += weight * weight;
            }
        }
        if total == 0.0 {
            return (Outcome::NoSample, f64::NEG_INFINITY);
        }
        let log_evidence = top + libm::log(total / WEIGHTED_SAMPLES as f64);
        let variance = if total * total >= ENOUGH_SAMPLES * total_squares || targets.is_empty() {
            out.iter_mut().for_each(|sum| *sum /= total);
            // Σ w²(hit − p)² / (Σ w)²
            let spreads = out.iter().zip(&squares).map(|(p, hits)| hits * (1.0 - 2.0 * p) + total_squares * p * p);
            Some(spreads.fold(0.0, f64::max) / (total * total))
        } else {
            self.run_chains(targets, out)
        };
        let sampled = |variance: f64| Outcome::Sampled { standard_error: Some(variance.sqrt()) };
        (variance.map_or(Outcome::NoSample, sampled), log_evidence)
    }

    /// After a pass of sums, a draw from near the posterior; after one of maxima, a local best. Variables that bear
    /// on neither the targets nor the evidence stay unobserved.
    pub fn complete(mut self, pass: Pass) -> Option<Vec<u16>> {
        self.start_chain().then_some(())?;
        if let Pass::Max = pass {
            self.climb();
        }
        Some(self.states)
    }

    /// Leaves a draw from near the posterior in `states`, unless no sample agrees with the evidence.
    fn start_chain(&mut self) -> bool {
        let (mut best, mut chosen) = (f64::NEG_INFINITY, Vec::new());
        for tried in 0..WEIGHTED_SAMPLES {
            if tried >= START_SAMPLES && !chosen.is_empty() {
                break;
            }
            // With Gumbel noise added, the largest is a draw by weight.
            let key = self.weighted_sample() - libm::log(-libm::log(self.rng.f64()));
            if key > best {
                best = key;
                chosen.clone_from(&self.states);
            }
        }
        if chosen.is_empty() {
            return false;
        }
        self.states = chosen;
        (0..BURN_IN_SWEEPS).for_each(|_| self.sweep(draw));
        true
    }

    /// Cools the chain, and leaves in `states` a completion that no change of one variable improves.
    fn climb(&mut self) {
        for sweep in 0..KEPT_SWEEPS {
            let sharpness = 1.0 + 8.0 * sweep as f64 / KEPT_SWEEPS as f64;
            self.sweep(|probabilities, rng| {
                let mut logs: Vec<f64> = probabilities.iter().map(|&p| sharpness * libm::log(p)).collect();
                normalise_logs(&mut logs);
                draw(&logs, rng)
            });
        }
        for _ in 0..KEPT_SWEEPS {
            let before = self.states.clone();
            self.sweep(|probabilities, _| most_probable(probabilities) as u16);
            if self.states == before {
                break;
            }
        }
    }

    /// Returns the largest variance of the mean over the chains.
    fn run_chains(&mut self, targets: &[VariableId], out: &mut [f64]) -> Option<f64> {
        let mut chains = Vec::new();
        for _ in 0..CHAINS {
            self.start_chain().then_some(())?;
            let mut shares = vec![0.0; out.len()];
            for _ in 0..KEPT_SWEEPS {
                self.sweep(draw);
                self.cells(targets).for_each(|cell| shares[cell] += 1.0);
            }
            shares.iter_mut().for_each(|share| *share /= KEPT_SWEEPS as f64);
            chains.push(shares);
        }
        let (count, mut variance) = (CHAINS as f64, 0.0);
        for (cell, mean) in out.iter_mut().enumerate() {
            *mean = chains.iter().map(|shares| shares[cell]).sum::<f64>() / count;
            let spread: f64 = chains.iter().map(|shares| (shares[cell] - *mean) * (shares[cell] - *mean)).sum();
            variance = f64::max(variance, spread / (count * (count - 1.0)));
        }
        Some(variance)
    }

    /// Where the sample in hand falls among the targets' posteriors.
    fn cells(&self, targets: &[VariableId]) -> impl Iterator<Item = usize> {
        self.model.layout(targets).map(|(target, cells)| cells.start + usize::from(self.states[target.index()]))
    }

    /// Draws the hidden variables from their tables, and returns the logarithm of the evidence's likelihood.
    fn weighted_sample(&mut self) -> f64 {
        let mut log_weight = 0.0;
        for &variable in &self.order {
            if self.evidence.is_hidden(variable) {
                let state = draw(self.model.distribution(variable, &self.states), self.rng);
                self.states[variable.index()] = state;
                log_weight += self.log_likelihoods[variable.index()].as_ref().map_or(0.0, |logs| logs[state as usize]);
            } else {
                let family = self.model.family(variable);
                log_weight += family.log_table[family.cell(&self.states)];
            }
        }
        log_weight
    }

    /// Picks each hidden variable anew from its distribution given its Markov blanket.
    fn sweep(&mut self, pick: impl Fn(&[f64], &mut Rng) -> u16) {
        for &variable in self.order.iter().filter(|&&variable| self.evidence.is_hidden(variable)) {
            let family = self.model.family(variable);
            self.conditional.clear();
            self.conditional.extend(self.log_likelihoods[variable.index()].iter().flatten());
            self.conditional.resize(family.states, 0.0);
            self.states[variable.index()] = 0;
            for owner in family.occurrences.iter().filter(|owner| self.is_relevant[owner.variable.index()]) {
                let table = self.model.family(owner.variable);
                let logs = table.log_table[table.cell(&self.states)..].iter().step_by(owner.stride as usize);
                self.conditional.iter_mut().zip(logs).for_each(|(sum, log)| *sum += log);
            }
            normalise_logs(&mut self.conditional);
            self.states[variable.index()] = pick(&self.conditional, self.rng);
        }
    }
}
