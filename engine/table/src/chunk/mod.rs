//! Immutable runs of rows. A chunk is one buffer, the same in memory, on disk and between hosts.
//!
//! Little-endian: the magic and version, `rows: u32`, `columns: u32`, where each column ends (`u64`, counted from
//! the first one's start), then the columns as [`column`] describes them.

mod codes;
mod column;
mod dictionary;

pub use column::Column;
pub(crate) use column::{ColumnBuilder, Kind};
pub(crate) use dictionary::Dictionary;

use crate::TableError;

/// The most rows in a chunk, so that a code always fits 16 bits.
pub const MAX_CHUNK_ROWS: usize = 1 << 16;

const MAGIC: [u8; 3] = *b"AWC";
const VERSION: u8 = 1;
const CUT_SHORT: TableError = TableError::Damaged("a chunk's parts do not fit its length");

/// Some rows of a table, with nothing lost: a dictionary and codes for each column.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Chunk {
    bytes: Vec<u8>,
    rows: usize,
    columns: usize,
}

impl Chunk {
    /// Joins columns, each of which `write` appends to the buffer.
    pub(crate) fn assemble(rows: usize, columns: usize, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Self {
        let mut bytes = Vec::with_capacity(columns * (rows / 4 + 128));
        bytes.extend(MAGIC);
        bytes.push(VERSION);
        bytes.extend((rows as u32).to_le_bytes());
        bytes.extend((columns as u32).to_le_bytes());
        let directory = bytes.len();
        let body = directory + 8 * columns;
        bytes.resize(body, 0);
        for column in 0..columns {
            write(column, &mut bytes);
            let end = (bytes.len() - body) as u64;
            bytes[directory + 8 * column..][..8].copy_from_slice(&end.to_le_bytes());
        }
        bytes.shrink_to_fit();
        Self { bytes, rows, columns }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn column_count(&self) -> usize {
        self.columns
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity()
    }

    pub fn column(&self, index: usize) -> Result<Column<'_>, TableError> {
        Directory::parse(&self.bytes)?.column(index)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.bytes.clone()
    }

    /// Checks the format's version, every offset, the text, and the codes against their counts.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TableError> {
        let directory = Directory::parse(bytes)?;
        let mut codes = Vec::new();
        for index in 0..directory.ends.len() {
            directory.column(index)?.check(&mut codes)?;
        }
        Ok(Self { bytes: bytes.to_vec(), rows: directory.rows, columns: directory.ends.len() })
    }
}

struct Directory<'a> {
    rows: usize,
    ends: &'a [[u8; 8]],
    body: &'a [u8],
}

impl<'a> Directory<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, TableError> {
        let mut rest = Cursor(bytes);
        if rest.take(MAGIC.len())? != MAGIC || rest.take(1)? != [VERSION] {
            return Err(TableError::Damaged("this is not a chunk of a known format version"));
        }
        let (rows, columns) = (rest.number()?, rest.number()?);
        let ends = rest.words(columns)?;
        let is_whole = ends.last().is_some_and(|&end| u64::from_le_bytes(end) == rest.0.len() as u64);
        if !is_whole || !(1..=MAX_CHUNK_ROWS).contains(&rows) {
            return Err(CUT_SHORT);
        }
        Ok(Self { rows, ends, body: rest.0 })
    }

    fn column(&self, index: usize) -> Result<Column<'a>, TableError> {
        if index >= self.ends.len() {
            return Err(TableError::Damaged("a chunk has fewer columns than its table"));
        }
        let end = |index: usize| u64::from_le_bytes(self.ends[index]) as usize;
        let bytes = self.body.get(index.checked_sub(1).map_or(0, end)..end(index)).ok_or(CUT_SHORT)?;
        Column::parse(bytes, self.rows)
    }
}

/// The bytes that are still to be parsed.
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, bytes: usize) -> Result<&'a [u8], TableError> {
        self.0.split_off(..bytes).ok_or(CUT_SHORT)
    }

    pub fn words<const BYTES: usize>(&mut self, count: usize) -> Result<&'a [[u8; BYTES]], TableError> {
        Ok(self.take(count.saturating_mul(BYTES))?.as_chunks().0)
    }

    pub fn number(&mut self) -> Result<usize, TableError> {
        Ok(u32::from_le_bytes(self.words(1)?[0]) as usize)
    }
}
