//! Search over the variables' orders, where one move can turn many arcs round at once.

mod crossover;
mod effort;
mod picker;
mod sweeper;

use arcwright_model::Dag;
use arcwright_schema::VariableId;
use arcwright_stats::Family;
use fastrand::Rng;

use super::k2::order_by_graph;
use super::moves::places;
use super::restarts::{GENERATION, adopt_if_better, generation};
use super::{Observer, Search, dag, graph, tabu};
use crate::Statistics;
use effort::DefaultEffort;
use sweeper::Sweeper;

/// A restart shakes one place for each so many variables.
const VARIABLES_PER_SHAKE: usize = 20;
/// Tabu keeps a gain for every pair of variables, and its few moves do little for a wider graph.
const WIDEST_FOR_TABU: usize = 500;

pub(super) fn run<S: Statistics>(
    search: &Search<S>,
    greedy: Vec<Family>,
    restarts: Option<u32>,
    observer: Observer,
) -> Result<Vec<Family>, S::Error> {
    let mut best = greedy;
    let (mut numbers, mut effort) = (0..1, DefaultEffort::default());
    while !numbers.is_empty() && !search.options.is_late() {
        let (start, is_first) = (graph(&best)?, numbers.start == 0);
        for (found, weighed) in generation(search, numbers.clone(), |rng| attempt(search, &start, !is_first, rng))? {
            let crossed = crossover::best_of_both(search, &best, &found)?;
            let polished = dag::climb(search, &crossed, dag::best_move, &mut |_| ())?;
            if adopt_if_better(search, &mut best, polished, observer)? {
                effort.last_success = numbers.end;
            }
            effort.charge(search.statistics, weighed);
        }
        let last = restarts.unwrap_or_else(|| effort.last_restart(best.len(), is_first));
        numbers = numbers.end..(numbers.end + GENERATION).min(last + 1);
    }
    // Growing and shrinking never trades one parent for a slightly worse one, and a few worsening moves can.
    if numbers.start > 1 && best.len() <= WIDEST_FOR_TABU { tabu::run(search, best, observer) } else { Ok(best) }
}

/// Improves one order of the graph, perhaps after shaking it. Returns the polished graph and the families weighed.
fn attempt<S: Statistics>(
    search: &Search<S>,
    start: &Dag,
    shakes: bool,
    rng: &mut Rng,
) -> Result<(Vec<Family>, Vec<Family>), S::Error> {
    let mut order = search.ties.by_name.clone();
    rng.shuffle(&mut order);
    order = order_by_graph(&order, start);
    let unsettled = if shakes { shake(search, start, &mut order, rng) } else { order.clone() };
    let mut sweeper = Sweeper::new(search, order_by_graph(&order, &search.knowledge.required))?;
    sweeper.settle(unsettled, rng)?;
    Ok((dag::climb(search, &sweeper.families(), dag::best_move, &mut |_| ())?, sweeper.into_work()))
}

/// Shuffles a few clusters of neighbouring variables, each within the places that it holds, and returns them.
fn shake<S: Statistics>(search: &Search<S>, graph: &Dag, order: &mut [VariableId], rng: &mut Rng) -> Vec<VariableId> {
    let mut shaken = Vec::new();
    for _ in 0..order.len().div_ceil(VARIABLES_PER_SHAKE) {
        let (size, mut cluster) = (rng.usize(4..=16), vec![order[rng.usize(..order.len())]]);
        for _ in 0..4 * size {
            let from = cluster[rng.usize(..cluster.len())];
            let mut neighbours = [graph.parents(from), graph.children(from)].concat();
            neighbours.retain(|neighbour| !cluster.contains(neighbour));
            neighbours.sort_by_key(|&neighbour| search.ties.rank(neighbour));
            cluster.extend(rng.choice(neighbours).filter(|_| cluster.len() < size));
        }
        let places = places(order);
        let held: Vec<usize> = cluster.iter().map(|id| places[id.index()]).collect();
        rng.shuffle(&mut cluster);
        held.into_iter().zip(&cluster).for_each(|(place, &id)| order[place] = id);
        shaken.extend(cluster);
    }
    shaken
}
