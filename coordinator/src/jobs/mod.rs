//! The jobs, from their creation to their end. Each step is durable before it is shown.

mod analysis;
mod data;
mod ending;
mod instances;
mod job;
mod run;
mod task;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use arcwright_proto::v1::{self, JobState};
use arcwright_rpc::{Failure, Result, lock};
use bytes::Bytes;
use dashmap::DashMap;
use futures_util::stream::BoxStream;
use prost::Message;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use tonic::Code;
use tracing::Instrument;

pub use data::uses_every_row;
pub(crate) use job::Job;
use job::Order;
use task::Task;
pub(crate) use task::structure;

use crate::models::{Pins, pinning};
use crate::store::{Catalog, Folder, decode};
use crate::{Coordinator, Limits, Store, content_id, now, random_id, stopping};

/// What stays in memory of every job.
struct Listed {
    spec_digest: blake3::Hash,
    /// `None` where there is no store.
    folder: Option<Folder>,
    stage: Mutex<Stage>,
}

#[derive(Clone)]
enum Stage {
    InMemory(Arc<Job>),
    /// The encoded summary of a job that has ended. The rest is in its folder.
    Stored(Bytes),
}

pub struct Jobs {
    catalog: Arc<Catalog<Arc<Listed>>>,
    unfinished: DashMap<String, Arc<Job>>,
    limits: Limits,
    /// The jobs that are being made, are queued or are running.
    places_taken: Arc<Mutex<usize>>,
    /// Closed by a drain.
    turns: Semaphore,
    running: TaskTracker,
}

/// A job's place among those that have not ended.
struct Place(Arc<Mutex<usize>>);

impl Drop for Place {
    fn drop(&mut self) {
        *lock(&self.0) -= 1;
    }
}

impl Jobs {
    pub(crate) fn new(store: Option<Arc<Store>>, limits: Limits) -> Self {
        Self {
            catalog: Catalog::new("job", "jobs", store),
            unfinished: DashMap::new(),
            limits,
            places_taken: Arc::default(),
            turns: Semaphore::new(limits.running_jobs),
            running: TaskTracker::new(),
        }
    }

    pub(crate) async fn get(&self, id: &str) -> Result<Arc<Job>> {
        self.catalog.get(id)?.job().await
    }

    pub async fn watch(&self, id: &str, skip_moves: bool) -> Result<BoxStream<'static, v1::JobServiceWatchResponse>> {
        Ok(self.get(id).await?.watch(skip_moves))
    }

    pub(crate) fn summaries(&self) -> Result<Vec<v1::Job>> {
        self.catalog.values().iter().map(|listed| listed.summary()).collect()
    }

    /// `noun` is "dataset" or "model".
    pub(crate) fn refuse_if_using(&self, noun: &str, id: &str) -> Result<()> {
        let uses = |order: &Order| {
            order.spec.as_ref().and_then(task::dataset_id) == Some(id) || order.pins.values().any(|pin| pin == id)
        };
        match self.unfinished.iter().find(|job| uses(&job.order)) {
            Some(job) => {
                let reason = format!("{}_IN_USE", noun.to_uppercase());
                Err(Failure::new(Code::FailedPrecondition, &reason, format!("the job {} uses the {noun}", job.id)))
            }
            None => Ok(()),
        }
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        if self.catalog.get(id).is_ok_and(|listed| listed.unfinished().is_some()) {
            let message = format!("the job {id} has not ended; cancel it first");
            return Err(Failure::new(Code::FailedPrecondition, "JOB_NOT_ENDED", message));
        }
        self.catalog.remove(id)?.discard().await
    }

    /// Starts no more jobs, and returns when none is running.
    pub(crate) async fn drain(&self) {
        self.turns.close();
        self.running.close();
        self.running.wait().await;
    }

    fn take_place(&self, places: usize) -> Result<Place> {
        let mut taken = lock(&self.places_taken);
        if *taken >= places {
            let Limits { running_jobs, queued_jobs, .. } = self.limits;
            let message = format!("the queue is full: {running_jobs} jobs may run and {queued_jobs} may wait");
            return Err(Failure::new(Code::ResourceExhausted, "QUEUE_FULL", message));
        }
        *taken += 1;
        Ok(Place(self.places_taken.clone()))
    }

    fn count(&self) {
        metrics::gauge!("arcwright_jobs_unfinished").set(self.unfinished.len() as f64);
        metrics::gauge!("arcwright_jobs_running").set(self.running.len() as f64);
    }
}

