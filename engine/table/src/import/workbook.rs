//! One sheet of an xlsx workbook as CSV, in which each line has its row's number.

use std::fmt::Write;
use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use arcwright_schema::{Scale, guard_formula, unknown_name_hint};
use calamine::{DataRef, ExcelDateTime, Reader, Sheet, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::staging::{Copies, check_growth};
use super::unpack::damaged;
use crate::csv::row_too_long;
use crate::error::{listed, quoted};
use crate::{MAX_COLUMNS, MAX_RECORD_BYTES, TableError};

/// For the parts that are held in memory: the shared texts, the styles and the list of sheets.
const MOST_HELD_BYTES: u64 = 256 << 20;
const HELD_PARTS: [&str; 5] = ["sharedstrings.xml", "styles.xml", "workbook.xml", "theme1.xml", ".rels"];

pub(super) fn is_workbook<R: Read + Seek>(archive: &ZipArchive<R>) -> bool {
    archive.index_for_name("[Content_Types].xml").is_some() || archive.index_for_name("xl/workbook.xml").is_some()
}

/// Inflates every part once, since the sizes that an archive states may be false.
pub(super) fn check_sizes<R: Read + Seek>(archive: &mut ZipArchive<R>, name: &str) -> Result<(), TableError> {
    let (mut block, mut packed, mut unpacked, mut held) = (vec![0; 1 << 16], 0u64, 0, 0);
    let too_large = |what: &str, limit: u64| {
        TableError::bad_file(name, format!("{what} the limit of {} MiB; save the table as CSV", limit >> 20))
    };
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged(name))?;
        let path = part.name().map_err(damaged(name))?.to_lowercase();
        let (is_held, mut since_tag) = (HELD_PARTS.iter().any(|ending| path.ends_with(ending)), 0);
        packed = packed.saturating_add(part.compressed_size());
        while let length @ 1.. = part.read(&mut block).map_err(damaged(name))? {
            unpacked += length as u64;
            held += if is_held { length as u64 } else { 0 };
            since_tag = memchr::memrchr(b'<', &block[..length]).map_or(since_tag + length, |tag| length - tag);
            check_growth(name, unpacked, packed)?;
            if held > MOST_HELD_BYTES {
                return Err(too_large("the workbook's texts and styles pass", MOST_HELD_BYTES));
            } else if since_tag > MAX_RECORD_BYTES {
                return Err(too_large("a cell is longer than", MAX_RECORD_BYTES as u64));
            }
        }
    }
    Ok(())
}

pub(super) fn copy_sheet(
    file: &File,
    wanted: Option<&str>,
    copies: &Copies,
    name: &str,
    notices: &mut Vec<String>,
) -> Result<PathBuf, TableError> {
    let length = file.metadata().map_err(TableError::io(name))?.len();
    let copy = || {
        let mut workbook = Xlsx::new(BufReader::new(file)).map_err(damaged(name))?;
        let sheet = choose_sheet(workbook.sheets_metadata(), wanted, name, notices)?;
        // The stated size of a sheet is often wrong, so a first reading finds the columns that hold anything.
        let (mut first, mut last, mut errors) = (u32::MAX, 0, 0u64);
        let mut cells = workbook.worksheet_cells_reader(&sheet).map_err(damaged(name))?;
        while let Some(cell) = cells.next_cell().map_err(damaged(name))? {
            errors += u64::from(matches!(cell.get_value(), DataRef::Error(_)));
            if *cell.get_value() != DataRef::Empty {
                (first, last) = (first.min(cell.get_position().1), last.max(cell.get_position().1));
            }
        }
        drop(cells);
        if first > last || (last - first) as usize >= MAX_COLUMNS {
            let fault = if first > last {
                "is empty; see --sheet".to_owned()
            } else {
                format!("has over {MAX_COLUMNS} columns")
            };
            return Err(TableError::bad_file(name, format!("the sheet {} {fault}", quoted(&sheet))));
        }
        notices
            .extend((errors > 0).then(|| format!("cells of {name} with an error such as #N/A are missing: {errors}")));

        let (mut draft, mut text, mut at) = (copies.draft(name)?, String::new(), None::<(u32, u32)>);
        let commas = |text: &mut String, count: u32| text.extend(std::iter::repeat_n(',', count as usize));
        let mut cells = workbook.worksheet_cells_reader(&sheet).map_err(damaged(name))?;
        while let Some(cell) = cells.next_cell().map_err(damaged(name))? {
            let (row, column) = cell.get_position();
            if *cell.get_value() == DataRef::Empty {
                continue;
            } else if at >= Some((row, column)) {
                return Err(damaged(name)("its cells are out of order"));
            }
            let (last_row, mut last_column) = at.unwrap_or((0, first));
            if row > last_row {
                commas(&mut text, at.map_or(0, |_| last - last_column));
                draft.write(std::mem::take(&mut text).as_bytes(), length)?;
                (last_row..row).try_for_each(|_| draft.write(b"\n", length))?;
                last_column = first;
            }
            commas(&mut text, column - last_column);
            write_cell(cell.get_value(), &mut text);
            if text.len() > MAX_RECORD_BYTES {
                let cause = row_too_long();
                return Err(TableError::BadLine { file: name.to_owned(), line: u64::from(row) + 1, cause });
            }
            at = Some((row, column));
        }
        commas(&mut text, at.map_or(0, |(_, column)| last - column));
        draft.write(text.as_bytes(), length)?;
        draft.keep()
    };
    // The library panics on some damaged files, which is bad input too.
    catch_unwind(AssertUnwindSafe(copy)).unwrap_or_else(|_| Err(damaged(name)("its data is damaged")))
}

