//! Variables, their states and cut points, and the way from a cell's value to its code.

mod cell;
mod coder;
mod file;
mod formula;
mod notation;
mod schema;
mod time;
mod variable;

pub use cell::{MarkedNumbers, composed, folded, is_blank, is_missing_number, parse_number};
pub use coder::{Coded, Coder};
pub use file::SchemaFile;
pub use formula::{guard_formula, unguard_formula};
pub use notation::{DateOrder, DecimalMark, Readings, Scale};
pub use schema::{Schema, VariableId, unknown_name_hint};
pub use variable::{Bins, MAX_STATES, StateCode, Variable};

/// Why a variable or a schema cannot be made, or a name found.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum SchemaError {
    #[error("a variable has an empty name")]
    EmptyName,
    #[error("the variable {0:?} is declared twice")]
    RepeatedVariable(String),
    #[error("the variable {0:?} has no states")]
    NoStates(String),
    #[error("the variable {variable:?} has {states} states; the limit is {MAX_STATES}")]
    TooManyStates { variable: String, states: usize },
    #[error("the variable {variable:?} has the state {state:?} twice")]
    RepeatedState { variable: String, state: String },
    #[error("the bins of {variable:?} are wrong: {cause}")]
    BadBins { variable: String, cause: &'static str },
    #[error("the cuts of {variable:?} must be all numbers, or all dates such as 2024-01-31, but one is {cut:?}")]
    BadCut { variable: String, cut: String },
    #[error("the schema cannot be read: {0}")]
    BadFile(String),
    #[error("the missing state of {0:?} is not one of its states")]
    BadMissingState(String),
    #[error("there is no variable {name:?}; {hint}")]
    UnknownVariable { name: String, hint: String },
    #[error("{variable:?} has no state {state:?}; {hint}")]
    UnknownState { variable: String, state: String, hint: String },
}
