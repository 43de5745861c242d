//! Stochastic structural EM: draw the missing cells from a network, learn the next network from the draws, repeat.

use std::sync::Arc;

use arcwright_model::Network;
use arcwright_stats::{Family, View, keyed_hash};

use crate::search::graph;
use crate::tables::posterior_means;
use crate::{Completion, FitOptions, LearnError, Selection, Statistics};

/// Several draws are pooled while they make no more rows than this. Pooling keeps chance out of the graph.
pub const POOLED_ROWS: u64 = 100_000;
const MOST_DRAW_BITS: u32 = 4;
/// Only this many of the last rounds pool draws. The earlier ones need only head the right way.
const POOLING_ROUNDS: u32 = 3;

/// The rows with their missing cells drawn for the last round, which is the caller's. `None` if there are none to draw.
///
/// `improve` is given each earlier round's rows. It returns the next
/// network, or `None` to make this round the last.
pub(crate) fn complete<S: Statistics>(
    statistics: &S,
    options: &FitOptions,
    mut improve: impl FnMut(&S) -> Result<Option<Network>, S::Error>,
) -> Result<Option<S>, S::Error> {
    if !options.draws_missing {
        return Ok(None);
    }
    let view = statistics.view();
    let incomplete = statistics.in_view(View { incomplete_in: statistics.schema().ids().collect(), ..view.clone() })?;
    if incomplete.rows() == 0 {
        return Ok(None);
    }
    // Each round removes the known rows' share of the error that is left.
    let rounds = match incomplete.weight() / statistics.weight() {
        ..0.005 => 2,
        ..0.1 => 5,
        _ => 15,
    };
    let draw_bits = (POOLED_ROWS / incomplete.rows()).max(1).ilog2().min(MOST_DRAW_BITS);
    let (mut network, run, mut round) = (Arc::new(independent(statistics, &incomplete)?), fastrand::u64(..), 1);
    loop {
        let (seed, draw_bits) =
            (keyed_hash(options.seed, round.into()), if round + POOLING_ROUNDS > rounds { draw_bits } else { 0 });
        let completion = Some(Completion { network: network.clone(), seed, draw_bits, run, round });
        let completed = statistics.select(Selection { view: view.clone(), completion })?;
        match if round < rounds { improve(&completed)? } else { None } {
            Some(improved) => (network, round) = (Arc::new(improved), round + 1),
            None => return Ok(Some(completed)),
        }
    }
}

/// The network with no arcs, in which each variable has the frequencies of the cells that it does have.
fn independent<S: Statistics>(statistics: &S, incomplete: &S) -> Result<Network, S::Error> {
    let schema = statistics.schema();
    let families: Vec<Family> = schema.ids().map(|id| Family::new(id, [])).collect();
    let network = |counts: Vec<Vec<f64>>| {
        let tables = counts.into_iter().map(|counts| (counts.len(), counts));
        let tables = tables.map(|(states, counts)| posterior_means(counts, states, None, None)).collect();
        Ok::<_, LearnError>(Network::new(schema.clone(), graph(&families)?, tables)?)
    };
    let complete = statistics.in_view(View { complete_in: schema.ids().collect(), ..statistics.view().clone() })?;
    let mut counts = complete.family_counts(&families)?;
    // Counting can't see past a missing cell, but judging does, and tallies each variable's states on its way.
    let judgement = incomplete.judge(&Arc::new(network(counts.clone())?), None)?;
    let unit = incomplete.weight() / judgement.rows as f64;
    for (counts, judged) in counts.iter_mut().zip(&judgement.variables) {
        counts.iter_mut().zip(&judged.state_counts).for_each(|(count, &seen)| *count += seen as f64 * unit);
    }
    Ok(network(counts)?)
}
