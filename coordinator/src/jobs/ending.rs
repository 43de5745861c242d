//! A job's end in the store: its model and its outcome first, and then the summary that commits them.

use std::time::{Duration, Instant};

use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use bytes::Bytes;
use prost::Message;

use super::Job;
use crate::Coordinator;
use crate::models::NewModel;
use crate::store::{Folder, decode};

const SUMMARY_RECORD: &str = "ending";
const OUTCOME_RECORD: &str = "outcome";
const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// How long a result waits for a store that fails, before the job fails too.
const STORE_WAIT: Duration = Duration::from_secs(600);

/// What is too large to keep in memory for every job.
#[derive(Message)]
struct Outcome {
    #[prost(message, optional, tag = "1")]
    result: Option<v1::JobResult>,
    #[prost(message, repeated, tag = "2")]
    moves: Vec<v1::Move>,
}

impl Coordinator {
    /// Returns, once they are durable, the job as it has ended and the model that it made.
    pub(super) async fn record_ending(
        &self,
        job: &Job,
        folder: Option<&Folder>,
        mut outcome: Result<v1::JobResult>,
    ) -> (v1::Job, Option<NewModel>) {
        let model = job.take_model().map(|model| self.models.draft(job.product_id().to_owned(), model));
        let since = Instant::now();
        loop {
            let ended = job.as_ended(outcome.clone());
            let Err(failure) = write(folder, job, &ended, model.as_ref().filter(|_| outcome.is_ok())).await else {
                return (ended, model.filter(|_| outcome.is_ok()));
            };
            job.set_obstacle(&format!("waiting for the store: {failure}"));
            tokio::time::sleep(RETRY_INTERVAL).await;
            if job.cancellation.is_cancelled() {
                outcome = Err(Failure::cancelled());
            } else if since.elapsed() > STORE_WAIT {
                outcome = outcome.and(Err(failure));
            }
        }
    }
}

async fn write(folder: Option<&Folder>, job: &Job, ended: &v1::Job, model: Option<&NewModel>) -> Result<()> {
    let Some(folder) = folder else { return Ok(()) };
    let outcome = Outcome { result: ended.result.clone(), moves: job.moves() }.encode_to_vec();
    let writing_model = futures_util::future::OptionFuture::from(model.map(NewModel::write));
    let (outcome, model) = tokio::join!(folder.write(OUTCOME_RECORD, outcome), writing_model);
    outcome.and(model.transpose())?;
    folder.write(SUMMARY_RECORD, summary(ended)).await
}

pub(super) fn summary(ended: &v1::Job) -> Bytes {
    v1::Job { result: None, ..ended.clone() }.encode_to_vec().into()
}

/// `None` if the job has not ended.
pub(super) async fn read_summary(folder: &Folder) -> Result<Option<Bytes>> {
    folder.read_if_written(SUMMARY_RECORD).await
}

pub(super) async fn read(summary: v1::Job, folder: Option<&Folder>) -> Result<Job> {
    let folder = folder.ok_or_else(|| Failure::internal("a stored job has no folder"))?;
    let Outcome { result, moves } = decode(folder.read(OUTCOME_RECORD).await?)?;
    let result = result.filter(|_| summary.error.is_none());
    Ok(Job::already_ended(v1::Job { result, ..summary }, moves))
}
