//! A model that is ready to answer messages.

use std::sync::Arc;

use arcwright_model::Model;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Coded, Coder, Schema, VariableId};

use crate::ANSWER_BYTES;
use crate::compiled::Compiled;

pub struct ServedModel {
    pub(crate) id: String,
    pub(crate) compiled: Compiled,
    coders: Vec<Coder>,
}

impl ServedModel {
    /// Answers that would need more than `memory_budget` bytes come from sampling.
    pub fn new(id: String, model: Model, memory_budget: u64) -> Result<Self> {
        let coders = model.schema().ids().map(|variable| model.schema().coder(variable)).collect();
        Ok(Self { id, compiled: Compiled::new(model, memory_budget)?, coders })
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.compiled.schema()
    }

    pub(crate) fn code(&self, variable: VariableId, cell: &str) -> Coded {
        self.coders[variable.index()].code(cell.trim())
    }

    pub(crate) fn variables(&self, names: &[String]) -> Result<Vec<VariableId>> {
        names.iter().map(|name| Ok(self.schema().require(name)?)).collect()
    }
}

/// The answer, if clients can receive it. `remedy` says how to ask for less.
pub(crate) fn within_limit<M: prost::Message>(answer: M, remedy: &str) -> Result<M> {
    if answer.encoded_len() > ANSWER_BYTES { Err(too_large(remedy)) } else { Ok(answer) }
}

pub(crate) fn too_large(remedy: &str) -> Failure {
    Failure::invalid("ANSWER_TOO_LARGE", format!("the answer might pass the 4 MiB of one message; {remedy}"))
}
