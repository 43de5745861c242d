//! The statistics of some rows, from the workers.
//!
//! A worker with the whole dataset scores by itself, and only scores travel. Otherwise each shard's counts travel,
//! are added up, and are scored here by the same code.

use std::sync::Arc;

use arcwright_inference::Judgement;
use arcwright_learning::{Selection, Statistics};
use arcwright_model::{Model, Network, WeightedRows};
use arcwright_rpc::worker::JudgeRequest;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::{
    CountRequest, CountTable, Family, FamilyQuery, Layout, Neighbourhood, PackedTable, Sample, Score, Scorer, Total,
    View,
};
use rayon::prelude::*;

use super::Session;

/// What a round may bring back at most: counts from each shard, or else gains. It bounds the memory on both sides.
const MAX_NUMBERS_PER_ROUND: usize = 1 << 22;

pub(crate) struct ClusterStatistics<'a> {
    session: &'a Session<'a>,
    /// The first variables of the shards' schema. The others only select rows.
    schema: Arc<Schema>,
    selection: Selection,
    pub total: Total,
    rows: u64,
}

/// For each shard, one table for each request.
type ShardTables = Vec<Vec<PackedTable>>;

impl<'a> ClusterStatistics<'a> {
    pub fn new(session: &'a Session<'a>, schema: Arc<Schema>, selection: Selection) -> Result<Self> {
        let weighting = session.weighting.filter(|_| !selection.view.unweighted);
        let draw_bits = selection.completion.as_ref().map_or(0, |completion| completion.draw_bits);
        let fraction_bits = weighting.map_or(0, |it| it.fraction_bits) + draw_bits as i32;
        let mut statistics = Self { session, schema, selection, total: Total { count: 0, fraction_bits }, rows: 0 };
        statistics.total.count = statistics.summed(&CountRequest::totals(Vec::new()))?.total();
        statistics.rows = match weighting {
            Some(_) => statistics.in_view(View { unweighted: true, ..statistics.view().clone() })?.rows,
            None => statistics.total.count >> draw_bits,
        };
        Ok(statistics)
    }

    pub fn judge_model(&self, model: Model, target: Option<VariableId>) -> Result<Judgement> {
        // Each copy takes one part of the rows.
        let request = &JudgeRequest { model, target, part_count: self.session.shape().copies as u32 };
        let parts: Vec<u32> = (0..request.part_count).collect();
        let judgements = self.session.round(&parts, false, |part| part, |worker, shard, parts| async move {
            worker.judge(shard, self.view().clone(), request.clone(), parts).await
        });
        let mut merged = Judgement::default();
        judgements?.iter().flatten().flatten().for_each(|judgement| merged.merge(judgement));
        Ok(merged)
    }

    /// The rows themselves, with equal ones merged. They come in random parts, which bounds a worker's memory and its
    /// messages, and which are the same rows however the dataset is placed from one round to the next.
    pub fn distinct_rows(&self) -> Result<WeightedRows> {
        const CELLS_PER_ROUND: u64 = 1 << 24;
        /// A row's weight and its place in the sort take as much as so many cells.
        const CELLS_BESIDE_A_ROW: u64 = 16;
        /// No user's folds will have it.
        const SEED: u64 = 0x6d65_7267_6564;
        let (variables, mut rows) = (self.schema.len() as u32, WeightedRows::default());
        let parts = (self.rows * (u64::from(variables) + CELLS_BESIDE_A_ROW)).div_ceil(CELLS_PER_ROUND) as u32;
        for part in 0..parts {
            let view = &self.view().with_sample(Sample::fold(SEED, part, parts));
            let merged = self.session.round(
                &[()],
                false,
                |_| part as usize,
                |worker, shard, _| async move { worker.merge_rows(shard, view.clone(), variables).await },
            );
            merged?.into_iter().flatten().flatten().for_each(|more| rows.append(more));
        }
        Ok(rows.merged(&self.schema))
    }

    /// A resample stays with one copy, so that only that one makes its weights. Otherwise a child does.
    fn affinity(&self, child: usize) -> usize {
        self.view().resample.map_or(child, |seed| seed as usize)
    }

    fn count(&self, requests: &[CountRequest], child: impl Fn(usize) -> usize) -> Result<ShardTables> {
        let affinity = |index| self.affinity(child(index));
        let tables = self.session.round(requests, false, affinity, |worker, shard, requests| async move {
            worker.count(shard, self.selection.clone(), requests).await
        });
        Ok(tables?.unwrap_or_default())
    }

