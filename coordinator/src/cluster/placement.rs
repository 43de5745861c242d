//! Keeps one job's shards loaded on live workers, whoever comes or goes.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use arcwright_rpc::worker::{MemoryPlan, ShardId, ShardSpec};
use arcwright_rpc::{Failure, Result, lock};
use arcwright_schema::Schema;
use arcwright_stats::{Block, Layout};
use arcwright_table::{Reading, Weighting};
use bytesize::ByteSize;
use tokio::task::JoinSet;
use tonic::Code;

use super::Cluster;
use super::member::{Lease, Member};
use super::planner::{self, Workers};
use crate::content_id;
use crate::datasets::Dataset;

/// What a job asks of the cluster.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Demand {
    pub min_workers: usize,
    pub shards: Option<usize>,
}

/// How a dataset's chunks become shards.
pub(crate) struct Encoding {
    pub schema: Arc<Schema>,
    pub reading: Reading,
    pub weighting: Option<Weighting>,
    /// Whether the workers need room for the incomplete rows again, with their missing cells drawn.
    pub draws_missing: bool,
}

/// A shard, and the workers that can answer for it now.
pub(super) type Route = (ShardId, Vec<Arc<Member>>);

/// A shard, and the workers that hold it or are loading it.
type Leased = (ShardId, Vec<(Arc<Member>, Lease)>);

pub(super) struct Placement {
    cluster: Arc<Cluster>,
    demand: Demand,
    /// The whole dataset as one shard, without the rows in its id.
    whole: ShardSpec,
    bytes_per_row: f64,
    shards: Vec<Leased>,
    loads: JoinSet<(Arc<Member>, Result<()>)>,
    /// The cluster's epoch when the plan was made.
    planned_at: Option<u64>,
    has_served: bool,
    /// Loads that a worker's failure cut short, since this was last taken.
    pub lost_loads: u64,
}

impl Placement {
    pub fn new(cluster: Arc<Cluster>, dataset: &Dataset, encoding: &Encoding, layout: &Layout, demand: Demand) -> Self {
        let Encoding { schema, reading, weighting, draws_missing } = encoding;
        let mut hasher = blake3::Hasher::new();
        hasher.update(
            format!("{:?}", (schema.variables(), schema.missing_markers(), reading, weighting, draws_missing))
                .as_bytes(),
        );
        let weight_bytes = weighting.map_or(0, |_| size_of::<u32>()) as f64;
        let bytes_per_row =
            (Block::bytes_per_row(schema, layout) + weight_bytes) * if *draws_missing { 2.0 } else { 1.0 };
        let whole = ShardSpec {
            id: ShardId(format!("{}/{}", dataset.id, content_id(&hasher))),
            dataset_id: dataset.id.clone(),
            columns: dataset.profile.columns().into(),
            dataset_rows: dataset.rows(),
            rows: 0..dataset.rows(),
            schema: schema.clone(),
            reading: reading.clone(),
            weighting: *weighting,
            bytes: 0,
        };
        let (shards, loads) = (Vec::new(), JoinSet::new());
        Self {
            cluster,
            demand,
            whole,
            bytes_per_row,
            shards,
            loads,
            planned_at: None,
            has_served: false,
            lost_loads: 0,
        }
    }

    /// Waits until every shard can be answered for. At the start, that is when all copies are loaded; after that, a
    /// new copy loads while the others serve.
    pub async fn routes(&mut self, on_wait: impl Fn(&str)) -> Result<Vec<Route>> {
        loop {
            while let Some(loaded) = self.loads.try_join_next() {
                self.take_in(loaded?)?;
            }
            if self.planned_at != Some(self.cluster.epoch()) {
                self.plan_when_possible(&on_wait).await?;
            }
            let loaded = |(id, holders): &Leased| {
                (id.clone(), holders.iter().filter(|it| it.1.is_loaded()).map(|it| it.0.clone()).collect())
            };
            let routes: Vec<Route> = self.shards.iter().map(loaded).collect();
            let is_covered = routes.iter().all(|(_, holders)| !holders.is_empty());
            if is_covered && (self.has_served || self.loads.is_empty()) {
                self.has_served = true;
                return Ok(routes);
            }
            on_wait("loading");
            if let Some(loaded) = self.loads.join_next().await {
                self.take_in(loaded?)?;
            }
        }
    }

    fn take_in(&mut self, (member, loaded): (Arc<Member>, Result<()>)) -> Result<()> {
        loaded.or_else(|failure| {
            self.lost_loads += 1;
            self.cluster.excuse(&member, failure)
        })
    }