impl Listed {
    fn new(spec: Option<&v1::JobSpec>, folder: Option<Folder>, stage: Stage) -> Arc<Self> {
        Arc::new(Self { spec_digest: digest(spec), folder, stage: Mutex::new(stage) })
    }

    fn stage(&self) -> Stage {
        lock(&self.stage).clone()
    }

    fn unfinished(&self) -> Option<Arc<Job>> {
        match self.stage() {
            Stage::InMemory(job) if !job.has_ended() => Some(job),
            _ => None,
        }
    }

    fn summary(&self) -> Result<v1::Job> {
        match self.stage() {
            Stage::InMemory(job) => Ok(v1::Job { result: None, ..job.snapshot() }),
            Stage::Stored(summary) => decode(summary),
        }
    }

    async fn job(&self) -> Result<Arc<Job>> {
        match (self.stage(), &self.folder) {
            (Stage::InMemory(job), _) => Ok(job),
            (Stage::Stored(summary), folder) => ending::read(decode(summary)?, folder.as_ref()).await.map(Arc::new),
        }
    }
}

fn digest(spec: Option<&v1::JobSpec>) -> blake3::Hash {
    blake3::hash(&spec.map(Message::encode_to_vec).unwrap_or_default())
}

impl Coordinator {
    /// Refuses at once whatever is wrong without a look at the rows.
    pub async fn create_job(self: &Arc<Self>, request: v1::JobServiceCreateRequest) -> Result<v1::Job> {
        let v1::JobServiceCreateRequest { request_id, spec } = request;
        let id = match &*request_id {
            "" => random_id(),
            request_id => content_id(blake3::Hasher::new().update(request_id.as_bytes())),
        };
        let listed = match self.jobs.catalog.find(&id) {
            Some(earlier) => earlier?,
            None => self.add_job(&id, spec.clone().unwrap_or_default()).await?,
        };
        if listed.spec_digest != digest(spec.as_ref()) {
            let message = format!("the request id {request_id:?} belongs to the job {id}, which is a different one");
            return Err(Failure::new(Code::AlreadyExists, "REQUEST_ID_REUSED", message));
        }
        Ok(listed.job().await?.snapshot())
    }

    /// If a job with this id came first, it is that one that is returned.
    async fn add_job(self: &Arc<Self>, id: &str, spec: v1::JobSpec) -> Result<Arc<Listed>> {
        if self.jobs.turns.is_closed() {
            return Err(stopping());
        }
        let place = self.jobs.take_place(self.limits.running_jobs.saturating_add(self.limits.queued_jobs))?;
        let _references = self.references.read().await;
        let (task, pins) = pinning(Pins::new(), Task::new(self, spec.clone())).await?;
        let order = Order {
            id: id.to_owned(),
            kind: task.kind().to_owned(),
            create_time_nanoseconds: now().as_nanos() as u64,
            product_id: random_id(),
            spec: Some(spec),
            pins,
        };
        let (job, draft) = (Arc::new(Job::new(order)), self.jobs.catalog.draft(id));
        let listed = Listed::new(job.order.spec.as_ref(), draft.folder().cloned(), Stage::InMemory(job.clone()));
        let kept = draft.commit(&job.order, listed.clone()).await?;
        if Arc::ptr_eq(&kept, &listed) {
            self.enqueue(listed, job, place);
        }
        Ok(kept)
    }

