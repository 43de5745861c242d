//! One job's state, as its thread writes it and watchers read it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use arcwright_proto::v1::{self, JobState};
use arcwright_rpc::paging::one_part;
use arcwright_rpc::{Failure, Result, lock};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use prost::Message;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::Code;

use crate::now_seconds;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Job {
    pub id: String,
    pub spec: v1::JobSpec,
    pub(super) cancellation: CancellationToken,
    ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    job: v1::Job,
    progress: v1::Progress,
    /// What the job is waiting for, which is shown in place of its phase.
    obstacle: String,
    moves: Vec<v1::Move>,
}

impl Job {
    pub(super) fn new(id: String, kind: &str, spec: v1::JobSpec) -> Self {
        let (kind, state) = (kind.to_owned(), JobState::Queued.into());
        let job = v1::Job { id: id.clone(), kind, state, create_time_seconds: now_seconds(), ..v1::Job::default() };
        let state = State { job, progress: v1::Progress::default(), obstacle: String::new(), moves: Vec::new() };
        Self {
            id,
            spec,
            cancellation: CancellationToken::new(),
            ended: CancellationToken::new(),
            state: Mutex::new(state),
        }
    }

    pub fn snapshot(&self) -> v1::Job {
        lock(&self.state).snapshot()
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Returns when the job has ended.
    pub async fn cancel(&self) {
        self.cancellation.cancel();
        self.ended.cancelled().await;
    }

    /// Awaits from the job's own thread. Cancelling the job drops the future, which stops the workers too.
    pub fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        Handle::current()
            .block_on(self.cancellation.run_until_cancelled(future))
            .unwrap_or_else(|| Err(Failure::cancelled()))
    }

    pub fn update(&self, change: impl FnOnce(&mut v1::Progress)) {
        change(&mut lock(&self.state).progress);
    }

    pub fn set_obstacle(&self, obstacle: &str) {
        obstacle.clone_into(&mut lock(&self.state).obstacle);
    }

    pub(super) fn set_phase(&self, phase: &str) {
        self.update(|progress| phase.clone_into(&mut progress.phase));
    }

    pub(super) fn record(&self, step: v1::Move) {
        let mut state = lock(&self.state);
        state.progress.steps += 1;
        state.moves.push(step);
    }

    pub(super) fn start(&self) {
        lock(&self.state).job.set_state(JobState::Running);
    }

    pub(super) fn end(&self, outcome: Result<v1::JobResult>) {
        let mut state = lock(&self.state);
        state.progress.phase.clear();
        state.obstacle.clear();
        state.job.set_state(match &outcome {
            Ok(_) => JobState::Succeeded,
            Err(failure) if failure.code == Code::Cancelled => JobState::Cancelled,
            Err(_) => JobState::Failed,
        });
        tracing::info!(job = self.id, state = state.job.state().as_str_name(), "a job ended");
        match outcome {
            Ok(result) => state.job.result = Some(result),
            Err(failure) => state.job.error = Some(failure.into()),
        }
        self.ended.cancel();
    }

    /// Each watcher reads at its own pace, so a slow one holds nothing up.
    pub(super) fn watch(self: Arc<Self>, skip_moves: bool) -> BoxStream<'static, v1::JobServiceWatchResponse> {
        let news = stream::unfold(Some((self, 0, None)), move |watching| async move {
            let (job, mut sent, last_seen): (_, usize, Option<v1::Job>) = watching?;
            loop {
                if last_seen.is_some() {
                    tokio::time::timeout(WATCH_INTERVAL, job.ended.cancelled()).await.ok();
                }
                let news = lock(&job.state).news(if skip_moves { usize::MAX } else { sent });
                sent += news.moves.len();
                let is_last = news.job.as_ref().is_some_and(|it| it.result.is_some() || it.error.is_some());
                if !news.moves.is_empty() || news.job != last_seen {
                    let next = (!is_last).then(|| (job, sent, news.job.clone()));
                    return Some((news, next));
                }
            }
        });
        news.boxed()
    }
}

impl State {
    fn snapshot(&self) -> v1::Job {
        let phase = if self.obstacle.is_empty() { &self.progress.phase } else { &self.obstacle };
        v1::Job { progress: Some(v1::Progress { phase: phase.clone(), ..self.progress }), ..self.job.clone() }
    }

    fn news(&self, moves_sent: usize) -> v1::JobServiceWatchResponse {
        let unsent = self.moves.get(moves_sent..).unwrap_or_default();
        let moves: Vec<v1::Move> = one_part(unsent, |step| step.encoded_len()).cloned().collect();
        v1::JobServiceWatchResponse { job: (moves.len() == unsent.len()).then(|| self.snapshot()), moves }
    }
}
