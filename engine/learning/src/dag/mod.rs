//! Greedy search over graphs, from the empty one or from a source.

mod climber;
mod reach;

use std::rc::Rc;

use arcwright_model::Dag;

use crate::MoveKind::{Add, Remove, Reverse};
use crate::memo::Node;
use crate::moves::TieBreak;
use crate::search::Search;
use crate::{Move, Statistics};
use climber::Climber;

/// Picks the next move, or none to stop.
pub(crate) type Rule = fn(&mut Climber, &TieBreak) -> Option<Move>;

/// `dag`
pub(crate) fn best_move(climber: &mut Climber, ties: &TieBreak) -> Option<Move> {
    climber.best(&[Remove, Reverse, Add], ties)
}

/// `dag-transfer`
pub(crate) fn simplest_move(climber: &mut Climber, ties: &TieBreak) -> Option<Move> {
    [Remove, Reverse, Add].into_iter().find_map(|kind| climber.best(&[kind], ties))
}

pub(crate) fn climb<S: Statistics>(search: &mut Search<S>, start: &Dag, rule: Rule) -> Result<Vec<Rc<Node>>, S::Error> {
    let mut climber = Climber::new(start, &mut search.memo);
    loop {
        if climber.waiting().len() > 0 {
            fetch_ahead(search, &mut climber, rule)?;
        }
        let Some(step) = rule(&mut climber, &search.ties) else { return Ok(climber.into_nodes()) };
        search.record(&step);
        climber.apply(&step, &mut search.memo);
    }
}

/// Fetches what the climber waits for, together with what it will probably want next.
///
/// A scout climbs on from the same graph, leaving alone each family whose neighbourhood is unknown, and so comes
/// upon more of those. It only fills the memo: a wrong guess wastes some counting, but changes no move.
fn fetch_ahead<S: Statistics>(search: &mut Search<S>, climber: &mut Climber, rule: Rule) -> Result<(), S::Error> {
    // Copying the climber costs more the wider the table, and a wide table has more independent moves to find.
    let statistics = search.memo.statistics;
    let batch = statistics.preferred_batch().max(statistics.schema().len() / 16);
    if climber.waiting().len() >= batch {
        search.memo.fetch(climber.waiting())?;
    } else {
        let mut scout = climber.clone();
        while scout.waiting().len() < batch
            && let Some(step) = rule(&mut scout, &search.ties)
        {
            scout.apply(&step, &mut search.memo);
        }
        search.memo.fetch(scout.waiting())?;
    }
    climber.resume();
    Ok(())
}
