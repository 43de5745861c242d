//! Tries again from random starts, several at once, with a result that does not depend on how many.

use arcwright_model::ArcChanges;
use arcwright_stats::{Family, keyed_hash};
use fastrand::Rng;

use super::{Observer, Search, graph, total_score};
use crate::statistics::in_parallel;
use crate::{Move, MoveKind, Statistics};

/// This many restarts set out from the same graph. It is fixed, so that the threads can't change a result.
pub(super) const GENERATION: u32 = 4;

/// Runs the restarts with these numbers.
pub(super) fn generation<S: Statistics, T: Send>(
    search: &Search<S>,
    numbers: std::ops::Range<u32>,
    attempt: impl Fn(&mut Rng) -> Result<T, S::Error> + Sync,
) -> Result<Vec<T>, S::Error> {
    let rng =
        |index: usize| Rng::with_seed(keyed_hash(search.options.fit.seed, u64::from(numbers.start) + index as u64));
    in_parallel(search.statistics.concurrency(), numbers.len(), |index| attempt(&mut rng(index)))
}

/// The best of `first` and of so many attempts, each of which is shown the best graph before its generation.
pub(super) fn keep_best<S: Statistics>(
    search: &Search<S>,
    first: Vec<Family>,
    restarts: u32,
    observer: Observer,
    attempt: impl Fn(&[Family], &mut Rng) -> Result<Vec<Family>, S::Error> + Sync,
) -> Result<Vec<Family>, S::Error> {
    let mut best = first;
    for start in (0..restarts).step_by(GENERATION as usize).take_while(|_| !search.options.is_late()) {
        for found in generation(search, start..restarts.min(start + GENERATION), |rng| attempt(&best, rng))? {
            adopt_if_better(search, &mut best, found, observer)?;
        }
    }
    Ok(best)
}

/// Returns whether it was better. The observer is shown the difference as moves, the last of which has the gain.
pub(super) fn adopt_if_better<S: Statistics>(
    search: &Search<S>,
    best: &mut Vec<Family>,
    found: Vec<Family>,
    observer: Observer,
) -> Result<bool, S::Error> {
    let score = |families| search.memo.scores(families).map(|scores| total_score(search.statistics.schema(), &scores));
    let gain = score(&found)? - score(best)?;
    if gain <= search.ties.epsilon {
        return Ok(false);
    }
    let before = graph(best)?;
    let ArcChanges { lost, reversed, added, .. } = ArcChanges::new(&before, &graph(&found)?);
    let as_it_stood = |(a, b)| if before.parents(b).contains(&a) { (a, b) } else { (b, a) };
    let reversed = reversed.into_iter().map(as_it_stood).collect();
    let changes = [(MoveKind::Remove, lost), (MoveKind::Reverse, reversed), (MoveKind::Add, added)].into_iter();
    let mut moves: Vec<Move> = changes
        .flat_map(|(kind, arcs)| arcs.into_iter().map(move |(parent, child)| Move { kind, parent, child, gain: 0.0 }))
        .collect();
    moves.last_mut().into_iter().for_each(|last| last.gain = gain);
    moves.iter().for_each(observer);
    *best = found;
    Ok(true)
}
