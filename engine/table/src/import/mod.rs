//! From files and folders to chunks, in pieces that threads and hosts can share.

mod listing;
mod part;
mod piece;
mod plan;
mod reading;
mod staging;
mod unpack;
mod workbook;

use std::path::PathBuf;

use encoding_rs::Encoding;
pub(crate) use part::FieldMap;
pub use piece::{Extent, Piece, PieceOutput};
pub use plan::Plan;
pub use staging::Staging;

use crate::TableError;

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 100_000;

/// A file, or a folder of files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Input {
    pub path: PathBuf,
    /// What messages call it.
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub no_header: bool,
    /// The first row is a header, even if it looks like data or `names` replace it.
    pub header: bool,
    /// The columns' names. The first row is then data, unless it equals them.
    pub names: Vec<String>,
    /// By default a comma, tab, semicolon or bar, as each file shows.
    pub delimiter: Option<u8>,
    /// The lines above the table. By default a title is found from the file.
    pub skip_rows: Option<u64>,
    /// For text with no byte-order mark. By default it is UTF-8, or else detected.
    pub encoding: Option<&'static Encoding>,
    /// A workbook's sheet, by name or by number from 1. By default the first that is visible.
    pub sheet: Option<String>,
    /// Whether a row of only separators, amid others, is a row of missing cells.
    pub keeps_empty_rows: bool,
    pub staging: Staging,
}

impl ReadOptions {
    /// Takes the names that web browsers know, such as `windows-1252`, `latin1` or `utf-16le`.
    pub fn encoding_named(label: &str) -> Result<&'static Encoding, TableError> {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| TableError::BadOption {
            flag: "--encoding",
            cause: format!("{label:?} is not known; try a name such as windows-1252, shift_jis or utf-16le"),
        })
    }
}
