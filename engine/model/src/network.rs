//! A Bayesian network: variables, a graph and a table for each variable.

use std::sync::Arc;

use arcwright_schema::{Schema, VariableId};
use foldhash::HashSet;

use crate::{Dag, ModelError, Training};

/// How far from 1 the rounding of floats may take the sum of a row.
pub(crate) const ROW_SUM_TOLERANCE: f64 = 1e-9;

#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    schema: Arc<Schema>,
    dag: Dag,
    tables: Vec<Vec<f64>>,
    training: Option<Training>,
}

impl Network {
    /// Checks the tables, laid out as [`Self::table`] says, and keeps them to the bit.
    pub fn new(schema: Arc<Schema>, dag: Dag, tables: Vec<Vec<f64>>) -> Result<Self, ModelError> {
        if dag.len() != schema.len() || tables.len() != schema.len() {
            return Err(ModelError::Mismatch { variables: schema.len(), nodes: dag.len(), tables: tables.len() });
        }
        if schema.is_empty() {
            return Err(ModelError::NoVariables);
        }
        for (child, table) in schema.ids().zip(&tables) {
            check_table(&schema, child, dag.parents(child), table)
                .map_err(|cause| ModelError::BadTable { variable: schema[child].name.clone(), cause })?;
        }
        Ok(Self { schema, dag, tables, training: None })
    }

    /// Records what the network was fitted to, after checking that there is a finite number for each arc.
    pub fn with_training(self, training: Training) -> Result<Self, ModelError> {
        for (what, lists) in [("strength", &training.arc_strengths), ("confidence", &training.arc_confidences)] {
            let fits = |child: &VariableId| {
                let list = lists.get(child.index()).filter(|_| lists.len() == self.dag.len());
                list.is_some_and(|list| {
                    list.len() == self.dag.parents(*child).len() && list.iter().all(|value| value.is_finite())
                })
            };
            if let Some(child) = self.schema.ids().find(|child| !lists.is_empty() && !fits(child)) {
                return Err(ModelError::BadArcValues { variable: self.schema[child].name.clone(), what });
            }
        }
        Ok(Self { training: Some(training), ..self })
    }

    /// What the network was fitted to, which only our own file keeps.
    pub fn training(&self) -> Option<&Training> {
        self.training.as_ref()
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    pub fn dag(&self) -> &Dag {
        &self.dag
    }

    /// `P(variable | parents)`: the first of the graph's parents varies slowest and the variable's own state fastest.
    pub fn table(&self, variable: VariableId) -> &[f64] {
        &self.tables[variable.index()]
    }

    /// The table cut into one distribution for each combination of the parents' states.
    pub fn rows(&self, variable: VariableId) -> impl ExactSizeIterator<Item = &[f64]> {
        self.table(variable).chunks_exact(self.schema[variable].state_count())
    }
}

fn check_table(schema: &Schema, child: VariableId, parents: &[VariableId], table: &[f64]) -> Result<(), String> {
    let cells = family_cells(schema, child, parents)?;
    if table.len() != cells {
        return Err(format!("it has {} probabilities, and needs {cells}", table.len()));
    }
    for (index, row) in table.chunks_exact(schema[child].state_count()).enumerate() {
        checked_sum(row, ROW_SUM_TOLERANCE).map_err(|cause| format!("{} {cause}", row_name(schema, parents, index)))?;
    }
    Ok(())
}

/// The size of a family's table, or why it can have none.
pub(crate) fn family_cells(schema: &Schema, child: VariableId, parents: &[VariableId]) -> Result<usize, String> {
    let mut seen = HashSet::default();
    if let Some(&parent) = parents.iter().find(|&parent| !seen.insert(parent)) {
        return Err(format!("{:?} is a parent twice", schema[parent].name));
    }
    let cells = schema.table_cells(parents.iter().copied().chain([child]));
    let cells = cells.and_then(|cells| usize::try_from(cells).ok());
    cells.ok_or_else(|| format!("its {} parents need more than 2^{} probabilities", parents.len(), usize::BITS))
}

/// The sum of a row if it is a distribution, or else the end of a sentence about the row.
pub(crate) fn checked_sum(row: &[f64], tolerance: f64) -> Result<f64, String> {
    if let Some(value) = row.iter().find(|value| !(value.is_finite() && **value >= 0.0)) {
        return Err(format!("holds {value:?}, which is not a probability"));
    }
    let sum: f64 = row.iter().sum();
    if (sum - 1.0).abs() <= tolerance { Ok(sum) } else { Err(format!("sums to {sum:?}, not 1")) }
}

/// A row of a table, as a message names it.
pub(crate) fn row_name(schema: &Schema, parents: &[VariableId], mut row: usize) -> String {
    let mut labels = Vec::new();
    for &parent in parents.iter().rev() {
        let states = &schema[parent].states;
        labels.push(format!("{:?}", states[row % states.len()]));
        row /= states.len();
    }
    labels.reverse();
    if labels.is_empty() { "the row".to_owned() } else { format!("the row ({})", labels.join(", ")) }
}
