//! The live workers, and which of them holds what.

mod member;
mod placement;
mod planner;
mod reading;
mod session;
mod statistics;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use arcwright_proto::v1;
use arcwright_rpc::worker::Worker;
use arcwright_rpc::{Failure, Result, lock};
use dashmap::DashMap;
use tonic::Code;

pub(crate) use member::Member;
pub(crate) use placement::{Demand, Encoding};
pub(crate) use session::Session;
pub(crate) use statistics::ClusterStatistics;

use crate::random_id;

/// A worker that has been silent for this long is given up.
const SILENCE_LIMIT: Duration = Duration::from_secs(8);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Cluster {
    members: DashMap<String, Arc<Member>>,
    /// Rises whenever a worker comes or goes.
    epoch: AtomicU64,
    /// Held while a job takes room on workers, so that it gets all that it needs or none.
    placing: Mutex<()>,
    worker_wait: Duration,
}

impl Cluster {
    pub(crate) fn new(worker_wait: Duration) -> Self {
        Self { members: DashMap::new(), epoch: AtomicU64::new(0), placing: Mutex::new(()), worker_wait }
    }

    /// Adds a worker that lives in this process.
    pub fn attach(&self, worker: Arc<dyn Worker>, capacity: v1::WorkerCapacity) {
        self.add(Member::new(random_id(), String::new(), worker, capacity, Vec::new()));
    }

    /// Adds a remote worker, for as long as its heartbeats come, and returns its id.
    pub(crate) fn register(
        self: &Arc<Self>,
        url: String,
        worker: Arc<dyn Worker>,
        capacity: v1::WorkerCapacity,
        shards: Vec<v1::HeldShard>,
    ) -> String {
        for earlier in self.members().iter().filter(|member| member.url == url) {
            self.give_up(earlier, "it registered again");
        }
        let member = self.add(Member::new(random_id(), url, worker, capacity, shards));
        tracing::info!(worker = member.id, url = member.url, "a worker joined");
        let (cluster, id) = (self.clone(), member.id.clone());
        tokio::spawn(async move {
            while tokio::time::timeout(SILENCE_LIMIT, member.heartbeats.notified()).await.is_ok() {}
            cluster.give_up(&member, "its heartbeats stopped");
        });
        id
    }

    pub(crate) fn heartbeat(&self, id: &str, leaving: bool) -> Result<()> {
        let member = self.members.get(id).map(|it| it.clone()).ok_or_else(|| Failure::not_found("worker", id))?;
        if leaving {
            self.give_up(&member, "it is stopping")
        } else {
            member.heartbeats.notify_one()
        }
        Ok(())
    }

    /// The live workers, in the order in which they joined.
    pub(crate) fn members(&self) -> Vec<Arc<Member>> {
        let mut members: Vec<_> = self.members.iter().map(|member| member.clone()).collect();
        members.sort_by_key(|member| member.joined);
        members
    }

    pub(crate) async fn wait_for_workers(&self, wanted: usize, on_wait: impl Fn(&str)) -> Result<()> {
        let since = Instant::now();
        while self.members.len() < wanted {
            let obstacle = format!("waiting for workers, with {} of {wanted}", self.members.len());
            on_wait(&obstacle);
            self.pause(since, || Failure::new(Code::Unavailable, "TOO_FEW_WORKERS", obstacle)).await?;
        }
        Ok(())
    }

    /// Sleeps a moment, unless the wait that began at `since` has gone on too long.
    async fn pause(&self, since: Instant, obstacle: impl FnOnce() -> Failure) -> Result<()> {
        if since.elapsed() > self.worker_wait {
            return Err(obstacle().at(format!("gave up after {} seconds", self.worker_wait.as_secs())));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
        Ok(())
    }

    /// Frees the shards of a deleted dataset.
    pub(crate) fn forget_dataset(&self, dataset_id: &str) {
        let _placing = lock(&self.placing);
        for member in self.members() {
            member.evict_dataset(dataset_id);
            tokio::spawn(async move { member.drop_evicted().await });
        }
    }

    fn add(&self, member: Member) -> Arc<Member> {
        let member = Arc::new(member);
        self.members.insert(member.id.clone(), member.clone());
        metrics::gauge!("arcwright_workers").increment(1);
        self.epoch.fetch_add(1, Ordering::SeqCst);
        member
    }

    /// Ends the worker's open requests. If it lives, its next heartbeat tells it to register again.
    fn give_up(&self, member: &Member, cause: &str) {
        if self.members.remove(&member.id).is_some() {
            tracing::warn!(worker = member.id, url = member.url, "a worker is gone: {cause}");
            metrics::gauge!("arcwright_workers").decrement(1);
            self.epoch.fetch_add(1, Ordering::SeqCst);
            member.lost.cancel();
        }
    }

    /// Gives the worker up if it is to blame, so that another can be asked. Any other failure is the job's own.
    fn excuse(&self, member: &Member, failure: Failure) -> Result<()> {
        let disagrees_about_shards = matches!(&*failure.reason, "SHARD_NOT_FOUND" | "WORKER_FULL");
        if member.is_remote() && (failure.is_transport() || disagrees_about_shards) {
            self.give_up(member, &failure.message);
            return Ok(());
        }
        Err(failure)
    }

    fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }
}
