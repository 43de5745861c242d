//! Makes count tables from one shard's rows, or from the cache where it can.

mod adding;
mod bits;
mod histogram;
mod refine;
mod selection;

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arcwright_schema::VariableId;
use rayon::prelude::*;

use crate::cache::Scope;
use crate::row_set::RowSet;
use crate::{Block, Count, CountRequest, CountTable, Layout, Shard, StatsCache, StatsError, View};

/// A family's candidates are requested in runs, so that no table holds many more counts than this.
pub(crate) const MAX_TABLE_COUNTS: usize = 1 << 22;

/// With fewer rows than this in a cell, a histogram is quicker than a pass of the adders for each.
const ROWS_WORTH_A_PASS: usize = 8;

type Table<C> = Arc<CountTable<C>>;

/// Counts the rows of one view of a shard.
pub(crate) struct Tally<'a, C> {
    pub layout: &'a Layout,
    shard: &'a Shard,
    cache: &'a StatsCache,
    scope: Arc<Scope>,
    /// One for each block.
    row_sets: Arc<Vec<RowSet>>,
    rows_scanned: AtomicU64,
    width: PhantomData<C>,
}

impl<'a, C: Count> Tally<'a, C> {
    pub fn new(shard: &'a Shard, view: &View, cache: &'a StatsCache) -> Self {
        cache.begin_batch(view);
        let scope = Scope::new(shard, view);
        let select = || shard.blocks.par_iter().map(|block| RowSet::new(block, view)).collect::<Vec<_>>();
        let row_sets = cache.get_or_make(&scope, None, select, |sets| sets.iter().map(RowSet::memory_bytes).sum());
        Self {
            layout: &shard.layout,
            shard,
            cache,
            scope,
            row_sets,
            rows_scanned: AtomicU64::new(0),
            width: PhantomData,
        }
    }

    pub fn rows_scanned(&self) -> u64 {
        self.rows_scanned.load(Ordering::Relaxed)
    }

    /// The table may have more columns than were asked for.
    pub fn count(&self, request: &CountRequest) -> Result<Table<C>, StatsError> {
        let CountRequest { variables, candidates } = request;
        self.layout.check(variables)?;
        if candidates.start > candidates.end || candidates.end > self.layout.variable_count() {
            return Err(StatsError::Malformed("a candidate is unknown"));
        }
        if *candidates == (0..0) {
            return Ok(self.totals(variables));
        }
        let bits = self.layout.bit_candidates();
        if candidates.end > bits.end {
            return Ok(self.by_histogram(request));
        }
        Ok(if self.fits_whole(variables) {
            self.by_bits(variables)
        } else if self.shard.rows() as usize >= ROWS_WORTH_A_PASS * self.totals(variables).cells.len() {
            self.cached(request.clone(), || {
                self.count_whole(variables, &self.totals(variables), self.layout.columns(candidates))
            })
        } else {
            self.by_histogram(request)
        })
    }

    /// Whether one table may hold every column that has bits.
    fn fits_whole(&self, variables: &[VariableId]) -> bool {
        let fits = |cells: usize| cells * self.layout.columns(&self.layout.bit_candidates()).len() <= MAX_TABLE_COUNTS;
        // Where some variables all but fix others, far fewer cells occur than could.
        fits(self.layout.cells(variables).min(self.shard.rows() as usize)) || fits(self.totals(variables).cells.len())
    }

    fn totals(&self, variables: &[VariableId]) -> Table<C> {
        self.cached_totals(variables).unwrap_or_else(|| self.by_histogram(&CountRequest::totals(variables.to_vec())))
    }

    fn by_histogram(&self, request: &CountRequest) -> Table<C> {
        self.cached(request.clone(), || self.histogram(request))
    }

    fn by_bits(&self, variables: &[VariableId]) -> Table<C> {
        self.cached(self.bits_request(variables), || self.refine(variables))
    }

    fn bits_request(&self, variables: &[VariableId]) -> CountRequest {
        CountRequest { variables: variables.to_vec(), candidates: self.layout.bit_candidates() }
    }

    fn cached_bits(&self, variables: &[VariableId]) -> Option<Table<C>> {
        self.cache.get(&self.scope, Some(self.bits_request(variables)))
    }

    fn cached(&self, request: CountRequest, count: impl FnOnce() -> CountTable<C>) -> Table<C> {
        self.cache.get_or_make(&self.scope, Some(request), count, CountTable::memory_bytes)
    }

    fn note_scanned(&self, rows: usize) {
        self.rows_scanned.fetch_add(rows as u64, Ordering::Relaxed);
    }

    /// Has each block that has rows in the view add to `length` counts.
    fn sum_over_blocks(&self, length: usize, add: impl Fn(&Block, &RowSet, &mut [C]) + Sync) -> Vec<C> {
        // Each share needs counts of its own, so it must have enough blocks to be worth them.
        let blocks = &self.shard.blocks;
        let share = (blocks.len() / (2 * rayon::current_num_threads())).max(2 + length / 16_384);
        let shares = blocks.par_chunks(share).zip(self.row_sets.par_chunks(share)).map(|(blocks, row_sets)| {
            let mut counts = vec![C::default(); length];
            for (block, rows) in blocks.iter().zip(row_sets).filter(|(_, rows)| !rows.is_empty()) {
                add(block, rows, &mut counts);
            }
            counts
        });
        let sum = shares.reduce_with(|mut sums, counts| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            sums
        });
        sum.unwrap_or_else(|| vec![C::default(); length])
    }
}
