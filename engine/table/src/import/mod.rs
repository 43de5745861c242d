//! From files and folders to chunks, in pieces that threads and hosts can share.

mod listing;
mod part;
mod piece;
mod plan;

use std::path::PathBuf;

pub(crate) use part::Layout;
pub use piece::{Extent, Piece, PieceOutput};
pub use plan::Plan;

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
    /// The columns' names. The first row is then data, unless it equals them.
    pub names: Vec<String>,
    /// By default a comma, tab, semicolon or bar, as each file shows.
    pub delimiter: Option<u8>,
}
