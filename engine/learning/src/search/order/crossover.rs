//! Takes from one graph the parts in which it beats another.
//!
//! A restart changes a wide graph in many places, some for the better and some for the worse.

use arcwright_schema::VariableId;
use arcwright_stats::Family;

use crate::Statistics;
use crate::search::{Search, graph};

/// `best`, with each group of `found`'s families that scores better and closes no cycle.
pub(super) fn best_of_both<S: Statistics>(
    search: &Search<S>,
    best: &[Family],
    found: &[Family],
) -> Result<Vec<Family>, S::Error> {
    let (best_scores, found_scores) = (search.memo.scores(best)?, search.memo.scores(found)?);
    let gain =
        |group: &[VariableId]| group.iter().map(|id| found_scores[id.index()] - best_scores[id.index()]).sum::<f64>();
    let mut crossed = best.to_vec();
    let mut crossed_gain = 0.0;
    for group in groups(search, best, found).iter().filter(|group| gain(group) > search.ties.epsilon) {
        let mut take_from = |source: &[Family]| {
            group.iter().for_each(|id| crossed[id.index()] = source[id.index()].clone());
            graph(&crossed).is_ok()
        };
        if take_from(found) {
            crossed_gain += gain(group);
        } else {
            take_from(best);
        }
    }
    Ok(if gain(&search.ties.by_name) > crossed_gain + search.ties.epsilon { found.to_vec() } else { crossed })
}

/// The variables whose families differ. Two are in one group if an arc between them is in only one of the graphs.
fn groups<S: Statistics>(search: &Search<S>, best: &[Family], found: &[Family]) -> Vec<Vec<VariableId>> {
    let mut is_open: Vec<bool> = best.iter().zip(found).map(|(a, b)| a != b).collect();
    let mut links = vec![Vec::new(); best.len()];
    for (a, b) in best.iter().zip(found).flat_map(|(a, b)| [(a, b), (b, a)]) {
        for &parent in a.parents().iter().filter(|parent| !b.parents().contains(parent)) {
            links[parent.index()].push(a.child());
            links[a.child().index()].push(parent);
        }
    }
    let mut groups = Vec::new();
    for &seed in &search.ties.by_name {
        let (mut group, mut frontier) = (Vec::new(), vec![seed]);
        while let Some(id) = frontier.pop() {
            if std::mem::take(&mut is_open[id.index()]) {
                group.push(id);
                frontier.extend(&links[id.index()]);
            }
        }
        group.sort_by_key(|&id| search.ties.rank(id));
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}
