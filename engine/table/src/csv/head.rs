//! What a text file's first and last lines say: its delimiter, its names and where its rows lie.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use super::header::{self, Row};
use super::window::{Window, read_at};
use super::{Dialect, Fault, cell, is_filler, is_line_break};
use crate::error::quoted;
use crate::{MAX_COLUMNS, ReadOptions, TableError};

/// In order of preference, where several fit. Commas are the likelier to be part of a cell, as in `1,5;2,5`.
const DELIMITERS: [u8; 4] = *b"\t;,|";
const SAMPLE_BYTES: usize = 8 << 10;
/// The rows that tell a header from a title and from data.
const SAMPLE_ROWS: usize = 100;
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
    notices: &mut Vec<String>,
) -> Result<Option<Head>, TableError> {
    if let Some(cause) = foreign_format(opening) {
        return Err(TableError::bad_file(name, cause));
    }
    let mark = if opening.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
    let stated = match opening[mark..] {
        [b's', b'e', b'p', b'=', delimiter @ (b'\t' | b' ' | b'#'..=b'~'), b'\r' | b'\n', ..] => Some(delimiter),
        _ => None,
    };
    let skipped_lines = options.skip_rows.unwrap_or(0).max(stated.is_some().into());
    let start = skip_lines(file, mark as u64, skipped_lines).map_err(TableError::io(name))?.min(length);
    let mut window = Window::default();
    let delimiter = match options.delimiter.or(stated) {
        Some(delimiter) => delimiter,
        None => sniff(file, start..length, &mut window).map_err(TableError::io(name))?,
    };
    let end = end_of_rows(file, start..length, delimiter).map_err(TableError::io(name))?;

    let bad_line = |lines: u64, cause| TableError::BadLine { file: name.to_owned(), line: lines + 1, cause };
    let faulty = |lines, fault: Fault| bad_line(lines, fault.describe(|field| format!("column {}", field + 1)));
    let (mut offset, mut lines) = (start, skipped_lines);
    let mut rows = loop {
        if offset >= end {
            let cause = format!("{name} has no rows after its first {skipped_lines} lines");
            return if options.skip_rows > Some(0) {
                Err(TableError::BadOption { flag: "--skip-rows", cause })
            } else {
                Ok(None)
            };
        }
        let loaded = window.load(file, offset..end, 2 * SAMPLE_BYTES, delimiter).map_err(TableError::io(name))?;
        loaded.map_err(|fault| faulty(lines, fault))?;
        if let Some(wide) =
            window.records().find(|it| it.len() > MAX_COLUMNS && !window.is_filler(it.clone(), delimiter))
        {
            let cause = format!("the row has {} cells; the limit is {MAX_COLUMNS} columns", wide.len());
            return Err(bad_line(lines + window.lines_before(window.offset(wide.start)), cause));
        }
        let rows = sample(&window, delimiter);
        if !rows.is_empty() {
            break rows;
        }
        let skipped = window.records().last().map_or(0, |record| window.offset(record.end));
        offset += skipped as u64;
        lines += window.lines_before(skipped);
    };
    let lines_above = |row: &Row| lines + window.lines_before(window.offset(row.tokens.start));

    let expects_header = options.header || (options.names.is_empty() && !options.no_header);
    if expects_header
        && options.skip_rows.is_none()
        && let titles @ 1.. = header::title_rows(&rows)
    {
        let title = quoted(rows[0].cells.iter().find(|cell| !cell.is_empty()).map_or("", String::as_str));
        let line = lines_above(&rows[titles]) + 1;
        notices.push(format!("the header is taken to be line {line}, below the title {title}; see --skip-rows"));
        rows.drain(..titles);
    }
    let (first, line) = (&rows[0], lines_above(&rows[0]));
    let fields = first.cells.len();
    let mut dialect = Dialect { delimiter, rows: start..end, keeps_empty_rows: options.keeps_empty_rows };
    if !expects_header && first.cells != options.names {
        return Ok(Some(Head { dialect, names: None, fields, lines: skipped_lines }));
    }
    let names = cells(&window, first.tokens.clone()).collect::<Result<Vec<_>, _>>().map_err(|it| faulty(line, it))?;
    if expects_header && !options.header {
        if fields > 2 && names[1..].iter().all(String::is_empty) {
            let cause = format!("the header names only 1 of {fields} columns; if it is a title, give --skip-rows");
            return Err(bad_line(line, cause));
        } else if header::is_data(&rows) {
            let cause = "the row looks like data, not a header; give --no-header or --names, or --header if it is one";
            return Err(bad_line(line, cause.to_owned()));
        }
    }
    let header_end = window.offset(first.tokens.end);
    dialect.rows.start = end.min(offset + header_end as u64);
    Ok(Some(Head { dialect, names: Some(names), fields, lines: lines + window.lines_before(header_end) }))
}

fn cells(window: &Window, tokens: Range<usize>) -> impl Iterator<Item = Result<String, Fault>> {
    let mut scratch = String::new();
    let clean =
        move |(field, token)| cell::clean(window.bytes(token..token + 1), field, &mut scratch).map(str::to_owned);
    tokens.enumerate().map(clean)
}

/// The window's first rows that are not empty. A faulty cell is blank here, and is reported when its row is read.
fn sample(window: &Window, delimiter: u8) -> Vec<Row> {
    let (mut rows, mut last_end) = (Vec::new(), 0);
    for tokens in window.records().filter(|record| !window.is_filler(record.clone(), delimiter)).take(SAMPLE_ROWS) {
        let follows_empty_row =
            !matches!(&window.text[last_end..window.offset(tokens.start)], b"" | b"\n" | b"\r" | b"\r\n");
        last_end = window.offset(tokens.end) - 1;
        let cells = cells(window, tokens.clone()).map(Result::unwrap_or_default).collect();
        rows.push(Row { cells, tokens, follows_empty_row });
    }
    rows
}

/// The offset that is so many lines past `start`, or the file's end.
fn skip_lines(mut file: &File, start: u64, lines: u64) -> io::Result<u64> {
    file.seek(SeekFrom::Start(start))?;
    let (mut bytes, mut offset, mut skipped) = (BufReader::new(file).bytes().peekable(), start, 0);
    while skipped < lines
        && let Some(byte) = bytes.next().transpose()?
    {
        offset += 1;
        skipped += u64::from(byte == b'\n' || (byte == b'\r' && !matches!(bytes.peek(), Some(Ok(b'\n')))));
    }
    Ok(offset)
}

fn foreign_format(opening: &[u8]) -> Option<&'static str> {
    match opening {
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
            Some("the file is packed twice; unpack it first")
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
            Some("the file is compressed with xz or bzip2; decompress it, or use gzip or zstd")
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("the file is an xls workbook, or has a password; save it as xlsx or CSV"),
        [0, 1..=255, 0, 1..=255, ..] | [1..=255, 0, 1..=255, 0, ..] => {
            Some("the text may be UTF-16 with no byte-order mark; give --encoding utf-16le or utf-16be")
        }
        _ if opening.contains(&0) => Some("the file holds NUL bytes, so it is not text, and it is not Parquet or xlsx"),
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
        let alike = if is_even { 0 } else { header::commonest(widths.iter().copied().filter(|&width| width > 1)).1 };
        let merit = (first > 1 || divides_most).then_some((is_even, divides_most, alike));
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
