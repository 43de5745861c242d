//! Where a model answers: in this process, or on a server. The messages and the predictor's code are the same in both.

use std::sync::Arc;

use arcwright_predictor::{ServedModel, work_ahead};
use arcwright_proto::v1;
use arcwright_proto::v1::inference_service_client::InferenceServiceClient;
use arcwright_proto::v1::inference_service_infer_request::Request;
use arcwright_proto::v1::inference_service_infer_response::Result as Response;
use arcwright_rpc::convert::from_wire_all;
use arcwright_rpc::transport::Channel;
use arcwright_rpc::{Failure, Result, pool};
use arcwright_schema::Schema;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc;
use tonic::Code;

use crate::backend::{Remote, open_model, stored_model};
use crate::flags::InferenceFlags;

/// The most batches that have been sent to a server and not yet answered.
const BATCHES_IN_FLIGHT: usize = 16;

pub struct Asker {
    pub schema: Arc<Schema>,
    place: Place,
}

enum Place {
    Here(Arc<ServedModel>),
    /// With the model's id, so that all answers come from one model whatever becomes of its name.
    Server(Remote, String),
}

fn client(remote: &Remote) -> InferenceServiceClient<Channel> {
    InferenceServiceClient::new(remote.channel.clone())
}

impl Asker {
    /// `model` is a file, or with a server `model:NAME`.
    pub async fn open(model: &str, flags: &InferenceFlags) -> Result<Self> {
        let Some(remote) = flags.server.remote()? else {
            let model = ServedModel::new(model.to_owned(), open_model(model, None).await?, flags.budget.bytes())?;
            return Ok(Self { schema: model.schema().clone(), place: Place::Here(Arc::new(model)) });
        };
        flags.budget.note_that_server_decides();
        let name = match stored_model(model) {
            Some(name) => name.to_owned(),
            None => upload(&remote, model).await?,
        };
        let parts =
            remote.answer(client(&remote).describe(v1::InferenceServiceDescribeRequest { model: name }).await)?;
        let parts: Vec<_> = parts.try_collect().await.map_err(|status| remote.failure(status))?;
        let first = parts.first().cloned().unwrap_or_default();
        let variables = from_wire_all(parts.into_iter().flat_map(|part| part.variables).collect())?;
        let schema = Arc::new(Schema::new(variables)?.with_missing_markers(first.missing_markers));
        Ok(Self { schema, place: Place::Server(remote, first.model) })
    }

    pub async fn query(&self, query: v1::Query) -> Result<v1::QueryAnswer> {
        match &self.place {
            Place::Here(model) => model.query(&query),
            Place::Server(remote, model) => {
                let request = v1::InferenceServiceQueryRequest { model: model.clone(), query: Some(query) };
                Ok(remote.answer(client(remote).query(request).await)?.answer.unwrap_or_default())
            }
        }
    }

    pub async fn sample(
        &self,
        request: v1::InferenceServiceSampleRequest,
    ) -> Result<BoxStream<'_, Result<v1::InferenceServiceSampleResponse>>> {
        Ok(match &self.place {
            Place::Here(model) => model.clone().sample(&request)?.boxed(),
            Place::Server(remote, model) => {
                let request = v1::InferenceServiceSampleRequest { model: model.clone(), ..request };
                remote.answer(client(remote).sample(request).await)?.map_err(|status| remote.failure(status)).boxed()
            }
        })
    }

    /// Answers batches in order. Each comes back with whatever came with it.
    pub async fn answer<T: Send + 'static>(
        &self,
        batches: BoxStream<'static, Result<(T, v1::Batch)>>,
    ) -> Result<BoxStream<'_, Result<(T, v1::BatchAnswer)>>> {
        match &self.place {
            Place::Here(model) => {
                let answers = batches.map_ok(|(tag, batch)| {
                    let model = model.clone();
                    pool::run(move |interest| Ok((tag, model.answer_batch(&batch, interest)?)))
                });
                Ok(answers.try_buffered(work_ahead()).boxed())
            }
            Place::Server(remote, model) => answer_remotely(remote, model.clone(), batches).await,
        }
    }
}

async fn upload(remote: &Remote, file: &str) -> Result<String> {
    match remote.import_model(&open_model(file, None).await?).await {
        Ok(model) => Ok(model.id),
        Err(failure) if failure.code == Code::Unimplemented => {
            let message =
                format!("this server takes no uploads; in place of {file}, name one of its models as model:NAME");
            Err(Failure::invalid("BAD_OPTION", message))
        }
        Err(failure) => Err(failure),
    }
}

async fn answer_remotely<'a, T: Send + 'static>(
    remote: &'a Remote,
    model: String,
    batches: BoxStream<'static, Result<(T, v1::Batch)>>,
) -> Result<BoxStream<'a, Result<(T, v1::BatchAnswer)>>> {
    // A failure to make a batch takes that batch's place in the queue.
    let (sender, waiting) = mpsc::channel(BATCHES_IN_FLIGHT);
    let requests = stream::unfold((batches, sender, model), |(mut batches, sender, model)| async move {
        let (tag, request) = match batches.next().await? {
            Ok((tag, batch)) => (Ok(tag), Some(Request::Batch(batch))),
            Err(failure) => (Err(failure), None),
        };
        sender.send(tag).await.ok()?;
        let request = v1::InferenceServiceInferRequest { id: String::new(), model: model.clone(), request };
        Some((request, (batches, sender, model)))
    });
    let responses = remote.answer(client(remote).infer(requests).await)?;
    let answers = stream::try_unfold((waiting, responses), move |(mut waiting, mut responses)| async move {
        let response = responses.message().await.map_err(|status| remote.failure(status))?;
        let Some(tag) = waiting.recv().await.transpose()? else { return Ok(None) };
        match response.and_then(|response| response.result) {
            Some(Response::Batch(answer)) => Ok(Some(((tag, answer), (waiting, responses)))),
            Some(Response::Error(error)) => Err(error.into()),
            _ => Err(Failure::transport("the server's answers broke off")),
        }
    });
    Ok(answers.boxed())
}
