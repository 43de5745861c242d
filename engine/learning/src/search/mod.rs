//! The searches for a graph. A graph is a list of families, one for each variable in order.

mod ceilings;
mod climber;
mod dag;
mod k2;
mod memo;
mod moves;
mod order;
mod reach;
mod restarts;
mod source;
mod tabu;
mod tan;

use arcwright_model::Dag;
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::{Additions, Family};

use memo::Memo;
pub use moves::{Move, MoveKind};
use moves::{TieBreak, by_name};
pub(crate) use reach::Reach;
pub use source::graph_by_name;

use crate::error::some_names;
use crate::knowledge::Knowledge;
use crate::source_prior::SourcePrior;
use crate::{Algorithm, LearnError, LearnOptions, Statistics};

pub(crate) struct Found {
    pub families: Vec<Family>,
    pub families_scored: u64,
    pub was_cut_short: bool,
    pub notices: Vec<String>,
}

/// How hard to try. A graph that only serves to draw missing cells need not be the best.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Nothing beyond the greedy climb.
    Greedy,
    /// No restarts.
    Light,
    Full,
}

type Observer<'a> = &'a mut dyn FnMut(&Move);

/// What every algorithm works with. Threads share it.
struct Search<'a, S> {
    statistics: &'a S,
    options: &'a LearnOptions,
    knowledge: &'a Knowledge,
    ties: &'a TieBreak,
    memo: Memo<'a, S>,
}

/// Searches for a graph, showing `observer` each move. A search that has no start of its own takes `start`.
pub(crate) fn run<S: Statistics>(
    statistics: &S,
    options: &LearnOptions,
    knowledge: &Knowledge,
    prior: Option<&SourcePrior>,
    start: Option<&[Family]>,
    effort: Effort,
    observer: Observer,
) -> Result<Found, S::Error> {
    let (schema, mut notices) = (statistics.schema(), Vec::new());
    let ties = &TieBreak::new(schema, statistics.weight(), statistics.view().resample);
    let memo = Memo::new(statistics, options, knowledge, ties, prior, Additions::Gaining);
    let search = &Search { statistics, options, knowledge, ties, memo };
    let given = match &options.source {
        Some(structure) => source::permitted_part(schema, structure, knowledge, &mut notices)?,
        None => families_of(&knowledge.required),
    };
    let restarts = if effort == Effort::Full { options.restarts } else { Some(0) };
    let families = match options.algorithm {
        Algorithm::K2 | Algorithm::K2Transfer => {
            let order = k2::complete_order(search, &mut notices)?;
            let first = k2::run(search, &order, &graph(&given)?, observer)?;
            restarts::keep_best(search, first, restarts.unwrap_or(0), observer, |_, rng| {
                k2::in_random_order(search, rng)
            })?
        }
        Algorithm::Dag | Algorithm::Tabu | Algorithm::OrderSearch => {
            let greedy = dag::climb(search, start.unwrap_or(&given), dag::best_move, observer)?;
            match options.algorithm {
                _ if effort == Effort::Greedy => greedy,
                Algorithm::Tabu => tabu::run(search, greedy, observer)?,
                Algorithm::OrderSearch => order::run(search, greedy, restarts, observer)?,
                _ => restarts::keep_best(search, greedy, restarts.unwrap_or(0), observer, |best, rng| {
                    dag::restart(search, best, rng)
                })?,
            }
        }
        Algorithm::DagTransfer => {
            dag::climb(search, &source::within_limits(search, given, &mut notices)?, dag::simplest_move, observer)?
        }
        Algorithm::Adapt => {
            let start = source::within_limits(search, given, &mut notices)?;
            let mut best = dag::climb(search, &start, dag::best_move, observer)?;
            // A misleading source's graph leads to a poor local maximum, which a climb from no arcs avoids.
            let afresh = dag::climb(search, &families_of(&knowledge.required), dag::best_move, &mut |_| ())?;
            restarts::adopt_if_better(search, &mut best, afresh, observer)?;
            best
        }
        Algorithm::Tan => tan::run(search, observer)?,
    };
    notices.extend(held_back_notice(search, &families));
    Ok(Found { families, families_scored: search.memo.families_scored(), was_cut_short: options.is_late(), notices })
}

pub(crate) fn graph(families: &[Family]) -> Result<Dag, LearnError> {
    Dag::from_parents(families.iter().map(|family| family.parents().to_vec()).collect())
        .map_err(|_| LearnError::InvalidNetwork("its graph has a cycle".to_owned()))
}

pub(crate) fn families_of(dag: &Dag) -> Vec<Family> {
    (0..dag.len()).map(VariableId::new).map(|child| Family::new(child, dag.parents(child).iter().copied())).collect()
}

/// Adds up by name, so that the columns' order can't change the last bit.
pub(crate) fn total_score(schema: &Schema, family_scores: &[f64]) -> f64 {
    by_name(schema).into_iter().map(|id| family_scores[id.index()]).sum()
}

fn held_back_notice<S: Statistics>(search: &Search<S>, families: &[Family]) -> Option<String> {
    let is_held_back =
        |family: &&Family| search.memo.node((*family).clone()).neighbourhood().is_some_and(|it| it.held_back);
    let mut held_back = families.iter().filter(is_held_back).peekable();
    held_back.peek()?;
    let names = some_names(held_back.map(|family| search.statistics.schema()[family.child()].name.as_str()));
    let limit = search.options.fit.max_table_cells;
    Some(format!("some parents were not tried for {names}, as the table would pass --max-table-cells ({limit})"))
}
