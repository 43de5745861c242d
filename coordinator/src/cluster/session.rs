//! One job's rounds of questions to its workers. A round survives the loss of any of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use arcwright_rpc::worker::{Answers, ShardId, Worker};
use arcwright_rpc::{Failure, Result, lock};
use arcwright_stats::Layout;
use arcwright_table::Weighting;
use futures_util::future::join_all;
use tokio::runtime::Handle;
use tonic::Code;

use super::placement::{Placement, Route};
use super::{Cluster, Demand, Encoding, Member};
use crate::datasets::Dataset;
use crate::jobs::Job;

/// A round that keeps losing its workers is probably what kills them.
const MAX_ATTEMPTS: usize = 100;

/// It blocks, so it belongs on a job's own threads.
pub(crate) struct Session<'a> {
    pub(super) layout: Layout,
    pub(super) weighting: Option<Weighting>,
    rows: u64,
    runtime: Handle,
    cluster: Arc<Cluster>,
    job: &'a Job,
    placement: Mutex<Placement>,
    pace: Mutex<Pace>,
}

/// What the rounds so far have shown of the cost of asking.
#[derive(Default)]
struct Pace {
    /// The least that a round has taken beyond the workers' own time.
    latency: Option<f64>,
    seconds_per_question: f64,
    shape: Shape,
}

/// How the dataset lay on the workers when they were last asked.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub shards: usize,
    /// Of one shard.
    pub copies: usize,
    /// Of the workers that hold one shard.
    pub threads: usize,
}

/// Some of a round's questions, for one worker about one shard.
struct Errand<'a> {
    shard: &'a ShardId,
    member: &'a Member,
    questions: Vec<usize>,
}

impl<'a> Session<'a> {
    /// Returns when the dataset is loaded.
    pub fn open(
        cluster: &Arc<Cluster>,
        job: &'a Job,
        dataset: &Dataset,
        encoding: &Encoding,
        demand: Demand,
    ) -> Result<Self> {
        let layout = Layout::new(&encoding.schema, dataset.rows());
        let placement = Mutex::new(Placement::new(cluster.clone(), dataset, encoding, &layout, demand));
        let (weighting, runtime, cluster) = (encoding.weighting, Handle::current(), cluster.clone());
        let (rows, pace) = (dataset.rows(), Mutex::default());
        let session = Self { layout, weighting, rows, runtime, cluster, job, placement, pace };
        session.routes()?;
        Ok(session)
    }

    pub(super) fn shape(&self) -> Shape {
        lock(&self.pace).shape
    }

