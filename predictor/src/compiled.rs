//! A model of either kind, ready for questions.

use std::sync::Arc;

use arcwright_inference::{CompiledModel, Completions, Imputation, InferenceError, MessagePassing, Posteriors, Rows};
use arcwright_model::Model;
use arcwright_schema::{Schema, VariableId};

pub(crate) enum Compiled {
    Network(CompiledModel),
    Instances(MessagePassing),
}

impl Compiled {
    pub fn new(model: Model, memory_budget: u64) -> Result<Self, InferenceError> {
        Ok(match model {
            Model::Network(network) => Self::Network(CompiledModel::new(network, memory_budget)?),
            Model::Instances(graph) => Self::Instances(MessagePassing::new(graph, memory_budget)),
        })
    }

    /// `what` is the question that only a network can answer.
    pub fn network(&self, what: &'static str) -> Result<&CompiledModel, InferenceError> {
        match self {
            Self::Network(model) => Ok(model),
            Self::Instances(_) => Err(InferenceError::NeedsNetwork(what)),
        }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        match self {
            Self::Network(model) => model.schema(),
            Self::Instances(model) => model.schema(),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Network(model) => model.memory_bytes(),
            Self::Instances(model) => model.memory_bytes(),
        }
    }

    pub fn predict(&self, rows: Rows, targets: &[VariableId], seed: u64) -> Result<Posteriors, InferenceError> {
        match self {
            Self::Network(model) => model.predict(rows, targets, seed),
            Self::Instances(model) => model.predict(rows, targets),
        }
    }

    pub fn impute(&self, rows: Rows, how: Imputation) -> Result<Completions, InferenceError> {
        match self {
            Self::Network(model) => model.impute(rows, how),
            Self::Instances(model) => Ok(model.impute(rows, how)),
        }
    }
}
