//! Counts and scores one selection of a shard's rows.

use std::sync::Arc;

use arcwright_learning::Selection;
use arcwright_rpc::Result;
use arcwright_rpc::pool::Interest;
use arcwright_schema::Schema;
use arcwright_stats::{
    CountRequest, CountTable, Counter, FamilyQuery, Neighbourhood, Score, Scorer, Shard, StatsCache, Total, View,
};
use rayon::prelude::*;

/// A shard, with what it was encoded under.
pub(crate) struct Loaded {
    pub shard: Shard,
    pub schema: Arc<Schema>,
    pub weight_fraction_bits: i32,
}

pub(crate) struct Rows<'a> {
    loaded: &'a Loaded,
    interest: &'a Interest<'a>,
    /// All the rows, or under EM those that are complete, whose counts stay cached from round to round.
    given: Counter<'a>,
    /// Under EM the other rows, each drawn `2^draw_bits` times.
    drawn: Option<Counter<'a>>,
    draw_bits: u32,
    is_weighted: bool,
}

impl<'a> Rows<'a> {
    pub fn new(
        loaded: &'a Loaded,
        selection: &Selection,
        drawn: Option<&'a Shard>,
        cache: &'a StatsCache,
        interest: &'a Interest<'a>,
    ) -> Result<Self> {
        let mut view = selection.view.clone();
        view.complete_in.extend(selection.completion.iter().flat_map(|completion| completion.network.schema().ids()));
        Ok(Self {
            loaded,
            interest,
            given: Counter::new(&loaded.shard, &view, cache)?,
            drawn: drawn.map(|shard| Counter::new(shard, &View::default(), cache)).transpose()?,
            draw_bits: selection.completion.as_ref().map_or(0, |completion| completion.draw_bits),
            is_weighted: !view.unweighted,
        })
    }

    pub fn rows_scanned(&self) -> u64 {
        self.given.rows_scanned() + self.drawn.as_ref().map_or(0, Counter::rows_scanned)
    }

    pub fn tables(&self, requests: &[CountRequest]) -> Result<Vec<CountTable<u64>>> {
        self.given.prepare(requests.iter().cloned(), || self.interest.check())?;
        requests.par_iter().with_max_len(1).map(|request| self.table(request)).collect()
    }

    pub fn neighbourhoods(&self, score: Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let count = self.table(&CountRequest::totals(Vec::new()))?.total();
        let fraction_bits = self.draw_bits as i32 + if self.is_weighted { self.loaded.weight_fraction_bits } else { 0 };
        let scorer = Scorer::new(self.loaded.shard.layout(), score, Total { count, fraction_bits })?;
        self.given
            .prepare(queries.iter().flat_map(|query| scorer.requests(query)).flatten(), || self.interest.check())?;
        let answer = |query| match self.drawn {
            None => self.given.neighbourhood(&scorer, query, || self.interest.check()),
            Some(_) => scorer.neighbourhood(query, |_, request| self.table(request)),
        };
        queries.par_iter().with_max_len(1).map(answer).collect()
    }

    fn table(&self, request: &CountRequest) -> Result<CountTable<u64>> {
        self.interest.check()?;
        let given = self.given.table(request)?;
        let Some(drawn) = &self.drawn else { return Ok(given) };
        Ok(CountTable::sum(
            self.loaded.shard.layout(),
            request,
            &[&given.times(1 << self.draw_bits), &drawn.table(request)?],
        )?)
    }
}
