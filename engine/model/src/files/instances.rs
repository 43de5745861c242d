//! An instance graph in our own model file. Each column of cells is one string, which reads at the speed of memory.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use arcwright_schema::{Bins, Schema, StateCode};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Output;
use super::json::{INSTANCE_GRAPH, located, variable, write_between, write_header, write_variable};
use crate::{Combine, InstanceGraph, ModelError, WeightedRows};

/// A cell is its state's number, in as many of these digits as its variable's last state needs.
const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// Each digit of a missing cell.
const BLANK: u8 = b'?';

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GraphFile<'a> {
    #[serde(rename = "format")]
    _format: IgnoredAny,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    combine: Combine,
    #[serde(default)]
    missing_markers: Vec<String>,
    #[serde(borrow)]
    variables: Vec<Attribute<'a>>,
    weight_unit: f64,
    weights: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a variable")]
struct Attribute<'a> {
    name: String,
    states: Vec<String>,
    bins: Option<Bins>,
    missing_state: Option<String>,
    dilation: f64,
    #[serde(borrow)]
    cells: Cow<'a, str>,
}

fn digits_of_a_cell(states: usize) -> usize {
    (states.max(2) - 1).ilog(DIGITS.len()) as usize + 1
}

impl Attribute<'_> {
    fn column(&self) -> Result<Vec<u16>, ModelError> {
        /// So large that a cell with such a digit is no state.
        const NO_DIGIT: u32 = 1 << 16;
        let mut values = [NO_DIGIT; 256];
        (0..).zip(DIGITS).for_each(|(value, &digit)| values[usize::from(digit)] = value);
        let (states, width) = (self.states.len() as u32, digits_of_a_cell(self.states.len()));
        let mut column = Vec::with_capacity(self.cells.len() / width);
        for cell in self.cells.as_bytes().chunks(width) {
            let code = cell.iter().fold(0, |code, &digit| code * DIGITS.len() as u32 + values[usize::from(digit)]);
            column.push(match code < states {
                true if cell.len() == width => code as u16,
                _ if cell == &[BLANK; 3][..width] => StateCode::MISSING.0,
                _ => {
                    return Err(ModelError::BadRows(format!(
                        "cell {} of {:?} is no state",
                        column.len() + 1,
                        self.name
                    )));
                }
            });
        }
        Ok(column)
    }
}

pub(super) fn read(text: &str) -> Result<InstanceGraph, ModelError> {
    let file: GraphFile = serde_json::from_str(text).map_err(located)?;
    let attributes = || file.variables.iter();
    let variables = attributes().map(|it| variable(&it.name, &it.states, &it.bins, &it.missing_state));
    let schema = Schema::new(variables.collect::<Result<_, _>>()?)?.with_missing_markers(file.missing_markers);
    let columns = attributes().map(Attribute::column).collect::<Result<_, _>>()?;
    InstanceGraph::new(
        Arc::new(schema),
        WeightedRows { columns, weights: file.weights },
        file.weight_unit,
        file.combine,
    )?
    .with_dilations(attributes().map(|attribute| attribute.dilation))
}

pub(super) fn write(graph: &InstanceGraph, out: &mut Output) -> io::Result<()> {
    let schema = graph.schema();
    write_header(out, INSTANCE_GRAPH)?;
    write_between(out, "  \"combine\": ", [graph.combine().name()], ",\n")?;
    write_between(out, "  \"missing_markers\": [", schema.missing_markers(), "],\n  \"variables\": [")?;
    for id in schema.ids() {
        write_variable(out, schema, id)?;
        write_between(out, "      \"dilation\": ", [graph.dilation(id)], ",\n      \"cells\": \"")?;
        out.write_all(&cells(graph.column(id), digits_of_a_cell(schema[id].state_count())))?;
        out.write_all(b"\"\n    }")?;
    }
    write_between(out, "\n  ],\n  \"weight_unit\": ", [graph.weight_unit()], ",\n")?;
    write_between(out, "  \"weights\": [", &graph.rows().weights, "]\n}\n")
}

fn cells(column: &[u16], width: usize) -> Vec<u8> {
    let mut text = vec![BLANK; column.len() * width];
    for (cell, &code) in text.chunks_exact_mut(width).zip(column).filter(|(_, code)| **code != StateCode::MISSING.0) {
        let mut rest = usize::from(code);
        for digit in cell.iter_mut().rev() {
            (*digit, rest) = (DIGITS[rest % DIGITS.len()], rest / DIGITS.len());
        }
    }
    text
}
