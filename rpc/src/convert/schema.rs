//! Variables, shards and pieces of files.

use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_schema::{Bins, Schema, StateCode, Variable, VariableId};
use arcwright_table::{Chunk, Piece, PieceOutput, Weighting};

use super::{Wire, from_wire_all, malformed, to_wire_all};
use crate::Result;
use crate::worker::{ShardId, ShardSpec};

impl Wire for VariableId {
    type Message = u32;

    fn to_wire(self) -> u32 {
        self.0
    }

    fn from_wire(id: u32) -> Result<Self> {
        Ok(Self(id))
    }
}

impl Wire for StateCode {
    type Message = u32;

    fn to_wire(self) -> u32 {
        self.0.into()
    }

    fn from_wire(code: u32) -> Result<Self> {
        code.try_into().map(Self).map_err(malformed)
    }
}

impl Wire for Variable {
    type Message = v1::Variable;

    fn to_wire(self) -> v1::Variable {
        let bins = self.bins.map(|Bins { cuts, means }| v1::Bins { cuts, means });
        v1::Variable {
            name: self.name,
            states: self.states,
            bins,
            missing_state: self.missing_state.map(Wire::to_wire),
        }
    }

    fn from_wire(v1::Variable { name, states, bins, missing_state }: v1::Variable) -> Result<Self> {
        let bins = bins.map(|v1::Bins { cuts, means }| Bins { cuts, means });
        Ok(Self { name, states, bins, missing_state: missing_state.map(Wire::from_wire).transpose()? })
    }
}

impl Wire for ShardSpec {
    type Message = v1::WorkerServiceLoadShardRequest;

    fn to_wire(self) -> Self::Message {
        Self::Message {
            shard_id: self.id.0,
            dataset_id: self.dataset_id,
            columns: self.columns.to_vec(),
            dataset_rows: self.dataset_rows,
            first_row: self.rows.start,
            end_row: self.rows.end,
            variables: to_wire_all(self.schema.variables().to_vec()),
            missing_markers: self.schema.missing_markers().to_vec(),
            bytes: self.bytes,
            weight_column: self.weighting.map(|it| it.column as u32),
            weight_fraction_bits: self.weighting.map_or(0, |it| it.fraction_bits),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let schema = Schema::new(from_wire_all(message.variables)?)?.with_missing_markers(message.missing_markers);
        Ok(Self {
            id: ShardId(message.shard_id),
            dataset_id: message.dataset_id,
            columns: message.columns.into(),
            dataset_rows: message.dataset_rows,
            rows: message.first_row..message.end_row,
            schema: Arc::new(schema),
            bytes: message.bytes,
            weighting: message
                .weight_column
                .map(|it| Weighting { column: it as usize, fraction_bits: message.weight_fraction_bits }),
        })
    }
}

impl Wire for Piece {
    type Message = String;

    /// A path that is not text gives a message that no worker accepts, so the coordinator reads that piece itself.
    fn to_wire(self) -> String {
        serde_json::to_string(&self).unwrap_or_default()
    }

    fn from_wire(json: String) -> Result<Self> {
        serde_json::from_str(&json).map_err(malformed)
    }
}

impl Wire for PieceOutput {
    type Message = v1::WorkerServiceEncodeFilesResponse;

    fn to_wire(self) -> Self::Message {
        let chunks = self.chunks.iter().map(|chunk| chunk.to_bytes().into()).collect();
        Self::Message { extent: serde_json::json!(self.extent).to_string(), chunks }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let chunks = message.chunks.iter().map(|bytes| Chunk::from_bytes(bytes)).collect::<Result<_, _>>()?;
        Ok(Self { chunks, extent: serde_json::from_str(&message.extent).map_err(malformed)? })
    }
}
