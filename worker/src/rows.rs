//! Counts and scores one selection of a shard's rows.

use std::sync::Arc;

use arcwright_learning::Selection;
use arcwright_rpc::Result;
use arcwright_rpc::pool::Interest;
use arcwright_schema::Schema;
use arcwright_stats::{
    CountRequest, CountTable, Counter, FamilyQuery, Neighbourhood, PackedTable, Score, Scorer, Shard, StatsCache,
    StatsError, Total, View,
};

/// A shard, with what it was encoded under.
pub(crate) struct Loaded {
    pub shard: Shard,
    pub schema: Arc<Schema>,
    pub weight_fraction_bits: i32,
}

pub(crate) struct Rows<'a> {
    loaded: &'a Loaded,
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
            given: Counter::new(&loaded.shard, &view, cache, interest.0)?,
            drawn: drawn.map(|shard| Counter::new(shard, &View::default(), cache, interest.0)).transpose()?,
            draw_bits: selection.completion.as_ref().map_or(0, |completion| completion.draw_bits),
            is_weighted: !view.unweighted,
        })
    }

    pub fn rows_scanned(&self) -> u64 {
        self.given.rows_scanned() + self.drawn.as_ref().map_or(0, Counter::rows_scanned)
    }

    pub fn tables(&self, requests: &[CountRequest]) -> Result<Vec<PackedTable>> {
        let answer = |request: &CountRequest| match &self.drawn {
            None => self.given.table(request),
            Some(drawn) => self.completed(drawn, request).map(|table| PackedTable::new(&table, table.columns.clone())),
        };
        Ok(self.given.answer_all(requests, |request| Some(request.clone()), answer)?)
    }

    pub fn neighbourhoods(&self, score: Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let count = (self.given.total() << self.draw_bits) + self.drawn.as_ref().map_or(0, Counter::total);
        let fraction_bits = self.draw_bits as i32 + if self.is_weighted { self.loaded.weight_fraction_bits } else { 0 };
        let scorer = Scorer::new(self.loaded.shard.layout(), score, Total { count, fraction_bits })?;
        let answer = |query: &FamilyQuery| match &self.drawn {
            None => self.given.neighbourhood(&scorer, query),
            Some(drawn) => scorer.neighbourhood(query, |_, request| self.completed(drawn, request)),
        };
        Ok(self.given.answer_all(queries, |query| scorer.first_request(query), answer)?)
    }

    fn completed(&self, drawn: &Counter, request: &CountRequest) -> Result<CountTable<u64>, StatsError> {
        let parts = [(&self.given.table(request)?, self.draw_bits), (&drawn.table(request)?, 0)];
        PackedTable::sum(self.loaded.shard.layout(), request, &parts)
    }
}
