//! The jobs, from their creation to their end.

mod analysis;
mod data;
mod job;
mod run;
mod task;

use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use dashmap::{DashMap, Entry};
use futures_util::stream::BoxStream;
use tokio::sync::Semaphore;
use tonic::Code;

pub(crate) use job::Job;
use task::Task;

use crate::{Coordinator, content_id, random_id};

const MAX_RUNNING: usize = 16;

pub struct Jobs {
    by_id: DashMap<String, Arc<Job>>,
    turns: Semaphore,
}

impl Default for Jobs {
    fn default() -> Self {
        Self { by_id: DashMap::new(), turns: Semaphore::new(MAX_RUNNING) }
    }
}

impl Jobs {
    pub(crate) fn get(&self, id: &str) -> Result<Arc<Job>> {
        self.by_id.get(id).map(|job| job.clone()).ok_or_else(|| Failure::not_found("job", id))
    }

    pub fn watch(&self, id: &str, skip_moves: bool) -> Result<BoxStream<'static, v1::JobServiceWatchResponse>> {
        Ok(self.get(id)?.watch(skip_moves))
    }

    pub(crate) fn summaries(&self) -> Vec<v1::Job> {
        self.by_id.iter().map(|job| v1::Job { result: None, ..job.snapshot() }).collect()
    }

    pub(crate) fn refuse_if_using(&self, dataset_id: &str) -> Result<()> {
        match self.by_id.iter().find(|job| !job.has_ended() && task::dataset_id(&job.spec) == Some(dataset_id)) {
            Some(job) => Err(Failure::new(
                Code::FailedPrecondition,
                "DATASET_IN_USE",
                format!("the job {} uses the dataset", job.id),
            )),
            None => Ok(()),
        }
    }

    pub(crate) async fn delete(&self, id: &str) -> Result<()> {
        if !self.get(id)?.has_ended() {
            return Err(Failure::new(
                Code::FailedPrecondition,
                "JOB_NOT_ENDED",
                format!("the job {id} has not ended; cancel it first"),
            ));
        }
        self.by_id.remove(id);
        Ok(())
    }
}

impl Coordinator {
    /// Refuses at once whatever is wrong without a look at the rows.
    pub async fn create_job(self: &Arc<Self>, request: v1::JobServiceCreateRequest) -> Result<v1::Job> {
        let spec = request.spec.unwrap_or_default();
        let id = match &*request.request_id {
            "" => random_id(),
            request_id => content_id(blake3::Hasher::new().update(request_id.as_bytes())),
        };
        let repeat = |earlier: &Job, spec: &v1::JobSpec| {
            let message =
                format!("the request id {:?} belongs to the job {id}, which is a different one", request.request_id);
            let clash = || Failure::new(Code::AlreadyExists, "REQUEST_ID_REUSED", message);
            (earlier.spec == *spec).then(|| earlier.snapshot()).ok_or_else(clash)
        };
        if let Ok(earlier) = self.jobs.get(&id) {
            return repeat(&earlier, &spec);
        }
        let task = Task::new(self, spec.clone()).await?;
        let job = match self.jobs.by_id.entry(id.clone()) {
            Entry::Occupied(earlier) => return repeat(earlier.get(), &spec),
            Entry::Vacant(place) => place.insert(Arc::new(Job::new(id.clone(), task.kind(), spec))).clone(),
        };
        let created = job.snapshot();
        tokio::spawn(self.clone().see_through(job, task));
        Ok(created)
    }

    async fn see_through(self: Arc<Self>, job: Arc<Job>, task: Task) {
        let outcome = async {
            let _turn =
                job.cancellation.run_until_cancelled(self.jobs.turns.acquire()).await.ok_or_else(Failure::cancelled)?;
            job.start();
            let (coordinator, job) = (self.clone(), job.clone());
            tokio::task::spawn_blocking(move || run::run(&coordinator, &job, task)).await?
        };
        job.end(outcome.await);
    }
}
