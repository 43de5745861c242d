//! A CSV file with one arc a row.

use std::io;

use arcwright_schema::{guard_formula, unguard_formula};
use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Output, error_after};
use crate::{ArcList, ModelError, Network};

const HEADERS: [[&str; 2]; 2] = [["parent", "child"], ["from", "to"]];

pub(super) fn read(text: &str) -> Result<ArcList, ModelError> {
    ArcList::from_entries(entries(text)?)
}

/// The `(parent, child)` pairs of a list of arcs, which need not be acyclic.
pub fn read_arcs(bytes: &[u8]) -> Result<Vec<(String, String)>, ModelError> {
    Ok(entries(super::text_of(bytes)?)?.into_iter().filter_map(|(parent, child)| Some((parent?, child))).collect())
}

fn entries(text: &str) -> Result<Vec<(Option<String>, String)>, ModelError> {
    for delimiter in *b",;\t" {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
        let mut rows =
            reader.from_reader(text.as_bytes()).into_records().filter(|row| !row.as_ref().is_ok_and(is_blank));
        let Some(header) = rows.next().transpose().map_err(unreadable)? else { continue };
        let column = |name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        if let Some(columns) = HEADERS.iter().find_map(|[parent, child]| column(parent).zip(column(child))) {
            let entries = rows.map(|row| entry(text, &row.map_err(unreadable)?, header.len(), columns));
            return entries.collect();
        }
    }
    Err(error_at(text, 0, "a list of arcs must start with the header `parent,child` or `from,to`"))
}

fn entry(
    text: &str,
    row: &StringRecord,
    width: usize,
    (parent, child): (usize, usize),
) -> Result<(Option<String>, String), ModelError> {
    let start = row.position().map_or(0, |position| position.byte() as usize);
    if row.len() != width {
        return Err(error_at(text, start, format!("the header has {width} cells, but this row has {}", row.len())));
    }
    let name = |column: usize| Some(unguard_formula(&row[column])).filter(|name| !name.is_empty()).map(str::to_owned);
    Ok((name(parent), name(child).ok_or_else(|| error_at(text, start, "the arc has no child"))?))
}

fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(str::is_empty)
}

fn unreadable(error: csv::Error) -> ModelError {
    ModelError::BadFile(error.to_string())
}

/// The CSV reader places a row before any blank lines that lead up to it.
fn error_at(text: &str, start: usize, cause: impl ToString) -> ModelError {
    let from_row = text.as_bytes()[start..].trim_ascii_start();
    error_after(&text.as_bytes()[..text.len() - from_row.len()], cause)
}

pub(super) fn write(network: &Network, out: &mut Output) -> io::Result<Vec<String>> {
    let (schema, dag) = (network.schema(), network.dag());
    let cell = |variable| guard_formula(&schema[variable].name);
    // The rows go through memory because the CSV writer's errors hide the kind of a failed write.
    let mut rows = csv::Writer::from_writer(Vec::new());
    rows.write_record(HEADERS[0])?;
    for (parent, child) in dag.arcs() {
        rows.write_record([&*cell(parent), &*cell(child)])?;
    }
    for lone in schema.ids().filter(|&id| dag.parents(id).is_empty() && dag.children(id).is_empty()) {
        rows.write_record(["", &*cell(lone)])?;
    }
    rows.flush()?;
    io::Write::write_all(out, rows.get_ref())?;
    Ok(vec!["a .csv file keeps only the arcs; .json and .bif keep the states and probabilities too".to_owned()])
}
