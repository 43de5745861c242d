//! Divides a file's rows into pieces of even size, however long or short its row groups are.

use std::ops::Range;

use parquet::basic::PageType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use serde::{Deserialize, Serialize};

use super::damaged;
use crate::MAX_CHUNK_ROWS;

/// Before compression. It leaves most writers' row groups whole, unless the table is wide or holds measurements.
pub(crate) const PIECE_BYTES: u64 = 16 << 20;
const CHUNK_CELLS: usize = 8 << 20;
const CHUNK_BYTES: u64 = 32 << 20;
/// A piece unpacks whole the pages in which it begins and ends.
const LARGEST_SHARED_PAGE: u64 = 4 << 20;
/// A footer that claims to unpack to more times its file's size is not believed, or it could ask for countless pieces.
const MOST_GROWTH: u64 = 500;
/// Each piece parses the footer, where a column of a row group takes as long as reading this many bytes.
const BYTES_FOR_AN_ENTRY: u64 = 32;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileSize {
    pub rows: u64,
    row_bytes: u64,
    footer_entries: u64,
}

impl FileSize {
    pub(super) fn new(metadata: &ParquetMetaData, file_bytes: u64) -> Result<Self, ParquetError> {
        let groups = metadata.row_groups();
        let rows = placed_groups(metadata)?.last().map_or(0, |rows| rows.end);
        let bytes = groups.iter().map(flat_bytes).fold(0, u64::saturating_add).min(file_bytes * MOST_GROWTH);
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

/// Each end of `wanted` moves back to the start of its row group, unless that group is longer than `wanted` and can be
/// divided.
pub(super) fn stretches(
    metadata: &ParquetMetaData,
    wanted: &Range<u64>,
    columns: usize,
) -> Result<Vec<Stretch>, ParquetError> {
    let stretch = |(group, rows): (usize, Range<u64>)| {
        let is_divided = || {
            rows.end - rows.start > wanted.end.saturating_sub(wanted.start)
                && has_small_pages(metadata.row_group(group))
        };
        let within = |row: u64| match row.saturating_sub(rows.start) {
            _ if row >= rows.end => rows.end - rows.start,
            offset @ 1.. if is_divided() => offset,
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
        if flat_columns(group).any(|column| column.num_values() != group.num_rows()) {
            return Err(damaged("a column is not as long as its row group"));
        }
        let start = end;
        end = end.checked_add(group.num_rows()).ok_or_else(|| damaged("it claims too many rows"))?;
        Ok(start as u64..start as u64 + u64::try_from(group.num_rows())?)
    };
    metadata.row_groups().iter().map(place).collect()
}

fn chunk_rows(group: &RowGroupMetaData, columns: usize) -> usize {
    let row_bytes = flat_bytes(group) / group.num_rows().max(1) as u64;
    ((CHUNK_BYTES / row_bytes.max(1)) as usize).min(CHUNK_CELLS / columns).clamp(1, MAX_CHUNK_ROWS)
}

fn flat_columns(group: &RowGroupMetaData) -> impl Iterator<Item = &ColumnChunkMetaData> {
    group.columns().iter().filter(|column| column.column_descr().max_rep_level() == 0)
}

fn flat_bytes(group: &RowGroupMetaData) -> u64 {
    flat_columns(group).map(|column| column.uncompressed_size().unsigned_abs()).fold(0, u64::saturating_add)
}

/// Some writers make one page of a whole column.
fn has_small_pages(group: &RowGroupMetaData) -> bool {
    flat_columns(group).all(|column| {
        let kinds = column.page_encoding_stats().into_iter().flatten();
        let pages = kinds.filter(|it| it.page_type != PageType::DICTIONARY_PAGE).map(|it| it.count.unsigned_abs());
        column.uncompressed_size().unsigned_abs() / pages.map(u64::from).sum::<u64>().max(1) <= LARGEST_SHARED_PAGE
    })
}
