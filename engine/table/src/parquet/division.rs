//! Divides a file's rows into pieces of even size, however long or short its row groups are.

use std::ops::Range;

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use serde::{Deserialize, Serialize};

use super::damaged;
use crate::MAX_CHUNK_ROWS;

/// Before compression. It leaves most writers' row groups whole, unless the table is wide or holds measurements.
pub(crate) const PIECE_BYTES: u64 = 16 << 20;
const CHUNK_CELLS: usize = 8 << 20;
const CHUNK_BYTES: u64 = 32 << 20;
/// Each piece parses the footer, where a column of a row group takes as long as reading this many bytes.
const BYTES_FOR_AN_ENTRY: u64 = 32;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSize {
    pub rows: u64,
    row_bytes: u64,
    footer_entries: u64,
}

impl FileSize {
    pub(super) fn new(metadata: &ParquetMetaData) -> Result<Self, ParquetError> {
        let groups = metadata.row_groups();
        let rows = placed_groups(metadata)?.last().map_or(0, |rows| rows.end);
        let bytes = groups.iter().fold(0u64, |bytes, it| bytes.saturating_add(it.total_byte_size().unsigned_abs()));
        let columns = metadata.file_metadata().schema_descr().num_columns() as u64;
        // Runs of one value take no room in the file, but they do in a chunk.
        let row_bytes = (bytes / rows.max(1)).max(columns / 4).max(1);
        Ok(Self { rows, row_bytes, footer_entries: columns * groups.len() as u64 })
    }

    pub fn piece_rows(&self, piece_bytes: u64) -> u64 {
        piece_bytes.max(self.footer_entries * BYTES_FOR_AN_ENTRY).div_ceil(self.row_bytes).max(1)
    }
}

/// Some rows of one row group.
pub(super) struct Stretch {
    pub group: usize,
    pub rows: Range<usize>,
    /// How many such rows fill a chunk.
    pub chunk_rows: usize,
}

/// Each end of `wanted` moves back to the start of its row group, unless that group is longer than `wanted`.
pub(super) fn stretches(
    metadata: &ParquetMetaData,
    wanted: &Range<u64>,
    columns: usize,
) -> Result<Vec<Stretch>, ParquetError> {
    let stretch = |(group, rows): (usize, Range<u64>)| {
        let within = |row: u64| match row.saturating_sub(rows.start) {
            _ if row >= rows.end => rows.end - rows.start,
            offset if rows.end - rows.start > wanted.end.saturating_sub(wanted.start) => offset,
            _ => 0,
        };
        let rows = within(wanted.start) as usize..within(wanted.end) as usize;
        (!rows.is_empty()).then(|| Stretch { group, rows, chunk_rows: chunk_rows(metadata.row_group(group), columns) })
    };
    Ok(placed_groups(metadata)?.into_iter().enumerate().filter_map(stretch).collect())
}

/// The rows of each group, numbered in the file.
fn placed_groups(metadata: &ParquetMetaData) -> Result<Vec<Range<u64>>, ParquetError> {
    let mut end = 0i64;
    let place = |group: &RowGroupMetaData| {
        let start = end;
        end = end.checked_add(group.num_rows()).ok_or_else(|| damaged("it claims too many rows"))?;
        Ok(start as u64..start as u64 + u64::try_from(group.num_rows())?)
    };
    metadata.row_groups().iter().map(place).collect()
}

fn chunk_rows(group: &RowGroupMetaData, columns: usize) -> usize {
    let row_bytes = group.total_byte_size().unsigned_abs() / group.num_rows().max(1) as u64;
    ((CHUNK_BYTES / row_bytes.max(1)) as usize).min(CHUNK_CELLS / columns).clamp(1, MAX_CHUNK_ROWS)
}
