//! Greedy search over graphs, from the empty one or from a source.

use arcwright_stats::Family;
use fastrand::Rng;

use super::climber::Climber;
use super::moves::TieBreak;
use super::{Observer, Reach, Search, graph};
use crate::MoveKind::{Add, Remove, Reverse};
use crate::tables::is_too_large;
use crate::{Move, Statistics};

/// Picks the next move, or none to stop.
pub(super) type Rule = fn(&mut Climber, &TieBreak) -> Option<Move>;

/// `dag`
pub(super) fn best_move(climber: &mut Climber, ties: &TieBreak) -> Option<Move> {
    climber.best(&[Remove, Reverse, Add], ties)
}

/// `dag-transfer`
pub(super) fn simplest_move(climber: &mut Climber, ties: &TieBreak) -> Option<Move> {
    [Remove, Reverse, Add].into_iter().find_map(|kind| climber.best(&[kind], ties))
}

pub(super) fn climb<S: Statistics>(
    search: &Search<S>,
    start: &[Family],
    rule: Rule,
    observer: Observer,
) -> Result<Vec<Family>, S::Error> {
    let mut climber = Climber::new(start, &search.memo, search.ties)?;
    while !search.options.is_late() {
        if climber.waiting().len() > 0 {
            fetch_ahead(search, &mut climber, rule)?;
        }
        let Some(step) = rule(&mut climber, search.ties) else { break };
        observer(&step);
        climber.apply(&step, &search.memo);
    }
    Ok(climber.families())
}

/// Fetches what the climber waits for, together with what it will probably want next.
///
/// A scout climbs on from the same graph, leaving alone each family whose neighbourhood is unknown, and so comes
/// upon more of those. It only fills the memo: a wrong guess wastes some counting, but changes no move.
fn fetch_ahead<S: Statistics>(search: &Search<S>, climber: &mut Climber, rule: Rule) -> Result<(), S::Error> {
    // Copying the climber costs more the wider the table, and a wide table has more independent moves to find.
    let batch = search.statistics.preferred_batch().max(search.statistics.schema().len() / 16);
    if climber.waiting().len() >= batch || climber.waiting().all(|node| node.neighbourhood().is_some()) {
        search.memo.fetch(climber.waiting())?;
    } else {
        let mut scout = climber.clone();
        while scout.waiting().len() < batch
            && let Some(step) = rule(&mut scout, search.ties)
        {
            scout.apply(&step, &search.memo);
        }
        search.memo.fetch(scout.waiting())?;
    }
    climber.resume();
    Ok(())
}

/// Climbs again from the best graph, after turning round or removing a few of its arcs at random.
pub(super) fn restart<S: Statistics>(
    search: &Search<S>,
    best: &[Family],
    rng: &mut Rng,
) -> Result<Vec<Family>, S::Error> {
    let Search { options, knowledge, ties, .. } = search;
    let dag = graph(best)?;
    let mut arcs: Vec<_> = dag.arcs().filter(|&(parent, child)| !knowledge.requires(parent, child)).collect();
    arcs.sort_by_key(|&(parent, child)| (ties.rank(child), ties.rank(parent)));
    rng.shuffle(&mut arcs);
    arcs.truncate(rng.usize(2..=8));
    let (mut families, mut reach) = (best.to_vec(), Reach::new(&dag));
    for (parent, child) in arcs {
        reach.remove_arc(parent, child);
        families[child.index()] = families[child.index()].without(parent);
        let turned = families[parent.index()].with(child);
        if knowledge.allows(child, parent)
            && !reach.has_path(parent, child)
            && options.max_parents.is_none_or(|most| turned.parents().len() <= most)
            && !is_too_large(search.statistics.schema(), &turned, options.fit.max_table_cells)
        {
            reach.add_arc(child, parent);
            families[parent.index()] = turned;
        }
    }
    climb(search, &families, best_move, &mut |_| ())
}
