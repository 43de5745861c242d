//! What happens around every call: the token, the job's id, a span, and the metrics.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use futures_util::TryStreamExt;
use prost::Message;
use prost_types::FileDescriptorSet;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::{Interceptor, Routes};
use tonic::{Code, Status};
use tracing::Instrument;

use crate::access::Gate;
use crate::{Failure, Result};

const JOB_HEADER: &str = "arcwright-job";
const MAX_JOB_ID_BYTES: usize = 64;

tokio::task_local! {
    static JOB_ID: String;
}

/// Every call that the future makes carries the job's id, and so does every call that those cause.
pub async fn for_job<T>(id: &str, future: impl Future<Output = T>) -> T {
    JOB_ID.scope(id.to_owned(), future).await
}

/// Keeps the job's id for a future that is spawned.
pub fn for_current_job<F: Future>(future: F) -> impl Future<Output = F::Output> {
    JOB_ID.scope(JOB_ID.try_get().unwrap_or_default(), future)
}

/// Adds the token and the job's id to a call.
#[derive(Clone)]
pub struct Stamp(pub(crate) Option<AsciiMetadataValue>);

impl Interceptor for Stamp {
    fn call(&mut self, mut request: tonic::Request<()>) -> tonic::Result<tonic::Request<()>> {
        let job = JOB_ID.try_with(|id| id.parse().ok().filter(|_| !id.is_empty())).ok().flatten();
        for (header, value) in [("authorization", self.0.clone()), (JOB_HEADER, job)] {
            if let Some(value) = value {
                request.metadata_mut().insert(header, value);
            }
        }
        Ok(request)
    }
}

struct Supervisor {
    gate: Gate,
    /// The contract's calls. Only these are named in logs and labels, so a caller can't put text there.
    methods: HashSet<String>,
}

pub(crate) fn supervised(routes: Routes, gate: Gate) -> Result<Routes> {
    let mut methods = HashSet::new();
    for file in FileDescriptorSet::decode(arcwright_proto::DESCRIPTORS).map_err(Failure::internal)?.file {
        for service in &file.service {
            methods.extend(service.method.iter().map(|method| format!("{}/{}", service.name(), method.name())));
        }
    }
    Ok(routes.into_axum_router().layer(from_fn_with_state(Arc::new(Supervisor { gate, methods }), supervise)).into())
}

async fn supervise(State(supervisor): State<Arc<Supervisor>>, request: Request, next: Next) -> Response {
    let (started, path) = (Instant::now(), request.uri().path());
    let method = path.strip_prefix("/arcwright.v1.").filter(|method| supervisor.methods.contains(*method));
    let method = method.unwrap_or("other").to_owned();
    let headers = request.headers();
    let admission = supervisor.gate.check(path, headers.get("authorization").map(|it| it.as_bytes()));
    let is_id = |id: &&str| id.len() < MAX_JOB_ID_BYTES && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let job = headers.get(JOB_HEADER).and_then(|it| it.to_str().ok()).filter(is_id).map(str::to_owned);
    // At this level the span is there whatever the log's own.
    let span = tracing::error_span!("call", method, job);
    let response = match admission {
        Ok(()) => {
            let answering = next.run(request.map(failing_when_abandoned));
            JOB_ID.scope(job.unwrap_or_default(), answering).instrument(span.clone()).await
        }
        Err(refusal) => {
            span.in_scope(|| tracing::warn!(reason = refusal.reason, "refused a call"));
            Status::from(refusal).into_http()
        }
    };
    let code = response.headers().get("grpc-status").map_or(Code::Ok, |code| Code::from_bytes(code.as_bytes()));
    let seconds = started.elapsed().as_secs_f64();
    span.in_scope(|| tracing::debug!(?code, seconds, "answered a call"));
    metrics::histogram!("arcwright_call_seconds", "method" => method.clone()).record(seconds);
    metrics::counter!("arcwright_calls_total", "method" => method, "code" => format!("{code:?}")).increment(1);
    response
}

/// tonic shows a stream that its sender cancelled as one that ended, and half an upload would pass for a table.
fn failing_when_abandoned(body: Body) -> Body {
    Body::from_stream(body.into_data_stream().map_err(|_| Status::aborted("the caller broke off its request")))
}
