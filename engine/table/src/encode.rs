//! From a chunk's dictionary codes to a schema's state codes.

use arcwright_schema::{Coded, Coder, Schema, StateCode, Variable, VariableId, unknown_name_hint};
use foldhash::HashMap;

use crate::value::{Markers, Meaning};
use crate::{Chunk, TableError, Value};

/// Encodes the chunks of one table under one schema.
#[derive(Debug, Clone)]
pub struct ChunkEncoder {
    markers: Markers,
    /// Each variable's column and lookup.
    variables: Vec<(usize, StateLookup)>,
}

impl ChunkEncoder {
    /// Matches every variable to one of the table's `columns` by name.
    pub fn new(schema: &Schema, columns: &[String]) -> Result<Self, TableError> {
        let names = ColumnNames::new(columns);
        let variables = schema.ids().map(|id| Ok((names.require(&schema[id].name)?, StateLookup::new(schema, id))));
        let variables = variables.collect::<Result<_, TableError>>()?;
        Ok(Self { markers: Markers::new(schema.missing_markers()), variables })
    }

    /// Appends the variable's state code for each row. A missing cell is [`StateCode::MISSING`], even if the
    /// variable has a missing state. A value that is no state is an error, and leaves `out` as it was.
    pub fn encode(&self, chunk: &Chunk, variable: VariableId, out: &mut Vec<u16>) -> Result<(), TableError> {
        let (column, lookup) = &self.variables[variable.index()];
        let column = chunk.column(*column)?;
        let mut states = Vec::with_capacity(column.entry_count());
        for (value, _) in column.entries() {
            let state = lookup.state(value, &self.markers);
            states.push(state.ok_or_else(|| lookup.variable.unknown_state(&value.to_text()))?.0);
        }
        column.translate(|code| states.get(usize::from(code)).copied().unwrap_or(StateCode::MISSING.0), out);
        Ok(())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct StateLookup {
    variable: Variable,
    coder: Coder,
}

impl StateLookup {
    pub fn new(schema: &Schema, variable: VariableId) -> Self {
        Self { variable: schema[variable].clone(), coder: schema.coder(variable) }
    }

    /// `None` if the value is neither a state nor missing.
    pub fn state(&self, value: Value, markers: &Markers) -> Option<StateCode> {
        match (markers.meaning(value), &self.variable.bins) {
            (Meaning::Missing, _) => Some(StateCode::MISSING),
            (Meaning::Number(number), Some(bins)) => Some(bins.code(number)),
            _ => match self.coder.code(&value.to_text()) {
                Coded::State(state) if Some(state) != self.variable.missing_state => Some(state),
                Coded::State(_) | Coded::Missing => Some(StateCode::MISSING),
                Coded::Unknown => None,
            },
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
