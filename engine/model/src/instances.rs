//! The instance graph: a node for each row and for each attribute value, with an edge where the row holds the value.

use std::sync::Arc;

use arcwright_schema::{Schema, VariableId};
use serde::Deserialize;

use crate::{ModelError, WeightedRows};

/// What a row does with the messages of several evidence values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    /// A row that differs from the evidence in `d` attributes sends `dilation^d` to its target value.
    #[default]
    Product,
    /// Each evidence value starts a wave of its own, and the waves' totals are added.
    Sum,
}

impl Combine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Product => "product",
            Self::Sum => "sum",
        }
    }
}

/// A model that holds its training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct InstanceGraph {
    schema: Arc<Schema>,
    rows: WeightedRows,
    weight_unit: f64,
    combine: Combine,
    dilations: Vec<f64>,
}

impl InstanceGraph {
    pub const MAX_ROWS: u64 = 10_000_000;
    /// At two bytes each, they take a gigabyte.
    pub const MAX_CELLS: u64 = 500_000_000;
    pub const DEFAULT_DILATION: f64 = 0.5;

    /// A row counts for its weight times `weight_unit` rows. Every target starts with the default dilation.
    pub fn new(
        schema: Arc<Schema>,
        rows: WeightedRows,
        weight_unit: f64,
        combine: Combine,
    ) -> Result<Self, ModelError> {
        if schema.is_empty() {
            return Err(ModelError::NoVariables);
        }
        Self::check_size(rows.len() as u64, schema.len())?;
        let fault = |cause: String| Err(ModelError::BadRows(cause));
        if rows.columns.len() != schema.len() {
            return fault(format!("there are {} columns for {} variables", rows.columns.len(), schema.len()));
        }
        for (variable, column) in schema.variables().iter().zip(&rows.columns) {
            if column.len() != rows.len() {
                return fault(format!("{:?} has {} cells for {} weights", variable.name, column.len(), rows.len()));
            }
            // A missing cell wraps to 0.
            let needed_states = column.iter().fold(0, |most, code| code.wrapping_add(1).max(most));
            if usize::from(needed_states) > variable.state_count() {
                return fault(format!("{:?} has no state number {}", variable.name, needed_states - 1));
            }
        }
        let total = rows.weights.iter().try_fold(0u64, |total, &weight| total.checked_add(weight));
        if rows.is_empty() || rows.weights.contains(&0) || total.is_none() {
            return fault("there must be a row, and the weights must be above 0 and add up to less than 2^64".into());
        }
        if !(1e-30..=1e30).contains(&weight_unit) {
            return fault(format!("the unit of weight is {weight_unit:?}, and must be between 1e-30 and 1e30"));
        }
        Ok(Self { dilations: vec![Self::DEFAULT_DILATION; schema.len()], schema, rows, weight_unit, combine })
    }

    /// Takes one for each variable, in order.
    pub fn with_dilations(mut self, dilations: impl IntoIterator<Item = f64>) -> Result<Self, ModelError> {
        for (own, dilation) in self.dilations.iter_mut().zip(dilations) {
            *own = Self::checked_dilation(dilation)?;
        }
        Ok(self)
    }

    /// At 0 no message would arrive, and at 1 a far row would count as much as a near one.
    pub fn checked_dilation(dilation: f64) -> Result<f64, ModelError> {
        if dilation > 0.0 && dilation < 1.0 { Ok(dilation) } else { Err(ModelError::BadDilation(dilation)) }
    }

    /// Refuses a table that is too large to be held.
    pub fn check_size(rows: u64, variables: usize) -> Result<(), ModelError> {
        let limit = Self::MAX_ROWS.min(Self::MAX_CELLS / variables.max(1) as u64);
        if rows > limit { Err(ModelError::TooManyRows(limit)) } else { Ok(()) }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub fn rows(&self) -> &WeightedRows {
        &self.rows
    }

    pub fn column(&self, variable: VariableId) -> &[u16] {
        &self.rows.columns[variable.index()]
    }

    /// The number of rows that a weight of 1 counts for.
    pub fn weight_unit(&self) -> f64 {
        self.weight_unit
    }

    pub fn combine(&self) -> Combine {
        self.combine
    }

    /// What a message to this target is multiplied by at each hop, or for each attribute that differs.
    pub fn dilation(&self, target: VariableId) -> f64 {
        self.dilations[target.index()]
    }
}
