//! Makes count tables from one shard's rows, or from the cache where it can.

mod adding;
mod bits;
mod histogram;
mod refine;
mod selection;
mod together;

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arcwright_schema::VariableId;
use rayon::prelude::*;

use crate::cache::{Scope, Worth};
use crate::row_set::{RowSet, ViewRows};
use crate::{Block, Count, CountRequest, CountTable, Layout, Shard, StatsCache, StatsError};

/// A family's candidates are requested in runs, so that no table holds many more counts than this.
pub(crate) const MAX_TABLE_COUNTS: usize = 1 << 22;

/// With fewer rows than this in a cell, a histogram is quicker than a pass of the adders for each.
const ROWS_WORTH_A_PASS: usize = 8;

/// With fewer rows than this in a cell, reading a table back takes about as long as counting it again.
const ROWS_WORTH_KEEPING: usize = 512;

type Table<C> = Arc<CountTable<C>>;
pub(crate) type IsWanted<'a> = &'a (dyn Fn() -> bool + Sync);

/// Counts the rows of one view of a shard.
pub(crate) struct Tally<'a, C> {
    pub layout: &'a Layout,
    shard: &'a Shard,
    cache: &'a StatsCache,
    scope: Arc<Scope>,
    pub in_view: Arc<ViewRows>,
    is_wanted: IsWanted<'a>,
    rows_scanned: AtomicU64,
    width: PhantomData<C>,
}

impl<'a, C: Count> Tally<'a, C> {
    pub fn new(
        shard: &'a Shard,
        in_view: Arc<ViewRows>,
        cache: &'a StatsCache,
        scope: Arc<Scope>,
        is_wanted: IsWanted<'a>,
    ) -> Self {
        let (layout, rows_scanned) = (&shard.layout, AtomicU64::new(0));
        Self { layout, shard, cache, scope, in_view, is_wanted, rows_scanned, width: PhantomData }
    }

    fn proceed(&self) -> Result<(), StatsError> {
        (self.is_wanted)().then_some(()).ok_or(StatsError::Unwanted)
    }

    pub fn rows_scanned(&self) -> u64 {
        self.rows_scanned.load(Ordering::Relaxed)
    }

    /// The table may have more columns than were asked for.
    pub fn count(&self, request: &CountRequest) -> Result<Table<C>, StatsError> {
        let CountRequest { variables, candidates } = request;
        self.proceed()?;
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
        let fits = |cells: usize| cells * self.layout.bit_columns().len() <= MAX_TABLE_COUNTS;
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
        let bytes_and_worth = |table: &CountTable<C>| {
            let is_thin = self.in_view.rows < ROWS_WORTH_KEEPING * table.cells.len();
            (table.memory_bytes(), if is_thin { Worth::Low } else { Worth::High })
        };
        self.cache.get_or_make(&self.scope, Some(request), count, bytes_and_worth)
    }

    fn note_scanned(&self, rows: usize) {
        self.rows_scanned.fetch_add(rows as u64, Ordering::Relaxed);
    }

    /// Divides the blocks that have rows in the view into shares, has each add to tables of these lengths, and sums those.
    fn sum_over_shares(
        &self,
        lengths: &[usize],
        add: impl Fn(&[(&Block, &RowSet)], &mut [Vec<C>]) + Sync,
    ) -> Vec<Vec<C>> {
        let blocks: Vec<_> = self.shard.blocks.iter().zip(&self.in_view.sets).filter(|it| !it.1.is_empty()).collect();
        // Each share needs counts of its own, so it must have enough blocks to be worth them.
        let shares = (2 * rayon::current_num_threads() - 1).div_ceil(lengths.len());
        let share = blocks.len().div_ceil(shares).max(2 + lengths.iter().max().unwrap_or(&0) / 16_384);
        let zeros = || lengths.par_iter().map(|&length| vec![C::default(); length]).collect::<Vec<_>>();
        let shares = blocks.par_chunks(share).map(|blocks| {
            let mut tables = zeros();
            add(blocks, &mut tables);
            tables
        });
        let sum = shares.reduce_with(|mut sums, tables| {
            for (sums, counts) in sums.iter_mut().zip(tables) {
                sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.plus(count));
            }
            sums
        });
        sum.unwrap_or_else(zeros)
    }
}
