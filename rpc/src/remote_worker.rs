//! A worker on the other end of a channel.

use arcwright_inference::Judgement;
use arcwright_learning::Selection;
use arcwright_model::WeightedRows;
use arcwright_proto::v1;
use arcwright_proto::v1::worker_service_client::WorkerServiceClient;
use arcwright_stats::{CountRequest, FamilyQuery, Neighbourhood, PackedTable, Score, ScoreKind, View};
use arcwright_table::{Piece, PieceOutput};
use futures_util::TryStreamExt;
use prost::Message;

use crate::convert::{Wire, from_wire_all, to_wire_all};
use crate::transport::{CLUSTER_MESSAGE_BYTES, Channel};
use crate::worker::{Answers, JudgeRequest, ShardId, ShardSpec, Worker};
use crate::{Failure, Result};

pub struct RemoteWorker(WorkerServiceClient<Channel>);

impl RemoteWorker {
    pub fn new(channel: Channel) -> Self {
        Self(WorkerServiceClient::new(channel).max_decoding_message_size(CLUSTER_MESSAGE_BYTES))
    }
}

#[tonic::async_trait]
impl Worker for RemoteWorker {
    async fn encode_files(&self, pieces: Vec<Piece>) -> Result<Vec<PieceOutput>> {
        let request = v1::WorkerServiceEncodeFilesRequest { pieces: to_wire_all(pieces) };
        let outputs = self.0.clone().encode_files(request).await?.into_inner();
        outputs.err_into::<Failure>().and_then(async |output| PieceOutput::from_wire(output)).try_collect().await
    }

    async fn load_shard(&self, spec: ShardSpec) -> Result<()> {
        self.0.clone().load_shard(spec.to_wire()).await?;
        Ok(())
    }

    async fn drop_shards(&self, shards: Vec<ShardId>) -> Result<()> {
        let shard_ids = shards.into_iter().map(|shard| shard.0).collect();
        self.0.clone().drop_shards(v1::WorkerServiceDropShardsRequest { shard_ids }).await?;
        Ok(())
    }

    async fn score_families(
        &self,
        shard: ShardId,
        selection: Selection,
        score: Score,
        queries: Vec<FamilyQuery>,
    ) -> Result<Answers<Neighbourhood>> {
        let request = v1::WorkerServiceScoreFamiliesRequest {
            shard_id: shard.0,
            selection: Some(selection.to_wire()),
            score: Some(score.to_wire()),
            max_table_cells: score.max_table_cells,
            queries: to_wire_all(queries),
            flat_prior: score.kind == ScoreKind::Flat,
        };
        let response = self.0.clone().score_families(request).await?.into_inner();
        answers(response.encoded_len(), response.effort, response.neighbourhoods)
    }

    async fn count(
        &self,
        shard: ShardId,
        selection: Selection,
        requests: Vec<CountRequest>,
    ) -> Result<Answers<PackedTable>> {
        let (shard_id, selection, requests) = (shard.0, Some(selection.to_wire()), to_wire_all(requests));
        let response =
            self.0.clone().count(v1::WorkerServiceCountRequest { shard_id, selection, requests }).await?.into_inner();
        answers(response.encoded_len(), response.effort, response.tables)
    }

    async fn judge(
        &self,
        shard: ShardId,
        view: View,
        request: JudgeRequest,
        parts: Vec<u32>,
    ) -> Result<Answers<Judgement>> {
        let request = v1::WorkerServiceJudgeRequest {
            shard_id: shard.0,
            selection: Some(Selection { view, completion: None }.to_wire()),
            model: request.model.to_wire(),
            target: request.target.map(Wire::to_wire),
            part_count: request.part_count,
            parts,
        };
        let response = self.0.clone().judge(request).await?.into_inner();
        answers(response.encoded_len(), response.effort, response.judgements)
    }

    async fn merge_rows(&self, shard: ShardId, view: View, variable_count: u32) -> Result<Answers<WeightedRows>> {
        let selection = Some(Selection { view, completion: None }.to_wire());
        let request = v1::WorkerServiceMergeRowsRequest { shard_id: shard.0, selection, variable_count };
        let response = self.0.clone().merge_rows(request).await?.into_inner();
        answers(response.encoded_len(), response.effort, response.rows.into_iter().collect())
    }
}

fn answers<T: Wire>(wire_bytes: usize, effort: Option<v1::Effort>, messages: Vec<T::Message>) -> Result<Answers<T>> {
    Ok(Answers { answers: from_wire_all(messages)?, effort: effort.unwrap_or_default(), wire_bytes: wire_bytes as u64 })
}
