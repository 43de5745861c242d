//! What can be wrong with a model or its file.

use std::io;

use arcwright_schema::SchemaError;

/// Why a model cannot be made, read or written. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error("the arcs form a cycle: {0}")]
    Cycle(String),
    #[error("a model needs at least one variable")]
    NoVariables,
    #[error("there are {variables} variables, {nodes} nodes in the graph and {tables} tables; these must be equal")]
    Mismatch { variables: usize, nodes: usize, tables: usize },
    #[error("the table of {variable:?} is wrong: {cause}")]
    BadTable { variable: String, cause: String },
    #[error("{variable:?} needs one finite arc {what} for each of its parents")]
    BadArcValues { variable: String, what: &'static str },
    #[error("line {line}: {cause}")]
    AtLine { line: usize, cause: String },
    #[error("{0}")]
    BadFile(String),
    #[error(
        "cannot tell the format of {0:?}; a model ends in .json, .bif, .xml, .net, .xdsl or .csv, and a picture in .svg, .html or .dot"
    )]
    UnknownEnding(String),
    #[error("a picture cannot be read; use .json, .bif, .xml, .net, .xdsl or a .csv of arcs")]
    WriteOnly,
    #[error("a list of arcs has no probability tables; use a .json or .bif model, or make one with `arcwright fit`")]
    NoTables,
    #[error("this needs a network, and a message-passing model has no arcs or probability tables")]
    NotANetwork,
    #[error("a message-passing model has no arcs or probability tables, and can be written only as .json")]
    OnlyJson,
    #[error("the model's rows are wrong: {0}")]
    BadRows(String),
    #[error("the dilation is {0}, but must be above 0 and below 1")]
    BadDilation(f64),
    #[error(
        "the table passes its limit of {0} rows: a message-passing model holds its rows, at most 10,000,000 of them and 500,000,000 cells; use fewer rows or columns, or learn a network"
    )]
    TooManyRows(u64),
}

impl ModelError {
    /// Whether writing failed, as opposed to the input being wrong.
    pub fn is_io(&self) -> bool {
        matches!(self, Self::Io(_))
    }
}
