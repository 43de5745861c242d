//! What a text file's first and last lines say: its delimiter, its names and where its rows lie.

use std::fs::File;
use std::io;
use std::ops::Range;

use super::window::{Window, read_at};
use super::{Dialect, Fault, cell, is_filler, is_line_break};
use crate::{MAX_COLUMNS, ReadOptions, TableError};

/// In order of preference, where several fit. Commas are the likelier to be part of a cell, as in `1,5;2,5`.
const DELIMITERS: [u8; 4] = *b"\t;,|";
const SAMPLE_BYTES: usize = 8 << 10;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

pub(crate) struct Head {
    pub dialect: Dialect,
    /// The header's cells, or `None` if the first row is data.
    pub names: Option<Vec<String>>,
    pub fields: usize,
    /// The lines before the dialect's rows.
    pub lines: u64,
}

/// `None` if the file holds nothing. `opening` is its first few bytes.
pub(crate) fn read_head(
    file: &File,
    name: &str,
    length: u64,
    opening: &[u8],
    options: &ReadOptions,
) -> Result<Option<Head>, TableError> {
    if let Some(cause) = foreign_format(opening) {
        return Err(TableError::bad_file(name, cause));
    }
    let start = if opening.starts_with(UTF8_MARK) { UTF8_MARK.len() as u64 } else { 0 };
    let mut window = Window::default();
    let delimiter = match options.delimiter {
        Some(delimiter) => delimiter,
        None => sniff(file, start..length, &mut window).map_err(TableError::io(name))?,
    };
    let end = end_of_rows(file, start..length, delimiter).map_err(TableError::io(name))?;

    let bad_line = |lines: u64, cause| TableError::BadLine { file: name.to_owned(), line: lines + 1, cause };
    let faulty = |lines, fault: Fault| bad_line(lines, fault.describe(|field| format!("column {}", field + 1)));
    let (mut offset, mut lines) = (start, 0);
    let record = loop {
        if offset >= end {
            return Ok(None);
        }
        let loaded = window.load(file, offset..end, SAMPLE_BYTES, delimiter).map_err(TableError::io(name))?;
        loaded.map_err(|fault| faulty(lines, fault))?;
        if let Some(record) = window.records().find(|record| !window.is_filler(record.clone(), delimiter)) {
            break record;
        }
        let skipped = window.records().last().map_or(0, |record| window.offset(record.end));
        offset += skipped as u64;
        lines += window.lines_before(skipped);
    };

    let lines_above = lines + window.lines_before(window.offset(record.start));
    let fields = record.len();
    if fields > MAX_COLUMNS {
        return Err(bad_line(lines_above, format!("the row has {fields} cells; the limit is {MAX_COLUMNS} columns")));
    }
    let mut scratch = String::new();
    let cells = record
        .clone()
        .enumerate()
        .map(|(field, token)| cell::clean(window.bytes(token..token + 1), field, &mut scratch).map(str::to_owned));
    let cells = cells.collect::<Result<Vec<_>, _>>().map_err(|fault| faulty(lines_above, fault))?;
    let is_header = if options.names.is_empty() { !options.no_header } else { cells == options.names };
    if !is_header {
        return Ok(Some(Head { dialect: Dialect { delimiter, rows: start..end }, names: None, fields, lines: 0 }));
    }
    if fields > 2 && cells[1..].iter().all(String::is_empty) {
        let cause = format!("the header names only 1 of {fields} columns; if it is a title, remove it");
        return Err(bad_line(lines_above, cause));
    }
    let header_end = window.offset(record.end);
    let dialect = Dialect { delimiter, rows: end.min(offset + header_end as u64)..end };
    Ok(Some(Head { dialect, names: Some(cells), fields, lines: lines + window.lines_before(header_end) }))
}

fn foreign_format(opening: &[u8]) -> Option<&'static str> {
    match opening {
        [0x1f, 0x8b, ..]
        | [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Some("the file is compressed; decompress it first"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            Some("the file is a spreadsheet or a zip archive; save the table as CSV")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] | [1..=255, 0, 1..=255, 0, ..] => {
            Some("the text is UTF-16; save it as UTF-8")
        }
        _ if opening.contains(&0) => Some("the file is neither UTF-8 text nor Parquet"),
        _ => None,
    }
}

/// The delimiter that best divides the first rows alike.
fn sniff(file: &File, range: Range<u64>, window: &mut Window) -> io::Result<u8> {
    let mut best = (None, b',');
    for delimiter in DELIMITERS {
        if window.load(file, range.clone(), SAMPLE_BYTES, delimiter)?.is_err() {
            continue;
        }
        let rows = window.records().filter(|record| !window.is_filler(record.clone(), delimiter));
        let widths: Vec<usize> = rows.map(|record| record.len()).collect();
        let first = widths.first().copied().unwrap_or(1);
        let is_even = first > 1 && widths.iter().all(|&width| width == first);
        let divides_most = 2 * widths.iter().filter(|&&width| width > 1).count() > widths.len();
        // An uneven choice is bound to fail, but with a message about the right line.
        let merit = (first > 1 || divides_most).then_some((is_even, divides_most, if is_even { 0 } else { first }));
        if merit > best.0 {
            best = (merit, delimiter);
        }
    }
    Ok(best.1)
}

/// The end of the last line in `range` that has more than separators and blanks.
fn end_of_rows(file: &File, range: Range<u64>, delimiter: u8) -> io::Result<u64> {
    let mut block = [0; 1024];
    let (mut unread, mut end) = (range.end, range.end);
    while unread > range.start {
        let length = (unread - range.start).min(block.len() as u64) as usize;
        unread -= length as u64;
        read_at(file, unread, &mut block[..length])?;
        for (position, &byte) in block[..length].iter().enumerate().rev() {
            if is_line_break(byte) {
                end = unread + position as u64;
            } else if !is_filler(byte, delimiter) {
                return Ok(end);
            }
        }
    }
    Ok(range.start)
}
