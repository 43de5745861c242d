//! Encodes rows for a model that was learned elsewhere: a column may be absent, and a value may be no state.

use arcwright_schema::{Schema, StateCode, VariableId};

use crate::encode::{ColumnNames, StateLookup};
use crate::value::Markers;
use crate::{Chunk, TableError};

#[derive(Debug, Clone)]
pub struct LenientEncoder {
    markers: Markers,
    variables: Vec<(VariableId, usize, StateLookup)>,
}

/// One variable's cells in a chunk.
#[derive(Debug, Clone)]
pub struct EncodedColumn {
    pub variable: VariableId,
    /// Each row's state code. A missing cell, or a value that is no state, is [`StateCode::MISSING`].
    pub states: Vec<u16>,
    /// If any value is no state: each row's entry in the chunk's dictionary, and the text of such entries.
    unknown: Option<(Vec<u16>, Vec<Option<String>>)>,
}

impl EncodedColumn {
    pub fn has_unknown(&self) -> bool {
        self.unknown.is_some()
    }

    /// The row's value if it is neither a state nor missing.
    pub fn unknown(&self, row: usize) -> Option<&str> {
        let (entries, texts) = self.unknown.as_ref()?;
        texts[usize::from(entries[row])].as_deref()
    }
}

impl LenientEncoder {
    /// Takes those of the `wanted` variables that the table has a column for.
    pub fn new(schema: &Schema, wanted: impl Iterator<Item = VariableId>, columns: &[String]) -> Self {
        let names = ColumnNames::new(columns);
        let matched = |id| Some((id, names.position(&schema[id].name)?, StateLookup::new(schema, id)));
        Self { markers: Markers::new(schema.missing_markers()), variables: wanted.filter_map(matched).collect() }
    }

    /// Each variable that is encoded, with its column.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = (VariableId, usize)> {
        self.variables.iter().map(|&(variable, column, _)| (variable, column))
    }

    /// A column for each of [`Self::variables`].
    pub fn encode(&self, chunk: &Chunk) -> Result<Vec<EncodedColumn>, TableError> {
        let encode = |(variable, column, lookup): &(VariableId, usize, StateLookup)| {
            let column = chunk.column(*column)?;
            let found: Vec<_> = column.entries().map(|(value, _)| lookup.state(value, &self.markers)).collect();
            let mut states = Vec::new();
            let state = |code: u16| found.get(usize::from(code)).copied().flatten().unwrap_or(StateCode::MISSING).0;
            column.translate(state, &mut states);
            let unknown = found.contains(&None).then(|| {
                let mut entries = Vec::new();
                column.codes(&mut entries);
                let texts = column.entries().zip(&found);
                (entries, texts.map(|((value, _), state)| state.is_none().then(|| value.to_text().into())).collect())
            });
            Ok(EncodedColumn { variable: *variable, states, unknown })
        };
        self.variables.iter().map(encode).collect()
    }
}
