//! What an import remembers about each column, in bounded memory.

use rayon::prelude::*;

use crate::chunk::{Cursor, Dictionary};
use crate::notation::Origin;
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
    /// What reading the files had to report.
    pub(crate) notices: Vec<String>,
    pub(crate) origin: Origin,
}

impl Profile {
    pub(crate) fn new(columns: Vec<String>, origin: Origin) -> Self {
        Self {
            counts: vec![Some(ValueCounts::default()); columns.len()],
            columns,
            rows: 0,
            notices: Vec::new(),
            origin,
        }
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

    /// Little-endian: the rows, then lists of the notices, the columns, and each column's values and counts; then
    /// the origin.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.rows.to_le_bytes().to_vec();
        for texts in [&self.notices, &self.columns] {
            write_list(&mut bytes, texts.iter().map(String::as_bytes));
        }
        for counts in &self.counts {
            bytes.push(counts.is_some().into());
            if let Some(ValueCounts { keys, counts }) = counts {
                write_list(&mut bytes, (0..keys.len()).map(|index| keys.get(index)));
                bytes.extend(counts.iter().flat_map(|count| count.to_le_bytes()));
            }
        }
        bytes.push(self.origin as u8);
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, TableError> {
        let mut rest = Cursor(bytes);
        let rows = u64::from_le_bytes(rest.words(1)?[0]);
        let text =
            |bytes: &[u8]| String::from_utf8(bytes.to_vec()).map_err(|_| TableError::Damaged("a name is no text"));
        let mut texts = || read_list(&mut rest)?.into_iter().map(text).collect::<Result<Vec<_>, _>>();
        let (notices, columns) = (texts()?, texts()?);
        let mut counts = vec![None; columns.len()];
        for slot in &mut counts {
            if rest.take(1)? != [0] {
                let mut keys = Dictionary::default();
                read_list(&mut rest)?.into_iter().for_each(|key| _ = keys.push(key));
                let counts = rest.words(keys.len())?.iter().map(|&count| u64::from_le_bytes(count)).collect();
                *slot = Some(ValueCounts { keys, counts });
            }
        }
        let origin = [Origin::Text, Origin::Semicolons, Origin::Typed].get(usize::from(rest.take(1)?[0])).copied();
        let origin = origin.ok_or(TableError::Damaged("a profile's origin is unknown"))?;
        Ok(Self { columns, rows, counts, notices, origin })
    }

    /// With `weights`, a list for each chunk, a row counts for its weight, and a value of no weight is not seen.
    pub(crate) fn add(&mut self, chunks: &[&Chunk], weights: Option<&[Vec<u32>]>) -> Result<(), TableError> {
        let limit = (ENTRY_BUDGET / self.columns.len()).clamp(32, 4096);
        self.rows += chunks.iter().map(|chunk| chunk.rows() as u64).sum::<u64>();
        self.counts.par_iter_mut().enumerate().with_min_len(64).try_for_each(|(index, slot)| {
            for (position, chunk) in chunks.iter().enumerate() {
                let Some(counts) = slot else { break };
                let column = chunk.column(index)?;
                let sums = weights.map(|weights| column.weigh(&weights[position]));
                let fits = column.entries().enumerate().all(|(entry, (value, count))| {
                    match sums.as_ref().map_or(count.into(), |sums| sums[entry]) {
                        0 => {}
                        count => counts.add(value, count),
                    }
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

/// The number of items, and then each one's length and bytes.
fn write_list<'a>(bytes: &mut Vec<u8>, items: impl ExactSizeIterator<Item = &'a [u8]>) {
    bytes.extend((items.len() as u32).to_le_bytes());
    for item in items {
        bytes.extend((item.len() as u32).to_le_bytes());
        bytes.extend_from_slice(item);
    }
}

fn read_list<'a>(rest: &mut Cursor<'a>) -> Result<Vec<&'a [u8]>, TableError> {
    (0..rest.number()?).map(|_| rest.number().and_then(|length| rest.take(length))).collect()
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
