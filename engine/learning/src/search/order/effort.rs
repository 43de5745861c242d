//! How many restarts there are by default. It counts work, never seconds, so every machine gets the same graph.

use arcwright_stats::Family;
use foldhash::HashSet;

use crate::Statistics;

/// There are at most this many restarts,
const MOST_RESTARTS: usize = 200;
/// and none once so many in a row have found nothing better: one for so many pairs of variables, but at least so many,
const PAIRS_FOR_A_RESTART: usize = 12;
const LEAST_PATIENCE: usize = 48;
/// or once they have weighed tables of so many counts. A large problem gets some restarts all the same, as long as
/// its first pass stays under the second figure.
const WORK_BUDGET: u64 = 300_000_000;
const LARGEST_FIRST_PASS: u64 = 10_000_000_000;
/// Counting so many rows takes about as long as scoring one cell.
const ROWS_FOR_A_CELL: u64 = 400;

#[derive(Default)]
pub(super) struct DefaultEffort {
    pub last_success: u32,
    /// A family costs once, since the memo has it from then on.
    weighed: HashSet<Family>,
    work: u64,
}

impl DefaultEffort {
    pub fn charge(&mut self, statistics: &impl Statistics, families: Vec<Family>) {
        let (schema, rows) = (statistics.schema(), statistics.weight() as u64);
        let counts_per_cell: u64 = schema.variables().iter().map(|it| it.state_count() as u64).sum();
        for family in families {
            let cells = schema.table_cells(family.variables()).unwrap_or(u64::MAX).min(rows);
            if self.weighed.insert(family) {
                self.work = self.work.saturating_add(counts_per_cell.saturating_mul(cells + rows / ROWS_FOR_A_CELL));
            }
        }
    }

    /// The number of the last restart, as things stand.
    pub fn last_restart(&self, variables: usize, after_first_pass: bool) -> u32 {
        let budget = if after_first_pass { LARGEST_FIRST_PASS } else { WORK_BUDGET };
        let patience = (variables * (variables - 1) / 2 / PAIRS_FOR_A_RESTART).max(LEAST_PATIENCE);
        if self.work < budget { (self.last_success as usize + patience).min(MOST_RESTARTS) as u32 } else { 0 }
    }
}