    async fn plan_when_possible(&mut self, on_wait: impl Fn(&str)) -> Result<()> {
        let current = (self.shards.len() > 1).then_some(self.shards.len());
        let (is_first, mut since) = (self.planned_at.is_none(), Instant::now());
        loop {
            self.cluster.wait_for_workers(if is_first { self.demand.min_workers.max(1) } else { 1 }, &on_wait).await?;
            let (epoch, members) = (self.cluster.epoch(), self.cluster.members());
            if members.is_empty() {
                continue;
            } else if self.take_room(&members, current) {
                self.planned_at = Some(epoch);
                return Ok(());
            } else if self.plan(&members, None, true).is_some() {
                on_wait("waiting for other jobs to free memory");
                since = Instant::now();
            } else if is_first {
                return Err(self.too_little_memory(&members));
            } else {
                on_wait("waiting for workers to replace those that were lost");
            }
            self.cluster.pause(since, || self.too_little_memory(&members)).await?;
        }
    }

    /// Gives up the present leases and takes those of a new plan, if there is one.
    fn take_room(&mut self, members: &[Arc<Member>], current: Option<usize>) -> bool {
        let cluster = self.cluster.clone();
        let _placing = lock(&cluster.placing);
        self.shards.clear();
        let Some(plan) = self.plan(members, current, false) else { return false };
        for (rows, holders) in plan {
            let spec = self.spec(&rows);
            let holders = holders.into_iter().map(|index| (members[index].clone(), members[index].lease(&spec)));
            let holders: Vec<_> = holders.collect();
            for (member, lease) in holders.iter().filter(|(_, lease)| !lease.is_loaded()).cloned() {
                let spec = spec.clone();
                self.loads.spawn(arcwright_rpc::calls::for_current_job(async move {
                    let loaded = member.load(&lease, spec).await;
                    (member, loaded)
                }));
            }
            self.shards.push((spec.id, holders));
        }
        members.iter().for_each(|member| member.make_room());
        true
    }

    fn plan(&self, members: &[Arc<Member>], current: Option<usize>, as_if_alone: bool) -> Option<planner::Plan> {
        let workers = Offer { placement: self, members, as_if_alone };
        planner::plan(&workers, self.whole.dataset_rows, self.demand.shards, current)
    }

    fn id(&self, rows: &Range<u64>) -> ShardId {
        ShardId(format!("{}/{}-{}", self.whole.id, rows.start, rows.end))
    }

    fn bytes(&self, rows: u64) -> u64 {
        // Each block is padded, and so is each allocation.
        ((rows + 512) as f64 * self.bytes_per_row * 1.05) as u64
    }

    fn spec(&self, rows: &Range<u64>) -> ShardSpec {
        ShardSpec {
            id: self.id(rows),
            rows: rows.clone(),
            bytes: self.bytes(rows.end - rows.start),
            ..self.whole.clone()
        }
    }

    fn too_little_memory(&self, members: &[Arc<Member>]) -> Failure {
        let (rows, workers) = (self.whole.dataset_rows, members.len());
        let shards = self.demand.shards.unwrap_or(workers);
        let each = self.bytes(rows.div_ceil(shards as u64)) * shards.div_ceil(workers) as u64;
        let threads = members.iter().map(|member| member.capacity.threads).max().unwrap_or(1);
        let limit = MemoryPlan::limit_for(each, threads).div_ceil(1 << 20);
        let offered: u64 = members.iter().map(|member| member.capacity.shard_bytes).sum();
        let message = format!(
            "too little memory: the dataset needs {} for its shards, and the workers have {} for shards in all; \
             give each of the {workers} a --memory-limit of {limit}MiB, or add workers",
            ByteSize(self.bytes(rows)),
            ByteSize(offered),
        );
        Failure::new(Code::ResourceExhausted, "TOO_LITTLE_MEMORY", message)
    }
}

struct Offer<'a> {
    placement: &'a Placement,
    members: &'a [Arc<Member>],
    as_if_alone: bool,
}

impl Workers for Offer<'_> {
    fn count(&self) -> usize {
        self.members.len()
    }

    fn threads(&self, worker: usize) -> usize {
        self.members[worker].threads()
    }

    fn room(&self, worker: usize) -> u64 {
        if self.as_if_alone { self.members[worker].capacity.shard_bytes } else { self.members[worker].room() }
    }

    fn cost(&self, worker: usize, rows: &Range<u64>) -> u64 {
        let is_paid_for = !self.as_if_alone && self.members[worker].is_using(&self.placement.id(rows)) == Some(true);
        if is_paid_for { 0 } else { self.placement.bytes(rows.end - rows.start) }
    }

    fn holds(&self, worker: usize, rows: &Range<u64>) -> bool {
        self.members[worker].is_using(&self.placement.id(rows)).is_some()
    }
}
