//! Why a question has no answer.

use arcwright_schema::SchemaError;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum InferenceError {
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error("the evidence is impossible: the model gives it probability zero")]
    ImpossibleEvidence,
    #[error(
        "exact inference would pass the memory budget, and no sample agreed with the evidence, which may be impossible"
    )]
    NoSample,
    #[error("the evidence reaches no value of {}", .0.as_ref().map_or("the target".into(), |name| format!("{name:?}")))]
    Unreached(Option<String>),
    #[error("{0} needs a network, and this is a message-passing model")]
    NeedsNetwork(&'static str),
    #[error("{0:?} is named more than once")]
    Repeated(String),
    #[error("the likelihood of {0:?} needs a finite weight of 0 or more for each state, and one above 0")]
    BadLikelihood(String),
    #[error("the rows do not fit the model: {0}")]
    BadRows(String),
    #[error("the model has no variable number {0}")]
    NoSuchVariable(u32),
    #[error("{variable:?} has no state number {state}")]
    NoSuchState { variable: String, state: u16 },
    #[error("the table of {0:?} has more than 2^32 cells")]
    TableTooLarge(String),
    #[error("the target {variable:?} has {states} states; a confusion table can have {limit}")]
    TooManyTargetStates { variable: String, states: usize, limit: usize },
}
