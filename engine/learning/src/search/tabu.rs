//! `dag`, continued through worsening moves that don't undo recent ones.

use std::collections::VecDeque;

use arcwright_stats::{Additions, Family};

use super::climber::Climber;
use super::memo::Memo;
use super::{Observer, Search, dag};
use crate::Statistics;

/// For this many moves after a pair of variables has changed, it may not change again.
const TENURE: usize = 20;
/// The search ends after this many moves without a better graph.
const PATIENCE: usize = 100;

pub(super) fn run<S: Statistics>(
    search: &Search<S>,
    mut best: Vec<Family>,
    observer: Observer,
) -> Result<Vec<Family>, S::Error> {
    let ties = search.ties.accepting_losses();
    let memo = Memo::new(search.statistics, search.options, search.knowledge, &ties, None, Additions::All);
    let mut climber = Climber::new(&best, &memo, &ties)?;
    // The moves since the best graph, and what they have gained together.
    let (mut recent, mut detour, mut gained) = (VecDeque::new(), Vec::new(), 0.0);
    while detour.len() < PATIENCE && !search.options.is_late() {
        memo.fetch(climber.waiting())?;
        climber.resume();
        climber.ban(recent.make_contiguous());
        let Some(step) = dag::best_move(&mut climber, &ties) else { break };
        climber.apply(&step, &memo);
        recent.push_front((step.parent, step.child));
        recent.truncate(TENURE.min(best.len()));
        detour.push(step);
        gained += step.gain;
        if gained > ties.epsilon {
            detour.drain(..).for_each(|step| observer(&step));
            (best, gained) = (climber.families(), 0.0);
        }
    }
    search.memo.absorb(&memo);
    // A ban may have kept the best graph from its last improvement.
    dag::climb(search, &best, dag::best_move, observer)
}
