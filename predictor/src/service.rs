//! `InferenceService`.

use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_proto::v1::inference_service_infer_request::Request as Asked;
use arcwright_proto::v1::inference_service_infer_response::Result as Answered;
pub use arcwright_proto::v1::inference_service_server::SERVICE_NAME;
use arcwright_proto::v1::inference_service_server::{InferenceService, InferenceServiceServer};
use arcwright_rpc::convert::to_wire_all;
use arcwright_rpc::paging::one_part;
use arcwright_rpc::{Failure, Result, pool};
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use prost::Message;
use tonic::{Request, Response, Status, Streaming};

use crate::served::within_limit;
use crate::{Models, ServedModel};

/// The requests of one stream that are in hand at once. A batch takes all threads by itself, so a few are enough,
/// and they are all that a client that never reads can make the server hold.
const READ_AHEAD: usize = 4;
const ID_BYTES: usize = 1024;

pub fn service(models: Arc<Models>) -> InferenceServiceServer<impl InferenceService> {
    InferenceServiceServer::new(Service(models))
}

struct Service(Arc<Models>);

type Reply<T> = tonic::Result<Response<T>>;
type Parts<T> = BoxStream<'static, tonic::Result<T>>;

#[tonic::async_trait]
impl InferenceService for Service {
    type InferStream = Parts<v1::InferenceServiceInferResponse>;
    type SampleStream = Parts<v1::InferenceServiceSampleResponse>;
    type DescribeStream = Parts<v1::InferenceServiceDescribeResponse>;

    /// Nothing runs unless the transport asks for the next answer, which is the whole of the back-pressure.
    async fn infer(&self, requests: Request<Streaming<v1::InferenceServiceInferRequest>>) -> Reply<Self::InferStream> {
        let models = self.0.clone();
        let answers = requests.into_inner().map(move |request| {
            let models = models.clone();
            async move { Ok(respond(&models, request?).await) }
        });
        Ok(Response::new(answers.buffered(READ_AHEAD).boxed()))
    }

    async fn query(
        &self,
        request: Request<v1::InferenceServiceQueryRequest>,
    ) -> Reply<v1::InferenceServiceQueryResponse> {
        let v1::InferenceServiceQueryRequest { model, query } = request.into_inner();
        let model = self.0.get(&model).await?;
        let id = model.id.clone();
        let answer = answer_query(model, query.unwrap_or_default()).await?;
        Ok(Response::new(v1::InferenceServiceQueryResponse { model: id, answer: Some(answer) }))
    }

    async fn sample(&self, request: Request<v1::InferenceServiceSampleRequest>) -> Reply<Self::SampleStream> {
        let model = self.0.get(&request.get_ref().model).await?;
        Ok(Response::new(model.sample(request.get_ref())?.map_err(Status::from).boxed()))
    }

    async fn describe(&self, request: Request<v1::InferenceServiceDescribeRequest>) -> Reply<Self::DescribeStream> {
        let model = self.0.get(&request.get_ref().model).await?;
        let (mut variables, mut parts) = (to_wire_all(model.schema().variables().to_vec()), Vec::new());
        let mut markers = model.schema().missing_markers().to_vec();
        while !variables.is_empty() {
            let count = one_part(&variables, |variable| variable.encoded_len()).count();
            parts.push(Ok(v1::InferenceServiceDescribeResponse {
                model: model.id.clone(),
                variables: variables.drain(..count).collect(),
                missing_markers: std::mem::take(&mut markers),
            }));
        }
        Ok(Response::new(stream::iter(parts).boxed()))
    }
}

async fn respond(models: &Models, request: v1::InferenceServiceInferRequest) -> v1::InferenceServiceInferResponse {
    let mut response = v1::InferenceServiceInferResponse { id: request.id, ..Default::default() };
    let answering = async {
        if response.id.len() > ID_BYTES {
            response.id.truncate(response.id.floor_char_boundary(ID_BYTES));
            return Err(Failure::invalid("BAD_REQUEST", format!("an id may have at most {ID_BYTES} bytes")));
        }
        let model = models.get(&request.model).await?;
        response.model.clone_from(&model.id);
        match request.request {
            Some(Asked::Query(query)) => answer_query(model, query).await.map(Answered::Answer),
            Some(Asked::Batch(batch)) => {
                let answer = pool::run(move |it| within_limit(model.answer_batch(&batch, it)?, "send fewer rows"));
                answer.await.map(Answered::Batch)
            }
            None => Err(Failure::invalid("BAD_REQUEST", "the request has neither a query nor a batch")),
        }
    };
    let result = answering.await.unwrap_or_else(|failure| Answered::Error(failure.shortened().into()));
    v1::InferenceServiceInferResponse { result: Some(result), ..response }
}

async fn answer_query(model: Arc<ServedModel>, query: v1::Query) -> Result<v1::QueryAnswer> {
    pool::run(move |interest| {
        interest.check()?;
        within_limit(model.query(&query)?, "name fewer targets")
    })
    .await
}