    fn summed(&self, request: &CountRequest) -> Result<CountTable<u64>> {
        sum(&self.session.layout, request, &self.count(std::slice::from_ref(request), |_| 0)?, 0)
    }

    /// `None` if the dataset is split.
    fn score_on_workers(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Option<Vec<Neighbourhood>>> {
        let affinity = |index: usize| self.affinity(queries[index].family.child().index());
        let answers = self.session.round(queries, true, affinity, |worker, shard, queries| async move {
            worker.score_families(shard, self.selection.clone(), *score, queries).await
        });
        Ok(answers?.and_then(|mut shards| shards.pop()))
    }

    fn score_summed_counts(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let layout = &self.session.layout;
        let scorer = Scorer::new(layout, *score, self.total)?;
        let plans: Vec<_> = queries.iter().map(|query| Ok((query, scorer.requests(query)?))).collect::<Result<_>>()?;
        let size = |(_, requests): &(_, Vec<CountRequest>)| requests.iter().map(|it| self.size(it)).sum();
        let mut neighbourhoods = Vec::with_capacity(queries.len());
        for batch in self.batches(&plans, size) {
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
        request.most_counts(&self.session.layout, self.total.count)
    }

    /// Cuts the items into runs that are each small enough for a round, or else a single item.
    fn batches<'i, T>(&self, mut items: &'i [T], size: impl Fn(&T) -> usize) -> impl Iterator<Item = &'i [T]> {
        let budget = MAX_NUMBERS_PER_ROUND / self.session.shape().shards.div_ceil(8);
        std::iter::from_fn(move || {
            let totals = items.iter().scan(0, |total, item| Some(*total + size(item)).inspect(|sum| *total = *sum));
            items.split_off(..totals.take_while(|&total| total <= budget).count().max(1))
        })
    }
}

fn sum(layout: &Layout, request: &CountRequest, tables: &ShardTables, index: usize) -> Result<CountTable<u64>> {
    Ok(PackedTable::sum(layout, request, &tables.iter().map(|of_shard| (&of_shard[index], 0)).collect::<Vec<_>>())?)
}

impl Statistics for ClusterStatistics<'_> {
    type Error = Failure;

    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn selection(&self) -> &Selection {
        &self.selection
    }

    fn select(&self, selection: Selection) -> Result<Self> {
        Self::new(self.session, self.schema.clone(), selection)
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn weight(&self) -> f64 {
        self.total.rows()
    }

    fn neighbourhoods(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>> {
        let mut neighbourhoods = Vec::with_capacity(queries.len());
        for batch in self.batches(queries, |_| self.schema.len()) {
            neighbourhoods.extend(match self.score_on_workers(score, batch)? {
                Some(scored) => scored,
                None => self.score_summed_counts(score, batch)?,
            });
        }
        if self.schema.len() < self.session.layout.variable_count() {
            for neighbourhood in &mut neighbourhoods {
                neighbourhood.additions.retain(|addition| addition.parent.index() < self.schema.len());
            }
        }
        Ok(neighbourhoods)
    }

    fn family_counts(&self, families: &[Family]) -> Result<Vec<Vec<f64>>> {
        let layout = &self.session.layout;
        let request = |family: &Family| CountRequest::totals(family.variables());
        let (mut counts, unit) = (Vec::with_capacity(families.len()), self.total.rows_of(1));
        for batch in self.batches(families, |family| self.size(&request(family))) {
            let requests: Vec<_> = batch.iter().map(request).collect();
            let tables = self.count(&requests, |index| batch[index].child().index())?;
            for (index, (family, request)) in batch.iter().zip(&requests).enumerate() {
                let dense = sum(layout, request, &tables, index)?.dense(layout, family);
                counts.push(dense.into_iter().map(|count| count as f64 * unit).collect());
            }
        }
        Ok(counts)
    }

    fn judge(&self, network: &Arc<Network>, target: Option<VariableId>) -> Result<Judgement> {
        self.judge_model(Model::Network(network.clone()), target)
    }

    fn preferred_batch(&self) -> usize {
        self.session.preferred_batch(self.view().resample.is_none())
    }

    fn concurrency(&self) -> usize {
        const MOST: usize = 64;
        (2 * self.session.shape().threads - 1).min(MOST)
    }

    fn proceed(&self) -> Result<()> {
        self.session.block_on(async { Ok(()) })
    }
}
