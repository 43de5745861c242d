//! Decides how to split a dataset and who holds each part. It only does arithmetic.

use std::ops::Range;

use arcwright_stats::MAX_SHARD_ROWS;

/// More shards than this for each worker would not pack noticeably better.
const MAX_SHARDS_PER_WORKER: usize = 16;

/// What the planner knows of the workers, which it numbers from 0.
pub(super) trait Workers {
    fn count(&self) -> usize;

    fn threads(&self, worker: usize) -> usize;

    fn room(&self, worker: usize) -> u64;

    /// The room that the shard of these rows would take on the worker: none if another job keeps it there.
    fn cost(&self, worker: usize, rows: &Range<u64>) -> u64;

    fn holds(&self, worker: usize, rows: &Range<u64>) -> bool;
}

/// Each shard's rows and the workers that get it.
pub(super) type Plan = Vec<(Range<u64>, Vec<usize>)>;

/// Copies the dataset to every worker that it fits, or else splits it. `None` if there is no room.
/// A `current` split is kept while it fits, since a new one would have to be loaded all over.
pub(super) fn plan(workers: &impl Workers, rows: u64, forced: Option<usize>, current: Option<usize>) -> Option<Plan> {
    let splits = (1..=MAX_SHARDS_PER_WORKER).map(|each| each * workers.count());
    let shard_counts: Vec<usize> =
        forced.map_or_else(|| current.into_iter().chain([1]).chain(splits).collect(), |it| vec![it]);
    let mut shard_counts = shard_counts.into_iter().map(|count| (count as u64).clamp(1, rows.max(1)));
    shard_counts.find_map(|count| match count {
        _ if rows.div_ceil(count) > MAX_SHARD_ROWS => None,
        1 => copies(workers, 0..rows),
        _ => split(workers, rows, count),
    })
}

fn copies(workers: &impl Workers, rows: Range<u64>) -> Option<Plan> {
    let holders: Vec<usize> = (0..workers.count()).filter(|&it| workers.cost(it, &rows) <= workers.room(it)).collect();
    (!holders.is_empty()).then(|| vec![(rows, holders)])
}

/// Shares the shards out by threads. A worker keeps those that it holds, up to its share.
fn split(workers: &impl Workers, rows: u64, count: u64) -> Option<Plan> {
    let boundary = |index: u64| (u128::from(rows) * u128::from(index) / u128::from(count)) as u64;
    let mut plan: Plan = (0..count).map(|index| (boundary(index)..boundary(index + 1), Vec::new())).collect();
    let all = 0..workers.count();
    let total_threads: usize = all.clone().map(|worker| workers.threads(worker)).sum();
    let mut room: Vec<u64> = all.clone().map(|worker| workers.room(worker)).collect();
    let mut given = vec![0; workers.count()];
    for only_keeping in [true, false] {
        for (rows, holders) in plan.iter_mut().filter(|(_, holders)| holders.is_empty()) {
            let share = |worker: usize| (count as usize * workers.threads(worker)).div_ceil(total_threads);
            let keeps = |worker: usize| workers.holds(worker, rows) && given[worker] < share(worker);
            let able = all.clone().filter(|&it| workers.cost(it, rows) <= room[it] && (!only_keeping || keeps(it)));
            if let Some(worker) = able.min_by_key(|&it| (given[it] + 1) * total_threads / workers.threads(it)) {
                room[worker] -= workers.cost(worker, rows);
                given[worker] += 1;
                holders.push(worker);
            }
        }
    }
    plan.iter().all(|(_, holders)| !holders.is_empty()).then_some(plan)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One-thread workers, each with room for some rows, and the first rows of the shards that it holds.
    struct Rooms(Vec<(u64, Vec<u64>)>);

    impl Workers for Rooms {
        fn count(&self) -> usize {
            self.0.len()
        }

        fn threads(&self, _: usize) -> usize {
            1
        }

        fn room(&self, worker: usize) -> u64 {
            self.0[worker].0
        }

        fn cost(&self, _: usize, rows: &Range<u64>) -> u64 {
            rows.end - rows.start
        }

        fn holds(&self, worker: usize, rows: &Range<u64>) -> bool {
            self.0[worker].1.contains(&rows.start)
        }
    }

    fn holders(rooms: &[u64], forced: Option<usize>) -> Option<Vec<Vec<usize>>> {
        let rooms = Rooms(rooms.iter().map(|&room| (room, Vec::new())).collect());
        Some(plan(&rooms, 120, forced, None)?.into_iter().map(|(_, holders)| holders).collect())
    }

    #[test]
    fn copies_where_it_fits_and_splits_where_it_does_not() {
        assert_eq!(holders(&[120, 50, 500], None), Some(vec![vec![0, 2]]));
        assert_eq!(holders(&[60, 60], None), Some(vec![vec![0], vec![1]]));
        assert_eq!(holders(&[30, 90], None), Some(vec![vec![0], vec![1], vec![1], vec![1]]));
        assert_eq!(holders(&[500, 500], Some(3)), Some(vec![vec![0], vec![1], vec![0]]));
        assert_eq!(holders(&[30, 90], Some(2)), None);
        assert_eq!(holders(&[60, 59], None), None);
        assert_eq!(holders(&[], None), None);
    }

    #[test]
    fn a_newcomer_takes_only_the_surplus() {
        let rooms = Rooms(vec![(500, Vec::new()), (500, vec![0, 30, 60, 90])]);
        let expected = vec![(0..30, vec![1]), (30..60, vec![1]), (60..90, vec![0]), (90..120, vec![0])];
        assert_eq!(plan(&rooms, 120, None, Some(4)), Some(expected));
    }
}