fn choose_sheet(
    sheets: &[Sheet],
    wanted: Option<&str>,
    name: &str,
    notices: &mut Vec<String>,
) -> Result<String, TableError> {
    let sheets = sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = wanted {
        let names = sheets.map(|sheet| sheet.name.as_str());
        let numbered = || names.clone().nth(wanted.parse::<usize>().ok()?.checked_sub(1)?);
        let unknown = || TableError::BadOption {
            flag: "--sheet",
            cause: format!("{name} has no sheet {}; {}", quoted(wanted), unknown_name_hint(wanted, names.clone())),
        };
        return names.clone().find(|&sheet| sheet == wanted).or_else(numbered).map(str::to_owned).ok_or_else(unknown);
    }
    let visible: Vec<_> = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible).map(|it| &it.name).collect();
    let (first, others) = visible.split_first().ok_or_else(|| TableError::bad_file(name, "no sheet is visible"))?;
    if !others.is_empty() {
        let others = listed(others.iter().map(|sheet| quoted(sheet)));
        notices.push(format!("the sheet {} was read, and not {others}; see --sheet", quoted(first)));
    }
    Ok((*first).clone())
}

/// A cell's value, not its display: 12% is 0.12.
fn write_cell(value: &DataRef, out: &mut String) {
    let mut text = |text: &str| write!(out, "\"{}\"", guard_formula(text.trim()).replace('"', "\"\""));
    let written = match value {
        DataRef::String(own) | DataRef::DateTimeIso(own) | DataRef::DurationIso(own) => text(own),
        DataRef::SharedString(shared) => text(shared),
        DataRef::Int(number) => write!(out, "{number}"),
        DataRef::Float(number) => out.write_str(&Scale::Numbers.show(*number)),
        DataRef::Bool(truth) => write!(out, "{truth}"),
        DataRef::DateTime(time) => out.write_str(&show_time(time)),
        DataRef::Error(_) | DataRef::Empty => Ok(()),
    };
    written.expect("writing to a string cannot fail");
}

fn show_time(time: &ExcelDateTime) -> String {
    const LAST_DAY: f64 = 2_958_465.0;
    let days = time.as_f64();
    if !(0.0..LAST_DAY + 1.0).contains(&days) {
        return Scale::Numbers.show(days);
    }
    if time.is_duration() || days < 1.0 {
        let seconds = (days * 86_400.0).round() as u64;
        return format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let full = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}");
    Scale::Times.parse(&full).map_or(full, |seconds| Scale::Times.show(seconds))
}
