//! Variables, shards and pieces of files.

use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_schema::{Bins, DateOrder, DecimalMark, Scale, Schema, StateCode, Variable, VariableId};
use arcwright_table::{Chunk, ColumnReport, NotationHints, Piece, PieceOutput, Treatment, Weighting};

use super::{Wire, from_wire_all, known, malformed, to_wire_all};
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
        let bins = self.bins.map(|Bins { cuts, means, scale }| v1::Bins { cuts, means, times: scale == Scale::Times });
        v1::Variable {
            name: self.name,
            states: self.states,
            bins,
            missing_state: self.missing_state.map(Wire::to_wire),
        }
    }

    fn from_wire(v1::Variable { name, states, bins, missing_state }: v1::Variable) -> Result<Self> {
        let bins = bins.map(|v1::Bins { cuts, means, times }| Bins {
            cuts,
            means,
            scale: if times { Scale::Times } else { Scale::Numbers },
        });
        Ok(Self { name, states, bins, missing_state: missing_state.map(Wire::from_wire).transpose()? })
    }
}

impl Wire for NotationHints {
    /// A `DecimalMark` and a `DateOrder`.
    type Message = (i32, i32);

    fn to_wire(self) -> Self::Message {
        let mark = match self.decimal {
            None => v1::DecimalMark::Unspecified,
            Some(DecimalMark::Point) => v1::DecimalMark::Point,
            Some(DecimalMark::Comma) => v1::DecimalMark::Comma,
        };
        let order = match self.dates {
            None => v1::DateOrder::Unspecified,
            Some(DateOrder::DayFirst) => v1::DateOrder::DayFirst,
            Some(DateOrder::MonthFirst) => v1::DateOrder::MonthFirst,
        };
        (mark.into(), order.into())
    }

    fn from_wire((mark, order): Self::Message) -> Result<Self> {
        let decimal = match known("decimal mark", mark)? {
            v1::DecimalMark::Unspecified => None,
            v1::DecimalMark::Point => Some(DecimalMark::Point),
            v1::DecimalMark::Comma => Some(DecimalMark::Comma),
        };
        let dates = match known("order of dates", order)? {
            v1::DateOrder::Unspecified => None,
            v1::DateOrder::DayFirst => Some(DateOrder::DayFirst),
            v1::DateOrder::MonthFirst => Some(DateOrder::MonthFirst),
        };
        Ok(Self { decimal, dates })
    }
}

pub fn column_report(ColumnReport { name, treatment, description, missing_share }: ColumnReport) -> v1::ColumnReport {
    let treatment = match treatment {
        Treatment::States => v1::Treatment::States,
        Treatment::Quantiles => v1::Treatment::Quantiles,
        Treatment::TargetCuts => v1::Treatment::TargetCuts,
        Treatment::GivenCuts => v1::Treatment::GivenCuts,
        Treatment::Pinned => v1::Treatment::Pinned,
        Treatment::FromModel => v1::Treatment::FromModel,
        Treatment::Id => v1::Treatment::Id,
        Treatment::Empty => v1::Treatment::Empty,
        Treatment::Ignored => v1::Treatment::Ignored,
        Treatment::NotInSchema => v1::Treatment::NotInSchema,
        Treatment::Weight => v1::Treatment::Weight,
    };
    v1::ColumnReport { name, treatment: treatment.into(), description, missing_share, variable: None }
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
            reading: serde_json::json!(self.reading).to_string(),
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
            reading: serde_json::from_str(&message.reading).map_err(malformed)?,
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
