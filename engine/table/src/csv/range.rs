//! Reads the records that start in a range of bytes.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::tokens::FieldReader;
use super::window::{Window, read_at};
use super::{Fault, MAX_RECORD_BYTES};
use crate::chunk::Kind;
use crate::import::FieldMap;
use crate::{Extent, MAX_CHUNK_ROWS, PieceOutput};

/// How to read one file's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dialect {
    pub delimiter: u8,
    /// The bytes after the header and before any empty rows at the end.
    pub rows: Range<u64>,
    pub keeps_empty_rows: bool,
}

#[derive(Default)]
struct Buffers {
    window: Window,
    fields: Vec<FieldReader>,
    /// The first token of each of the window's rows that are not yet read.
    rows: Vec<u32>,
}

/// The buffers for more fields than this are too large to keep while a thread does other work.
const KEPT_FIELDS: usize = 4096;

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

/// Unless `is_aligned` says that a record starts there, guesses that the first line break in `range` ends one.
pub(crate) fn read_range(
    file: &File,
    dialect: &Dialect,
    field_map: &FieldMap,
    range: Range<u64>,
    is_aligned: bool,
) -> io::Result<PieceOutput> {
    let start = if is_aligned { range.start } else { first_line_start(file, range.clone())? };
    BUFFERS.with_borrow_mut(|buffers| {
        let extent = Extent { bytes: start..start, ..Extent::default() };
        let mut reader =
            RangeReader { buffers, field_map, output: PieceOutput { chunks: Vec::new(), extent }, rows: 0 };
        reader.buffers.fields.resize_with(field_map.fields, FieldReader::default);
        reader.start_chunk();
        while reader.output.extent.bytes.end < range.end && reader.output.extent.fault.is_none() {
            reader.read_window(file, dialect, range.end)?;
        }
        if reader.rows > 0 && reader.output.extent.fault.is_none() {
            reader.finish_chunk();
        }
        let output = reader.output;
        if field_map.fields > KEPT_FIELDS {
            *buffers = Buffers::default();
        }
        Ok(output)
    })
}

/// The first offset in `range` that follows a line break, or its end.
fn first_line_start(file: &File, range: Range<u64>) -> io::Result<u64> {
    let mut block = [0; 4096];
    for start in range.clone().step_by(block.len()) {
        let length = (range.end - start).min(block.len() as u64) as usize;
        read_at(file, start.saturating_sub(1), &mut block[..length])?;
        if let Some(position) = memchr::memchr2(b'\n', b'\r', &block[..length]) {
            return Ok(start + position as u64);
        }
    }
    Ok(range.end)
}

struct RangeReader<'a> {
    buffers: &'a mut Buffers,
    field_map: &'a FieldMap,
    output: PieceOutput,
    /// The rows in the unfinished chunk.
    rows: usize,
}

impl RangeReader<'_> {
    /// Reads on from the extent's end, up to a fault, a full chunk, the window's end or the record at `end`.
    fn read_window(&mut self, file: &File, dialect: &Dialect, end: u64) -> io::Result<()> {
        let Buffers { window, fields, rows } = self.buffers;
        let extent = &mut self.output.extent;
        let wanted = (end - extent.bytes.end).min(MAX_RECORD_BYTES as u64) as usize;
        // Small enough for the cache, yet with enough rows to make a visit to each field worthwhile.
        let size = (128 * fields.len()).clamp(32 << 10, 4 << 20).min(wanted + 16 * fields.len());
        if let Err(fault) = window.load(file, extent.bytes.end..dialect.rows.end, size, dialect.delimiter)? {
            extent.fault = Some(fault);
            return Ok(());
        }

        rows.clear();
        let mut next_token = 0;
        for record in window.records() {
            if window.offset(record.start) >= wanted || self.rows + rows.len() == MAX_CHUNK_ROWS {
                break;
            }
            let (fits, is_empty) = (record.len() == fields.len(), window.is_filler(record.clone(), dialect.delimiter));
            if fits && (!is_empty || (dialect.keeps_empty_rows && record.len() > 1)) {
                rows.push(record.start as u32);
            } else if is_empty {
                extent.empty_rows += u64::from(fits && record.len() > 1);
            } else {
                extent.fault = Some(Fault::Ragged { cells: record.len(), expected: fields.len() });
                break;
            }
            next_token = record.end;
        }
        for (field, reader) in fields.iter_mut().enumerate() {
            if let Err((row, fault)) = reader.read(window, rows, field) {
                // Only an earlier row's fault can take this one's place.
                next_token = rows[row] as usize;
                rows.truncate(row);
                extent.fault = Some(fault);
            }
        }

        extent.bytes.end += window.offset(next_token) as u64;
        extent.lines += window.lines_before(window.offset(next_token));
        self.rows += rows.len();
        if self.rows == MAX_CHUNK_ROWS {
            self.finish_chunk();
            self.start_chunk();
        }
        Ok(())
    }

    fn start_chunk(&mut self) {
        self.rows = 0;
        self.buffers.fields.iter_mut().for_each(|field| field.reset(self.field_map.fields));
    }

    fn finish_chunk(&mut self) {
        let fields = &self.buffers.fields;
        let chunk = self.field_map.assemble(self.rows, |field, out| fields[field].column.write(Kind::Text, out));
        self.output.chunks.push(chunk);
    }
}
