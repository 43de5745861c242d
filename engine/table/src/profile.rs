//! What an import remembers about each column, in bounded memory.

use rayon::prelude::*;

use crate::chunk::Dictionary;
use crate::{Chunk, TableError, Value};

/// The distinct values that all columns together may keep.
const ENTRY_BUDGET: usize = 1 << 21;
const BYTES_PER_ENTRY: usize = 32;

/// A table's columns, its number of rows, and the value counts of each column that has few enough values.
#[derive(Debug, Clone)]
pub struct Profile {
    columns: Vec<String>,
    rows: u64,
    counts: Vec<Option<ValueCounts>>,
    notices: Vec<String>,
}

impl Profile {
    pub(crate) fn new(columns: Vec<String>, notices: Vec<String>) -> Self {
        Self { counts: vec![Some(ValueCounts::default()); columns.len()], columns, rows: 0, notices }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Each distinct value with its count, in order of first appearance, or `None` if there were too many.
    pub fn value_counts(&self, column: usize) -> Option<impl ExactSizeIterator<Item = (Value<'_>, u64)>> {
        Some(self.counts.get(column)?.as_ref()?.iter())
    }

    /// What reading the files had to report.
    pub(crate) fn notices(&self) -> &[String] {
        &self.notices
    }

    pub(crate) fn add(&mut self, chunks: &[Chunk]) -> Result<(), TableError> {
        let limit = (ENTRY_BUDGET / self.columns.len()).clamp(32, 4096);
        self.rows += chunks.iter().map(|chunk| chunk.rows() as u64).sum::<u64>();
        self.counts.par_iter_mut().enumerate().with_min_len(64).try_for_each(|(index, slot)| {
            for chunk in chunks {
                let Some(counts) = slot else { break };
                let column = chunk.column(index)?;
                let fits = column.entry_count() <= limit
                    && column.entries().all(|(value, count)| {
                        counts.add(value, count.into());
                        counts.counts.len() <= limit && counts.keys.bytes().len() <= limit * BYTES_PER_ENTRY
                    });
                if !fits {
                    *slot = None;
                }
            }
            Ok(())
        })
    }
}

#[derive(Debug, Clone, Default)]
struct ValueCounts {
    /// Text as it is. Null and numbers start with a byte that UTF-8 never has.
    keys: Dictionary,
    counts: Vec<u64>,
}

impl ValueCounts {
    const NOT_TEXT: u8 = 0xff;

    fn add(&mut self, value: Value, count: u64) {
        let index = match value {
            Value::Text(text) => self.keys.intern(text.as_bytes()),
            Value::Null => self.keys.intern(&[Self::NOT_TEXT]),
            Value::Number(number) => {
                let mut key = [Self::NOT_TEXT; 9];
                key[1..].copy_from_slice(&number.to_le_bytes());
                self.keys.intern(&key)
            }
        };
        self.counts.resize(self.keys.len(), 0);
        self.counts[index] += count;
    }

    fn iter(&self) -> impl ExactSizeIterator<Item = (Value<'_>, u64)> {
        self.counts.iter().enumerate().map(|(index, &count)| {
            let key = self.keys.get(index);
            let number = || key[1..].try_into().map_or(Value::Null, |bytes| Value::Number(f64::from_le_bytes(bytes)));
            (str::from_utf8(key).map_or_else(|_| number(), Value::Text), count)
        })
    }
}