    pub(super) fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let _inside = self.runtime.enter();
        self.job.block_on(future)
    }

    /// How many questions keep every thread busy, and make the round's latency a small part of it.
    /// `is_shared_out` if the questions will go to all copies.
    pub(super) fn preferred_batch(&self, is_shared_out: bool) -> usize {
        const WORK_PER_LATENCY: f64 = 8.0;
        const MOST: usize = 4096;
        /// About what a table that is not cached takes, for each row of the dataset.
        const SECONDS_PER_ROW: f64 = 1e-9;
        let pace = lock(&self.pace);
        // Answers from the cache make a guess look free, but a wrong one has to be counted.
        let counting = SECONDS_PER_ROW * self.rows as f64 / (pace.shape.shards * pace.shape.threads).max(1) as f64;
        let seconds_per_question = pace.seconds_per_question.max(counting);
        let hides_latency = WORK_PER_LATENCY * pace.latency.unwrap_or(0.0) / seconds_per_question;
        // Questions go to copies by their child, so only a larger batch gives each copy about as many.
        let busy = match pace.shape {
            Shape { copies: 2.., threads, .. } if is_shared_out => 64 * threads,
            Shape { copies, threads, .. } => 2 * threads / copies,
        };
        (hides_latency as usize).clamp(busy.min(MOST), MOST)
    }

    /// Puts each question to one holder of every shard, and returns each shard's answers.
    ///
    /// Questions of equal `affinity` go to the same copy, for its cache. With `only_whole`, gives `None` if the
    /// dataset is split. Answers are kept by shard id, so that no retry can count twice.
    pub(super) fn round<Q: Clone, A, F: Future<Output = Result<Answers<A>>>>(
        &self,
        questions: &[Q],
        only_whole: bool,
        affinity: impl Fn(usize) -> usize,
        ask: impl Fn(Arc<dyn Worker>, ShardId, Vec<Q>) -> F,
    ) -> Result<Option<Vec<Vec<A>>>> {
        let mut answers: HashMap<ShardId, Vec<Option<A>>> = HashMap::new();
        for _ in 0..MAX_ATTEMPTS {
            let routes = self.routes()?;
            if only_whole && routes.len() > 1 {
                return Ok(None);
            }
            let mut errands = Vec::new();
            for route in &routes {
                let known = answers.entry(route.0.clone()).or_insert_with(|| questions.iter().map(|_| None).collect());
                errands.extend(share_out(route, (0..questions.len()).filter(|&it| known[it].is_none()), &affinity));
            }
            let started = Instant::now();
            let calls = errands.iter().map(|Errand { shard, member, questions: indexes }| {
                let asked = indexes.iter().map(|&index| questions[index].clone()).collect();
                member.call(ask(member.worker.clone(), (*shard).clone(), asked))
            });
            let outcomes = self.block_on(async { Ok(join_all(calls).await) })?;
            self.note_round(&routes, questions.len(), started, &outcomes);
            let mut is_complete = true;
            for (errand, outcome) in errands.iter().zip(outcomes) {
                match (outcome, answers.get_mut(errand.shard)) {
                    (Ok(given), Some(known)) if given.answers.len() == errand.questions.len() => {
                        errand.questions.iter().zip(given.answers).for_each(|(&index, it)| known[index] = Some(it));
                    }
                    (Ok(_), _) => return Err(Failure::internal("a worker gave the wrong number of answers")),
                    (Err(failure), _) => {
                        self.cluster.excuse(errand.member, failure)?;
                        self.job.update(|progress| progress.retried_requests += 1);
                        is_complete = false;
                    }
                }
            }
            if is_complete {
                let of_shard = |(id, _): &Route| answers.remove(id).into_iter().flatten().flatten().collect();
                return Ok(Some(routes.iter().map(of_shard).collect()));
            }
        }
        Err(Failure::new(
            Code::Unavailable,
            "WORKERS_KEEP_FAILING",
            format!("workers failed {MAX_ATTEMPTS} times on one request"),
        ))
    }

    fn routes(&self) -> Result<Vec<Route>> {
        let mut placement = lock(&self.placement);
        let routes = self.block_on(placement.routes(|obstacle| self.job.set_obstacle(obstacle)));
        self.job.set_obstacle("");
        self.job.update(|progress| progress.retried_requests += std::mem::take(&mut placement.lost_loads));
        routes.inspect(|routes| {
            let (shards, holders) = (routes.len(), &routes[0].1);
            lock(&self.pace).shape =
                Shape { shards, copies: holders.len(), threads: holders.iter().map(|it| it.threads()).sum() };
        })
    }

    fn note_round<A>(&self, routes: &[Route], questions: usize, started: Instant, outcomes: &[Result<Answers<A>>]) {
        let elapsed = started.elapsed().as_secs_f64();
        let mut members: Vec<&Member> = routes.iter().flat_map(|(_, holders)| holders).map(|it| &**it).collect();
        members.sort_by_key(|member| &member.id);
        members.dedup_by_key(|member| &member.id);
        let answered = || outcomes.iter().flatten();
        self.job.update(|progress| {
            progress.worker_rounds += 1;
            progress.rows_scanned += answered().map(|it| it.effort.rows_scanned).sum::<u64>();
            progress.bytes_received += answered().map(|it| it.wire_bytes).sum::<u64>();
            (progress.workers, progress.shards) = (members.len() as u32, routes.len() as u32);
        });
        let working = answered().map(|it| it.effort.seconds).fold(0.0, f64::max);
        let mut pace = lock(&self.pace);
        pace.latency = Some(pace.latency.unwrap_or(f64::MAX).min(elapsed - working));
        pace.seconds_per_question = (pace.seconds_per_question + working / questions.max(1) as f64) / 2.0;
    }
}

/// Divides questions among a shard's holders, in proportion to their threads.
fn share_out<'a>(
    (shard, holders): &'a Route,
    questions: impl Iterator<Item = usize>,
    affinity: impl Fn(usize) -> usize,
) -> impl Iterator<Item = Errand<'a>> {
    let threads: Vec<usize> = (0..holders.len()).flat_map(|holder| vec![holder; holders[holder].threads()]).collect();
    let mut errands: Vec<_> = holders.iter().map(|member| Errand { shard, member, questions: Vec::new() }).collect();
    questions.for_each(|question| errands[threads[affinity(question) % threads.len()]].questions.push(question));
    errands.into_iter().filter(|errand| !errand.questions.is_empty())
}
