//! `WorkerService`, over the local worker.

use std::sync::Arc;

use arcwright_learning::Selection;
use arcwright_proto::v1;
use arcwright_proto::v1::worker_service_server::{self, WorkerService, WorkerServiceServer};
use arcwright_rpc::convert::{Wire, from_wire_all, to_wire_all};
use arcwright_rpc::transport::CLUSTER_MESSAGE_BYTES;
use arcwright_rpc::worker::{JudgeRequest, ShardId, ShardSpec, Worker};
use arcwright_schema::VariableId;
use arcwright_stats::{Score, ScoreKind};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tonic::service::Routes;
use tonic::{Request, Response, Result};

use crate::LocalWorker;

pub const SERVICE_NAME: &str = worker_service_server::SERVICE_NAME;

pub fn routes(worker: Arc<LocalWorker>) -> Routes {
    Routes::new(WorkerServiceServer::new(Service(worker)).max_decoding_message_size(CLUSTER_MESSAGE_BYTES))
}

struct Service(Arc<LocalWorker>);

#[tonic::async_trait]
impl WorkerService for Service {
    type EncodeFilesStream = BoxStream<'static, Result<v1::WorkerServiceEncodeFilesResponse>>;

    async fn encode_files(
        &self,
        request: Request<v1::WorkerServiceEncodeFilesRequest>,
    ) -> Result<Response<Self::EncodeFilesStream>> {
        let outputs = self.0.encode_files(from_wire_all(request.into_inner().pieces)?).await?;
        Ok(Response::new(stream::iter(outputs).map(Wire::to_wire).map(Ok).boxed()))
    }

    async fn load_shard(
        &self,
        request: Request<v1::WorkerServiceLoadShardRequest>,
    ) -> Result<Response<v1::WorkerServiceLoadShardResponse>> {
        self.0.load_shard(ShardSpec::from_wire(request.into_inner())?).await?;
        Ok(Response::new(v1::WorkerServiceLoadShardResponse {}))
    }

    async fn drop_shards(
        &self,
        request: Request<v1::WorkerServiceDropShardsRequest>,
    ) -> Result<Response<v1::WorkerServiceDropShardsResponse>> {
        self.0.drop_shards(request.into_inner().shard_ids.into_iter().map(ShardId).collect()).await?;
        Ok(Response::new(v1::WorkerServiceDropShardsResponse {}))
    }

    async fn score_families(
        &self,
        request: Request<v1::WorkerServiceScoreFamiliesRequest>,
    ) -> Result<Response<v1::WorkerServiceScoreFamiliesResponse>> {
        let v1::WorkerServiceScoreFamiliesRequest { shard_id, selection, score, max_table_cells, queries, flat_prior } =
            request.into_inner();
        let selection = Wire::from_wire(selection.unwrap_or_default())?;
        let score = Score { max_table_cells, ..Score::from_wire(score.unwrap_or_default())? };
        let score = if flat_prior { Score { kind: ScoreKind::Flat, ..score } } else { score };
        let scored = self.0.score_families(ShardId(shard_id), selection, score, from_wire_all(queries)?).await?;
        let (neighbourhoods, effort) = (to_wire_all(scored.answers), Some(scored.effort));
        Ok(Response::new(v1::WorkerServiceScoreFamiliesResponse { neighbourhoods, effort }))
    }

    async fn count(
        &self,
        request: Request<v1::WorkerServiceCountRequest>,
    ) -> Result<Response<v1::WorkerServiceCountResponse>> {
        let v1::WorkerServiceCountRequest { shard_id, selection, requests } = request.into_inner();
        let selection = Wire::from_wire(selection.unwrap_or_default())?;
        let counted = self.0.count(ShardId(shard_id), selection, from_wire_all(requests)?).await?;
        Ok(Response::new(v1::WorkerServiceCountResponse {
            tables: to_wire_all(counted.answers),
            effort: Some(counted.effort),
        }))
    }

    async fn judge(
        &self,
        request: Request<v1::WorkerServiceJudgeRequest>,
    ) -> Result<Response<v1::WorkerServiceJudgeResponse>> {
        let v1::WorkerServiceJudgeRequest { shard_id, selection, model, target, part_count, parts } =
            request.into_inner();
        let view = Selection::from_wire(selection.unwrap_or_default())?.view;
        let request = JudgeRequest { model: Wire::from_wire(model)?, target: target.map(VariableId), part_count };
        let judged = self.0.judge(ShardId(shard_id), view, request, parts).await?;
        Ok(Response::new(v1::WorkerServiceJudgeResponse {
            judgements: to_wire_all(judged.answers),
            effort: Some(judged.effort),
        }))
    }

    async fn merge_rows(
        &self,
        request: Request<v1::WorkerServiceMergeRowsRequest>,
    ) -> Result<Response<v1::WorkerServiceMergeRowsResponse>> {
        let v1::WorkerServiceMergeRowsRequest { shard_id, selection, variable_count } = request.into_inner();
        let view = Selection::from_wire(selection.unwrap_or_default())?.view;
        let merged = self.0.merge_rows(ShardId(shard_id), view, variable_count).await?;
        let (rows, effort) = (to_wire_all(merged.answers).pop(), Some(merged.effort));
        Ok(Response::new(v1::WorkerServiceMergeRowsResponse { rows, effort }))
    }
}
