//! Message-passing models and their rows.

use arcwright_model::{Combine, Format, InstanceGraph, Model, WeightedRows, read_model, write_model};
use arcwright_proto::v1;

use super::{Wire, known, malformed};
use crate::Result;

impl Wire for Combine {
    type Message = i32;

    fn to_wire(self) -> i32 {
        match self {
            Self::Product => v1::Combine::Product.into(),
            Self::Sum => v1::Combine::Sum.into(),
        }
    }

    fn from_wire(number: i32) -> Result<Self> {
        Ok(match known("way to combine", number)? {
            v1::Combine::Unspecified | v1::Combine::Product => Self::Product,
            v1::Combine::Sum => Self::Sum,
        })
    }
}

/// As our own model file.
impl Wire for Model {
    type Message = String;

    fn to_wire(self) -> String {
        let mut file = Vec::new();
        write_model(&self, Format::Json, &mut file).expect("writing to memory cannot fail");
        String::from_utf8(file).expect("JSON is text")
    }

    fn from_wire(file: String) -> Result<Self> {
        Ok(read_model(file.as_bytes(), Format::Json)?)
    }
}

impl Wire for WeightedRows {
    type Message = v1::WeightedRows;

    fn to_wire(self) -> Self::Message {
        let bytes = |column: Vec<u16>| column.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>().into();
        Self::Message { columns: self.columns.into_iter().map(bytes).collect(), weights: self.weights }
    }

    fn from_wire(v1::WeightedRows { columns, weights }: Self::Message) -> Result<Self> {
        if columns.iter().any(|column| column.len() != 2 * weights.len()) {
            return Err(malformed("a column needs two bytes for each weight"));
        }
        let codes = columns.iter().map(|column| column.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect());
        Ok(Self { columns: codes.collect(), weights })
    }
}

/// What may be said of such a model without showing a row.
pub fn instance_summary(graph: &InstanceGraph) -> v1::InstanceSummary {
    v1::InstanceSummary { combine: graph.combine().to_wire(), distinct_rows: graph.rows().len() as u64 }
}
