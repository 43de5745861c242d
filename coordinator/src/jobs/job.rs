//! One job's state, as its thread writes it and watchers read it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use arcwright_model::Model;
use arcwright_proto::v1::{self, JobState};
use arcwright_rpc::paging::one_part;
use arcwright_rpc::{Failure, Result, calls, lock};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use prost::Message;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tonic::Code;

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// All that is needed to run a job again.
#[derive(Clone, Message)]
pub(super) struct Order {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub kind: String,
    #[prost(uint64, tag = "3")]
    pub create_time_nanoseconds: u64,
    /// The id of the model or dataset that it makes, the same in every run. It can't follow from the job's id, which
    /// a request id brings back after the job is deleted and while its model lives.
    #[prost(string, tag = "4")]
    pub product_id: String,
    #[prost(message, optional, tag = "5")]
    pub spec: Option<v1::JobSpec>,
    #[prost(btree_map = "string, string", tag = "6")]
    pub pins: BTreeMap<String, String>,
}

pub(crate) struct Job {
    pub id: String,
    pub(super) order: Order,
    pub(super) cancellation: CancellationToken,
    ended: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    job: v1::Job,
    progress: v1::Progress,
    /// What the job is waiting for, which is shown in place of its phase.
    obstacle: String,
    moves: Vec<v1::Move>,
    model: Option<Model>,
}

impl Job {
    pub(super) fn new(order: Order) -> Self {
        let (id, kind, state) = (order.id.clone(), order.kind.clone(), JobState::Queued.into());
        let create_time_seconds = Duration::from_nanos(order.create_time_nanoseconds).as_secs() as i64;
        let job = v1::Job { id: id.clone(), kind, state, create_time_seconds, ..v1::Job::default() };
        let state = Mutex::new(State { job, ..State::default() });
        Self { id, order, cancellation: CancellationToken::new(), ended: CancellationToken::new(), state }
    }

    pub(super) fn already_ended(ended: v1::Job, moves: Vec<v1::Move>) -> Self {
        let job = Self::new(Order { id: ended.id.clone(), ..Order::default() });
        lock(&job.state).moves = moves;
        job.end(ended);
        job
    }

    pub fn product_id(&self) -> &str {
        &self.order.product_id
    }

    /// The model is stored, and shown, if the job succeeds. Returns its id.
    pub(super) fn keep_model(&self, model: Model) -> String {
        lock(&self.state).model = Some(model);
        self.product_id().to_owned()
    }

    pub(super) fn take_model(&self) -> Option<Model> {
        lock(&self.state).model.take()
    }

    pub(super) fn moves(&self) -> Vec<v1::Move> {
        lock(&self.state).moves.clone()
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
            .block_on(self.cancellation.run_until_cancelled(calls::for_job(&self.id, future)))
            .unwrap_or_else(|| Err(Failure::cancelled()))
    }

    pub fn update(&self, change: impl FnOnce(&mut v1::Progress)) {
        change(&mut lock(&self.state).progress);
    }

    pub fn set_obstacle(&self, obstacle: &str) {
        obstacle.clone_into(&mut lock(&self.state).obstacle);
    }

    pub fn set_phase(&self, phase: &str) {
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

    /// The job as it will stand once this outcome is shown.
    pub(super) fn as_ended(&self, outcome: Result<v1::JobResult>) -> v1::Job {
        let mut job = self.snapshot();
        job.progress.iter_mut().for_each(|progress| progress.phase.clear());
        job.set_state(match &outcome {
            Ok(_) => JobState::Succeeded,
            Err(failure) if failure.code == Code::Cancelled => JobState::Cancelled,
            Err(_) => JobState::Failed,
        });
        match outcome {
            Ok(result) => job.result = Some(result),
            Err(failure) => job.error = Some(failure.into()),
        }
        job
    }

    pub(super) fn end(&self, ended: v1::Job) {
        let mut state = lock(&self.state);
        state.obstacle.clear();
        state.progress = ended.progress.clone().unwrap_or_default();
        state.job = ended;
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
