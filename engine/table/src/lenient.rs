//! Encodes rows for a model that was learned elsewhere: a column may be absent, and a value may be no state.

use arcwright_schema::{Schema, VariableId, folded};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::encode::{ColumnNames, StateLookup, row_states};
use crate::notation::{Clues, settle};
use crate::value::Markers;
use crate::{Chunk, Notation, NotationHints, Plan, Reading, TableError};

#[derive(Debug, Clone)]
pub struct LenientEncoder {
    markers: Markers,
    variables: Vec<(VariableId, usize, StateLookup)>,
}

/// One variable's cells in a chunk.
#[derive(Debug, Clone)]
pub struct EncodedColumn {
    pub variable: VariableId,
    /// Each row's state code. A missing cell, or a value that is no state, is `StateCode::MISSING`.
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
    /// Takes those of the `wanted` variables that the table has a column for. A column whose name is a variable's but
    /// for letter case is that variable's, unless another could be.
    pub fn new(schema: &Schema, wanted: impl Iterator<Item = VariableId>, columns: &[String]) -> Self {
        let names = ColumnNames::new(columns);
        let mut strangers = HashMap::default();
        for (column, name) in columns.iter().enumerate().filter(|(_, name)| schema.id(name).is_none()) {
            strangers.entry(folded(name)).and_modify(|only| *only = None).or_insert(Some(column));
        }
        let matched = |id| {
            let name = &schema[id].name;
            let column = names.position(name).or_else(|| strangers.remove(&folded(name))?)?;
            Some((id, column, StateLookup::new(&schema[id])))
        };
        Self { markers: Markers::new(schema.missing_markers()), variables: wanted.filter_map(matched).collect() }
    }

    /// Each variable that is encoded, with its column.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = (VariableId, usize)> {
        self.variables.iter().map(|&(variable, column, _)| (variable, column))
    }

    /// A column for each of [`Self::variables`].
    pub fn encode(&self, chunk: &Chunk, reading: &Reading) -> Result<Vec<EncodedColumn>, TableError> {
        let encode = |(variable, column, lookup): &(VariableId, usize, StateLookup)| {
            let (notation, column) = (reading.notation(*column), chunk.column(*column)?);
            let found = lookup.entry_states(column, &self.markers, notation);
            let mut states = Vec::new();
            row_states(column, &found, &mut states);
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

/// Finds how a streamed table writes the numbers and times that a model expects.
///
/// Chunks of plain numbers and ISO dates pass at once. At the first other chunk, the whole table is read to decide.
pub struct NotationWatch<'a> {
    encoder: &'a LenientEncoder,
    plan: &'a Plan,
    hints: NotationHints,
    clues: Vec<(usize, Clues)>,
    settled: Option<Reading>,
}

impl<'a> NotationWatch<'a> {
    pub fn new(encoder: &'a LenientEncoder, plan: &'a Plan, hints: NotationHints) -> Self {
        let scaled = |(_, column, lookup): &(_, usize, StateLookup)| Some((*column, Clues::new(Some(lookup.scale()?))));
        Self { encoder, plan, hints, clues: encoder.variables.iter().filter_map(scaled).collect(), settled: None }
    }

    /// How to read the table's next chunk.
    pub fn reading(&mut self, chunk: &Chunk) -> Result<Reading, TableError> {
        if let Some(reading) = &self.settled {
            return Ok(reading.clone());
        }
        self.gather(chunk)?;
        match self.settle() {
            Ok(reading) if reading.notations.values().all(|notation| notation.is_standard()) => Ok(reading),
            _ => {
                let plan = self.plan;
                plan.stream(|chunk| self.gather(&chunk))?;
                Ok(self.settled.insert(self.settle()?).clone())
            }
        }
    }

    /// What there is to say about the notations, once the table is read.
    pub fn notices(&self) -> Vec<String> {
        self.settled.iter().flat_map(|reading| reading.notices(self.plan.columns())).collect()
    }

    fn gather(&mut self, chunk: &Chunk) -> Result<(), TableError> {
        let markers = &self.encoder.markers;
        self.clues.par_iter_mut().with_min_len(16).try_for_each(|(column, clues)| {
            for (value, number, _) in chunk.column(*column)?.numbered() {
                clues.add(markers.read(value, number, Notation::Plain));
            }
            Ok(())
        })
    }

    fn settle(&self) -> Result<Reading, TableError> {
        settle(&self.clues, self.plan.columns(), self.plan.origin(), self.hints)
    }
}
