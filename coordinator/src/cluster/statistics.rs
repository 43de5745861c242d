//! The statistics of one view, from the workers.
//!
//! A worker with the whole dataset scores by itself, and only scores travel. Otherwise each shard's counts travel,
//! are added up, and are scored here by the same code.

use std::sync::Arc;

use arcwright_learning::Statistics;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::Schema;
use arcwright_stats::{CountRequest, CountTable, Family, FamilyQuery, Neighbourhood, Score, Scorer, View};
use rayon::prelude::*;

use super::Session;

/// What a round may bring back at most: counts from each shard, or else gains. It bounds the memory on both sides.
const MAX_NUMBERS_PER_ROUND: usize = 1 << 23;

pub(crate) struct ViewStatistics<'a> {
    session: &'a Session<'a>,
    /// The first variables of the shards' schema. The others only select rows.
    schema: Arc<Schema>,
    view: View,
    rows: u64,
}

/// For each shard, one table for each request.
type ShardTables = Vec<Vec<CountTable<u32>>>;

impl<'a> ViewStatistics<'a> {
    pub fn new(session: &'a Session<'a>, schema: Arc<Schema>, view: View) -> Result<Self> {
        let mut statistics = Self { session, schema, view, rows: 0 };
        statistics.rows = statistics.summed(&CountRequest::totals(Vec::new()))?.rows();
        Ok(statistics)
    }

    fn count(&self, requests: &[CountRequest], affinity: impl Fn(usize) -> usize) -> Result<ShardTables> {
        let tables = self.session.round(requests, false, affinity, |worker, shard, requests| async move {
            worker.count(shard, self.view.clone(), requests).await
        });
        Ok(tables?.unwrap_or_default())
    }

    fn summed(&self, request: &CountRequest) -> Result<CountTable<u64>> {
        sum(&self.session.layout, request, &self.count(std::slice::from_ref(request), |_| 0)?, 0)
    }

    /// `None` if the dataset is split.
    fn score_on_workers(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Option<Vec<Neighbourhood>>> {
        let by_child = |index: usize| queries[index].family.child().index();
        let answers = self.session.round(queries, true, by_child, |worker, shard, queries| async move {
            worker.score_families(shard, self.view.clone(), *score, queries).await
        });
        Ok(answers?.and_then(|mut shards| shards.pop()))
    }

    fn score_summed_counts(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let layout = &self.session.layout;
        let scorer = Scorer::new(layout, *score, self.rows)?;
        let plans: Vec<_> = queries.iter().map(|query| Ok((query, scorer.requests(query)?))).collect::<Result<_>>()?;
        let size = |(_, requests): &(_, Vec<CountRequest>)| requests.iter().map(|it| self.size(it)).sum();
        let mut neighbourhoods = Vec::with_capacity(queries.len());
        for batch in self.batches(&plans, size)? {
            if let [(query, _)] = batch {
                // It may be too large for one round, so its tables come one by one.
                neighbourhoods.push(scorer.neighbourhood(query, |_, request| self.summed(request))?);
                continue;
            }
            let (mut requests, mut firsts) = (Vec::new(), Vec::new());
            for (_, planned) in batch {
                firsts.push(requests.len());
                requests.extend_from_slice(planned);
            }
            let tables = self.count(&requests, |index| index)?;
            let scored = batch.par_iter().zip(firsts).map(|((query, _), first)| {
                scorer.neighbourhood(query, |index, request| sum(layout, request, &tables, first + index))
            });
            neighbourhoods.extend(scored.collect::<Result<Vec<_>>>()?);
        }
        Ok(neighbourhoods)
    }

    fn size(&self, request: &CountRequest) -> usize {
        request.most_counts(&self.session.layout, self.session.dataset_rows)
    }

    /// Cuts the items into runs that are each small enough for a round, or else a single item.
    fn batches<'i, T>(&self, items: &'i [T], size: impl Fn(&T) -> usize) -> Result<impl Iterator<Item = &'i [T]>> {
        let budget = MAX_NUMBERS_PER_ROUND / self.session.shard_count()?.div_ceil(4);
        let mut rest = items;
        Ok(std::iter::from_fn(move || {
            let totals = rest.iter().scan(0, |total, item| Some(*total + size(item)).inspect(|sum| *total = *sum));
            rest.split_off(..totals.take_while(|&total| total <= budget).count().max(1))
        }))
    }
}

fn sum(
    layout: &arcwright_stats::Layout,
    request: &CountRequest,
    tables: &ShardTables,
    index: usize,
) -> Result<CountTable<u64>> {
    Ok(CountTable::sum(layout, request, &tables.iter().map(|of_shard| &of_shard[index]).collect::<Vec<_>>())?)
}

impl Statistics for ViewStatistics<'_> {
    type Error = Failure;

    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn neighbourhoods(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let mut neighbourhoods = Vec::with_capacity(queries.len());
        for batch in self.batches(queries, |_| self.schema.len())? {
            neighbourhoods.extend(match self.score_on_workers(score, batch)? {
                Some(scored) => scored,
                None => self.score_summed_counts(score, batch)?,
            });
        }
        if self.schema.len() < self.session.layout.variable_count() {
            neighbourhoods
                .iter_mut()
                .for_each(|it| it.additions.retain(|addition| addition.parent.index() < self.schema.len()));
        }
        Ok(neighbourhoods)
    }

    fn family_counts(&self, families: &[Family]) -> Result<Vec<Vec<u64>>> {
        let layout = &self.session.layout;
        let request = |family: &Family| CountRequest::totals(family.variables());
        let mut counts = Vec::with_capacity(families.len());
        for batch in self.batches(families, |family| self.size(&request(family)))? {
            let requests: Vec<_> = batch.iter().map(request).collect();
            let tables = self.count(&requests, |index| batch[index].child().index())?;
            for (index, (family, request)) in batch.iter().zip(&requests).enumerate() {
                counts.push(sum(layout, request, &tables, index)?.dense(layout, family));
            }
        }
        Ok(counts)
    }

    fn preferred_batch(&self) -> usize {
        self.session.preferred_batch()
    }
}
