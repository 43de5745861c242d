//! A unit of reading that any thread, or any host that sees the file, can do.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::part::{Format, Part, Stamp};
use crate::csv::{self, Fault};
use crate::{Chunk, TableError, parquet};

/// A range of a CSV file's bytes, or of a Parquet file's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    pub(super) part: Part,
    pub(super) span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Span {
    /// The records that start in `bytes`. `is_aligned` if one is known to start at the first byte.
    Records { bytes: Range<u64>, is_aligned: bool },
    /// About these: the reader keeps short row groups whole.
    Rows(Range<u64>),
}

/// What reading a piece gave. Only [`crate::Plan::import`] can tell whether it is right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PieceOutput {
    pub chunks: Vec<Chunk>,
    pub extent: Extent,
}

/// Where a piece of a CSV file really began and ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub(crate) bytes: Range<u64>,
    pub(crate) lines: u64,
    /// The rows of only separators that were left out.
    pub(crate) empty_rows: u64,
    /// What is wrong with the record at the end. It means nothing if the piece began inside a quoted cell.
    pub(crate) fault: Option<Fault>,
}

impl Piece {
    pub fn path(&self) -> &Path {
        &self.part.path
    }

    /// Whether its file is a temporary copy, which no other host sees.
    pub fn is_local(&self) -> bool {
        self.part.is_copy
    }

    pub fn read(&self) -> Result<PieceOutput, TableError> {
        const UNSOUND: TableError = TableError::Damaged("a piece does not fit its file");
        let Part { path, name, stamp, format, field_map, .. } = &self.part;
        // By path, so that nothing is opened unless it is still the planned file.
        let check_unchanged = || match path.metadata().map_err(TableError::io(name))? {
            metadata if metadata.is_file() && Stamp::from(metadata.clone()) == *stamp => Ok(()),
            _ => Err(TableError::FileChanged(name.clone())),
        };
        check_unchanged()?;
        let output = match (format, &self.span) {
            _ if !field_map.is_sound() => Err(UNSOUND),
            (Format::Csv { dialect, .. }, Span::Records { bytes, is_aligned }) if bytes.end <= dialect.rows.end => {
                let read = |file| csv::read_range(&file, dialect, field_map, bytes.clone(), *is_aligned);
                File::open(path).and_then(read).map_err(TableError::io(name))
            }
            (Format::Parquet(_), Span::Rows(rows)) => parquet::read_rows(path, name, field_map, rows)
                .map(|chunks| PieceOutput { chunks, extent: Extent::default() }),
            _ => Err(UNSOUND),
        };
        check_unchanged().and(output)
    }
}
