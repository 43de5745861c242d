//! Answers requests for counts on one shard, from the cache where it can.

mod histogram;
mod refine;
mod selection;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arcwright_schema::{StateCode, VariableId};
use rayon::prelude::*;

use crate::cache::{Masks, Scope};
use crate::{Block, CountRequest, CountTable, Layout, Shard, StatsCache, StatsError, View};

/// A family's candidates are requested in runs, so that no table holds many more counts than this.
pub(crate) const MAX_TABLE_COUNTS: usize = 1 << 22;

type Table = Arc<CountTable<u32>>;

/// Counts the rows of one view of a shard.
pub struct Counter<'a> {
    shard: &'a Shard,
    layout: &'a Layout,
    cache: &'a StatsCache,
    scope: Arc<Scope>,
    masks: Arc<Masks>,
    rows_scanned: AtomicU64,
}

impl<'a> Counter<'a> {
    pub fn new(shard: &'a Shard, view: &View, cache: &'a StatsCache) -> Result<Self, StatsError> {
        let layout = &*shard.layout;
        let known = |id: &VariableId| id.index() < layout.variable_count();
        let has_state = |id, state: StateCode| state == StateCode::MISSING || state.index() < layout.states(id);
        if !view.complete_in.iter().all(known)
            || !view.conditions.iter().all(|it| known(&it.variable) && has_state(it.variable, it.state))
        {
            return Err(StatsError::Malformed("a view names an unknown variable or state"));
        }
        let scope = Arc::new(Scope { shard: shard.id, view: view.clone() });
        let masks = cache.masks(&scope, || shard.blocks.par_iter().map(|block| block.mask(view)).collect());
        Ok(Self { shard, layout, cache, scope, masks, rows_scanned: AtomicU64::new(0) })
    }

    /// How many rows have been read so far. An answer from the cache reads none.
    pub fn rows_scanned(&self) -> u64 {
        self.rows_scanned.load(Ordering::Relaxed)
    }

    /// The table may have more columns than were asked for.
    pub fn count(&self, request: &CountRequest) -> Result<Table, StatsError> {
        let CountRequest { variables, candidates } = request;
        self.layout.check(variables)?;
        if candidates.start > candidates.end || candidates.end > self.layout.variable_count() {
            return Err(StatsError::Malformed("a candidate is unknown"));
        }
        let bits = self.layout.bit_candidates();
        let most_cells = self.layout.cells(variables).min(self.shard.rows() as usize);
        let bits_serve =
            candidates.end <= bits.end && most_cells * self.layout.columns(&bits).len() <= MAX_TABLE_COUNTS;
        Ok(if *candidates == (0..0) {
            self.cached_totals(variables).unwrap_or_else(|| self.by_histogram(request))
        } else if bits_serve {
            self.by_bits(variables)
        } else {
            self.by_histogram(request)
        })
    }

    fn by_histogram(&self, request: &CountRequest) -> Table {
        self.cached(request.clone(), || self.histogram(request))
    }

    fn by_bits(&self, variables: &[VariableId]) -> Table {
        self.cached(self.bits_request(variables), || self.refine(variables))
    }

    fn bits_request(&self, variables: &[VariableId]) -> CountRequest {
        CountRequest { variables: variables.to_vec(), candidates: self.layout.bit_candidates() }
    }

    fn cached_bits(&self, variables: &[VariableId]) -> Option<Table> {
        self.cache.table(&self.scope, self.bits_request(variables))
    }

    /// Two threads may count one table at once. Waiting instead could deadlock a pool that steals work.
    fn cached(&self, request: CountRequest, count: impl FnOnce() -> CountTable<u32>) -> Table {
        self.cache.table(&self.scope, request.clone()).unwrap_or_else(|| {
            let table = Arc::new(count());
            self.cache.keep(&self.scope, request, table.clone());
            table
        })
    }

    fn note_scanned(&self, rows: u64) {
        self.rows_scanned.fetch_add(rows, Ordering::Relaxed);
    }

    /// Has each block, with its rows in the view, add to `length` counts.
    fn sum_over_blocks(&self, length: usize, add: impl Fn(&Block, &[u64], &mut [u32]) + Sync) -> Vec<u32> {
        // Each share needs counts of its own, so it must have enough blocks to be worth them.
        let blocks = &self.shard.blocks;
        let share = (blocks.len() / (2 * rayon::current_num_threads())).max(2 + length / 16_384);
        let shares = blocks.par_chunks(share).zip(self.masks.par_chunks(share)).map(|(blocks, masks)| {
            let mut counts = vec![0; length];
            blocks.iter().zip(masks).for_each(|(block, mask)| add(block, mask, &mut counts));
            counts
        });
        let sum = shares.reduce_with(|mut sums, counts| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            sums
        });
        sum.unwrap_or_else(|| vec![0; length])
    }
}
