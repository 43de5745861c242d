//! What can go wrong, and the wording that messages share.

use std::io;

use arcwright_schema::SchemaError;

/// Why a table cannot be read, given a schema or encoded.
#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("cannot read {name}: {cause}")]
    Io { name: String, cause: io::Error },
    /// The caller's own refusal of a path, with its whole message.
    #[error("{0}")]
    Forbidden(String),
    #[error("{0} changed during the import, or is not the same file on every host")]
    FileChanged(String),
    #[error("{file}: {cause}")]
    BadFile { file: String, cause: String },
    #[error("{file}, line {line}: {cause}")]
    BadLine { file: String, line: u64, cause: String },
    #[error("the column {column:?} {cause}")]
    BadColumn { column: String, cause: String },
    #[error("{flag}: {cause}")]
    BadOption { flag: &'static str, cause: String },
    #[error("the table has no column {name:?}; {hint}")]
    MissingColumn { name: String, hint: String },
    #[error("no column is left: {0}")]
    NoColumns(String),
    /// A chunk, a piece or a piece's output is not as this crate made it.
    #[error("damaged table data: {0}")]
    Damaged(&'static str),
    #[error(transparent)]
    Schema(#[from] SchemaError),
}

impl TableError {
    /// Whether the user's files or options are at fault, rather than the machine or the program.
    pub fn is_bad_input(&self) -> bool {
        use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound, PermissionDenied};
        match self {
            Self::Io { cause, .. } => {
                matches!(cause.kind(), NotFound | PermissionDenied | NotADirectory | InvalidFilename | InvalidInput)
            }
            Self::Damaged(_) => false,
            _ => true,
        }
    }

    pub(crate) fn io(name: &str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { name: name.to_owned(), cause }
    }

    pub(crate) fn bad_file(file: &str, cause: impl Into<String>) -> Self {
        Self::BadFile { file: file.to_owned(), cause: cause.into() }
    }
}

/// A user's text in quotes, cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few items, and how many more there are.
pub(crate) fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 6;
    let more = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