    pub(crate) async fn recover_jobs(self: &Arc<Self>) -> Result<()> {
        let open = |order: Order, folder: Folder| async move {
            let summary = ending::read_summary(&folder).await?;
            // A job's model is written before its ending, and counts only with it.
            if summary.clone().map(decode::<v1::Job>).transpose()?.is_none_or(|it| it.state() != JobState::Succeeded)
                && let Ok(model) = self.models.catalog.remove(&order.product_id)
            {
                model.discard().await?;
            }
            let stage = summary.map_or_else(|| Stage::InMemory(Arc::new(Job::new(order.clone()))), Stage::Stored);
            Ok(Listed::new(order.spec.as_ref(), Some(folder), stage))
        };
        self.jobs.catalog.recover(open).await?;
        let listed = self.jobs.catalog.values().into_iter();
        let mut unfinished: Vec<_> = listed.filter_map(|listed| Some((listed.unfinished()?, listed))).collect();
        unfinished.sort_by_key(|(job, _)| job.order.create_time_nanoseconds);
        for (job, listed) in unfinished {
            tracing::info!(job = job.id, "starting an unfinished job again");
            self.enqueue(listed, job, self.jobs.take_place(usize::MAX)?);
            // Jobs get their turns in the order in which they first ask.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn enqueue(self: &Arc<Self>, listed: Arc<Listed>, job: Arc<Job>, place: Place) {
        self.jobs.unfinished.insert(job.id.clone(), job.clone());
        self.jobs.count();
        let span = tracing::error_span!(parent: None, "job", job = job.id, kind = job.order.kind);
        tokio::spawn(self.clone().see_through(listed, job, place).instrument(span));
    }

    async fn see_through(self: Arc<Self>, listed: Arc<Listed>, job: Arc<Job>, place: Place) {
        let turn = async {
            match self.jobs.turns.acquire().await {
                Ok(turn) => (turn, self.jobs.running.token()),
                Err(_draining) => std::future::pending().await,
            }
        };
        let turn = job.cancellation.run_until_cancelled(turn).await;
        let started = Instant::now();
        let outcome = if turn.is_some() { self.work_on(&job).await } else { Err(Failure::cancelled()) };
        // What fails while the process is being taken down is not the job's fault, and the next start runs it again.
        if outcome.is_err() && self.closing.is_cancelled() {
            return;
        }
        let (ended, model) = self.record_ending(&job, listed.folder.as_ref(), outcome).await;
        model.into_iter().for_each(|model| model.show());
        self.jobs.unfinished.remove(&job.id);
        drop(place);

        // A failure's message may quote cells, so only its reason is logged.
        let (state, reason) = (ended.state().as_str_name(), ended.error.as_ref().map(|error| &error.reason));
        let seconds = started.elapsed().as_secs_f64();
        tracing::info!(state, reason, seconds, "a job ended");
        metrics::counter!("arcwright_jobs_ended_total", "kind" => ended.kind.clone(), "state" => state).increment(1);
        metrics::histogram!("arcwright_job_seconds", "kind" => ended.kind.clone()).record(seconds);
        if listed.folder.is_some() {
            *lock(&listed.stage) = Stage::Stored(ending::summary(&ended));
        }
        job.end(ended);
        // Only now may a drain end, or watchers would miss the last news.
        drop(turn);
        self.jobs.count();
    }

    /// A job looks up what it names only when its turn comes, so one that waits holds no dataset or model.
    async fn work_on(self: &Arc<Self>, job: &Arc<Job>) -> Result<v1::JobResult> {
        job.start();
        self.jobs.count();
        tracing::info!("a job started");
        let spec = job.order.spec.clone().unwrap_or_default();
        let (task, _) = pinning(job.order.pins.clone(), Task::new(self, spec)).await?;
        let (coordinator, job, span) = (self.clone(), job.clone(), tracing::Span::current());
        tokio::task::spawn_blocking(move || span.in_scope(|| run::run(&coordinator, &job, task))).await?
    }
}
