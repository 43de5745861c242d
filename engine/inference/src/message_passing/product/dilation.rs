//! Chooses a target's dilation by leave-one-out likelihood.

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};
use fastrand::Rng;
use fearless_simd::{Level, dispatch};

use super::{Products, Scratch, best_level};
use crate::DEFAULT_MEMORY_BUDGET;

/// The first wins a tie.
const CANDIDATES: [f64; 24] = [
    0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.125, 0.1, 0.085, 0.07, 0.05, 0.04, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001, 0.6,
    0.7, 0.8, 0.9, 0.95, 0.99,
];
const MOST_SAMPLES: usize = 2000;
const FEWEST_SAMPLES: usize = 200;
/// The cells that are compared for all targets together. A table that would pass this gets a smaller sample.
const MOST_COMPARISONS: f64 = 4e12;

/// The dilation under which a sample of the rows, each predicted from all the others, is likeliest.
pub fn choose_dilation(graph: &InstanceGraph, target: VariableId, seed: u64) -> f64 {
    let (products, mut scratch) = (Products::new(graph, DEFAULT_MEMORY_BUDGET), Scratch::default());
    let one_row = (graph.weight_unit().recip() as u64).max(1);
    let (mut log_likelihoods, mut all) = ([0.0; CANDIDATES.len()], Vec::new());
    for (row, times) in sample(graph, target, seed) {
        let states: Vec<u16> = graph.rows().columns.iter().map(|column| column[row]).collect();
        let (matches, truth) = (products.matches(graph, &states, target, &mut scratch), states[target.index()]);
        graph.schema()[target].missing_state.into_iter().for_each(|state| matches.of_state(state).fill(0));
        // The row holds all of its own values. Rows that equal it stay in.
        let itself = matches.levels - 1;
        matches.of_state(StateCode(truth))[itself] -= one_row.min(graph.rows().weights[row]);
        all.clear();
        all.resize(matches.levels, 0);
        matches.by_state().for_each(|weights| all.iter_mut().zip(weights).for_each(|(all, weight)| *all += weight));
        // No dilation predicts a value that only this row has.
        let Some(((own_best, own), (best, all))) = dilated(matches.of_state(StateCode(truth))).zip(dilated(&all))
        else {
            continue;
        };
        for (index, log_likelihood) in log_likelihoods.iter_mut().enumerate() {
            let lead = if best == own_best { 0.0 } else { (best - own_best) as f64 * libm::log(CANDIDATES[index]) };
            *log_likelihood += times * (libm::log(own[index] / all[index]) + lead);
        }
    }
    let beats = |challenger: f64, holder: f64| challenger > holder + 1e-9 * holder.abs();
    let better =
        |best: usize, index: usize| if beats(log_likelihoods[index], log_likelihoods[best]) { index } else { best };
    CANDIDATES[(0..CANDIDATES.len()).fold(0, better)]
}

/// The best level that has any weight, and for each candidate `Σ weight · candidate^(best − level)`.
fn dilated(weights: &[u64]) -> Option<(usize, [f64; CANDIDATES.len()])> {
    let (worst, best) = (weights.iter().position(|&weight| weight > 0)?, best_level(weights)?);
    let mut sums = [0.0; CANDIDATES.len()];
    dispatch!(Level::new(), _ => {
        for &weight in &weights[worst..=best] {
            sums.iter_mut().zip(CANDIDATES).for_each(|(sum, dilation)| *sum = *sum * dilation + weight as f64);
        }
    });
    Some((best, sums))
}

/// Rows that have a value for the target, each with how much it counts: all of them, or else drawn by their weight.
fn sample(graph: &InstanceGraph, target: VariableId, seed: u64) -> Vec<(usize, f64)> {
    let (weights, missing_state) = (&graph.rows().weights, graph.schema()[target].missing_state);
    let has_value = |&row: &usize| {
        let state = StateCode(graph.column(target)[row]);
        state != StateCode::MISSING && Some(state) != missing_state
    };
    let rows = (0..weights.len()).filter(has_value);
    let comparisons = weights.len() as f64 * (graph.schema().len() as f64).powi(2);
    let size = ((MOST_COMPARISONS / comparisons) as usize).clamp(FEWEST_SAMPLES, MOST_SAMPLES);
    if rows.clone().count() <= size {
        return rows.map(|row| (row, weights[row] as f64)).collect();
    }
    let (mut rng, total) = (Rng::with_seed(seed), rows.clone().map(|row| weights[row]).sum::<u64>());
    let mut tickets: Vec<u64> = (0..size).map(|_| rng.u64(..total)).collect();
    tickets.sort_unstable();
    let (mut tickets, mut passed) = (tickets.into_iter().peekable(), 0);
    let drawn = rows.filter_map(|row| {
        passed += weights[row];
        let times = std::iter::from_fn(|| tickets.next_if(|&ticket| ticket < passed)).count();
        (times > 0).then_some((row, times as f64))
    });
    drawn.collect()
}
