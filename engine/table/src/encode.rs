//! From a chunk's dictionary codes to a schema's state codes.

use std::collections::BTreeMap;

use arcwright_schema::{Coded, Coder, Scale, Schema, StateCode, Variable, VariableId, unknown_name_hint};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::value::{Cell, Markers, Meaning};
use crate::{Chunk, Column, Notation, TableError};

/// What it takes, besides a schema, to encode one table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// By column, but for those that are [`Notation::Plain`].
    pub(crate) notations: BTreeMap<usize, Notation>,
    /// Whether a value that is no state is a missing cell, rather than an error.
    pub(crate) forgives_unknown: bool,
}

impl Reading {
    pub fn notation(&self, column: usize) -> Notation {
        self.notations.get(&column).copied().unwrap_or(Notation::Plain)
    }
}

/// Encodes the chunks of one table under one schema.
#[derive(Debug, Clone)]
pub struct ChunkEncoder {
    markers: Markers,
    reading: Reading,
    /// Each variable's column and lookup.
    variables: Vec<(usize, StateLookup)>,
}

impl ChunkEncoder {
    /// Matches every variable to one of the table's `columns` by name.
    pub fn new(schema: &Schema, columns: &[String], reading: &Reading) -> Result<Self, TableError> {
        let names = ColumnNames::new(columns);
        let matched = |variable: &Variable| Ok((names.require(&variable.name)?, StateLookup::new(variable)));
        let variables = schema.variables().iter().map(matched).collect::<Result<_, TableError>>()?;
        Ok(Self { markers: Markers::new(schema.missing_markers()), reading: reading.clone(), variables })
    }

    /// Appends the variable's state code for each row. A missing cell is [`StateCode::MISSING`], even if the
    /// variable has a missing state. An error leaves `out` as it was.
    pub fn encode(&self, chunk: &Chunk, variable: VariableId, out: &mut Vec<u16>) -> Result<(), TableError> {
        let (index, lookup) = &self.variables[variable.index()];
        let column = chunk.column(*index)?;
        let states = lookup.entry_states(column, &self.markers, self.reading.notation(*index));
        if !self.reading.forgives_unknown
            && let Some((value, _)) = states.iter().position(Option::is_none).and_then(|at| column.entries().nth(at))
        {
            return Err(lookup.variable.unknown_state(&value.to_text()).into());
        }
        row_states(column, &states, out);
        Ok(())
    }
}

/// Appends each row's state, given each entry's. No state is [`StateCode::MISSING`].
pub(crate) fn row_states(column: Column, states: &[Option<StateCode>], out: &mut Vec<u16>) {
    column.translate(|code| states.get(usize::from(code)).copied().flatten().unwrap_or(StateCode::MISSING).0, out);
}

#[derive(Debug, Clone)]
pub(crate) struct StateLookup {
    variable: Variable,
    coder: Coder,
}

impl StateLookup {
    pub fn new(variable: &Variable) -> Self {
        Self { variable: variable.clone(), coder: Coder::new(variable, &[]) }
    }

    pub fn scale(&self) -> Option<Scale> {
        self.coder.scale()
    }

    /// [`Self::state`] of each of the column's entries.
    pub fn entry_states(&self, column: Column, markers: &Markers, notation: Notation) -> Vec<Option<StateCode>> {
        column.numbered().map(|(value, number, _)| self.state(markers.read(value, number, notation))).collect()
    }

    /// `None` if the value is neither a state nor missing.
    #[inline(always)]
    pub fn state(&self, cell: Cell) -> Option<StateCode> {
        match cell.meaning {
            Meaning::Missing => Some(StateCode::MISSING),
            Meaning::Scaled(scale, value) if Some(scale) == self.scale() => self.coder.code_value(value),
            // Values that began as numbers, and were then joined by text, keep their labels.
            Meaning::Scaled(scale, value) if cell.value.number() != Some(value) => self.labelled(&scale.show(value)),
            _ => self.labelled(&cell.value.to_text()),
        }
    }

    fn labelled(&self, label: &str) -> Option<StateCode> {
        match self.coder.code(label) {
            Coded::State(state) if Some(state) != self.variable.missing_state => Some(state),
            Coded::State(_) | Coded::Missing => Some(StateCode::MISSING),
            Coded::Unknown => None,
        }
    }
}

/// Finds columns by name.
pub(crate) struct ColumnNames<'a> {
    names: &'a [String],
    positions: HashMap<&'a str, usize>,
}

impl<'a> ColumnNames<'a> {
    pub fn new(names: &'a [String]) -> Self {
        Self { names, positions: names.iter().map(String::as_str).zip(0..).collect() }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn require(&self, name: &str) -> Result<usize, TableError> {
        self.position(name).ok_or_else(|| TableError::MissingColumn {
            name: name.to_owned(),
            hint: unknown_name_hint(name, self.names.iter().map(String::as_str)),
        })
    }
}
