//! One column of a chunk.
//!
//! Little-endian `u32`s: its kind, its number of entries, the null entry (or all ones), each entry's count, where
//! each entry ends. Then the entries (UTF-8 or `f64`; null is empty), for numerals an `f64` for each entry (NaN if it
//! is no number), and the packed [`codes`].

use arcwright_schema::parse_number;

use super::{CUT_SHORT, Cursor, Dictionary, codes};
use crate::{TableError, Value};

const NO_NULL: u32 = u32::MAX;
/// Up to this many entries, parsing them again in each pass costs next to nothing.
const FEW_ENTRIES: usize = 256;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Text = 0,
    Numbers = 1,
    /// Text that is mostly numbers, with their values.
    Numerals = 2,
}

/// Gathers a column's cells. Every entry must be used by a row, and be of the column's kind or null.
#[derive(Debug, Default)]
pub(crate) struct ColumnBuilder {
    dictionary: Dictionary,
    null: Option<u16>,
    pub codes: Vec<u16>,
}

impl ColumnBuilder {
    pub fn entry_count(&self) -> usize {
        self.dictionary.len()
    }

    #[inline]
    pub fn code(&mut self, value: Value) -> u16 {
        match value {
            Value::Null => *self.null.get_or_insert_with(|| self.dictionary.push(&[]) as u16),
            Value::Text(text) => self.dictionary.intern(text.as_bytes()) as u16,
            Value::Number(number) => self.dictionary.intern(&number.to_le_bytes()) as u16,
        }
    }

    /// Gives the text an entry of its own without looking for an equal one.
    #[inline]
    pub fn append(&mut self, text: &str) -> u16 {
        self.dictionary.push(text.as_bytes()) as u16
    }

    pub fn write(&self, kind: Kind, out: &mut Vec<u8>) {
        let entries = self.entry_count();
        let has_many_texts = kind == Kind::Text && entries > FEW_ENTRIES;
        let texts = has_many_texts.then(|| str::from_utf8(self.dictionary.bytes()).ok()).flatten();
        let number = |index| parse_number(texts?.get(self.dictionary.range(index))?);
        let has_numerals = has_many_texts && (0..16).filter_map(number).count() > 8;
        let kind = if has_numerals { Kind::Numerals } else { kind };
        let header = [kind as u32, entries as u32, self.null.map_or(NO_NULL, u32::from)];
        for words in [&header, &codes::count(&self.codes, entries)[..], self.dictionary.ends()] {
            out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        }
        out.extend_from_slice(self.dictionary.bytes());
        if has_numerals {
            out.reserve(8 * entries);
            (0..entries).for_each(|index| out.extend_from_slice(&number(index).unwrap_or(f64::NAN).to_le_bytes()));
        }
        codes::pack(&self.codes, entries, out);
    }

    /// Writes a column that has the same text, or null, in every row.
    pub fn write_constant(text: Option<&str>, rows: usize, out: &mut Vec<u8>) {
        let mut builder = Self::default();
        builder.codes = vec![builder.code(text.map_or(Value::Null, Value::Text)); rows];
        builder.write(Kind::Text, out);
    }

    pub fn clear(&mut self) {
        self.dictionary.clear();
        self.null = None;
        self.codes.clear();
    }
}

/// A view of one column of a chunk: its values, and each row's position among them. Among thousands of different
/// values, one may have several entries.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    rows: usize,
    null: usize,
    counts: &'a [[u8; 4]],
    ends: &'a [[u8; 4]],
    entries: Entries<'a>,
    /// Empty unless the entries are numerals.
    numbers: &'a [[u8; 8]],
    packed: &'a [u8],
}

#[derive(Debug, Clone, Copy)]
enum Entries<'a> {
    Text(&'a str),
    Numbers(&'a [u8]),
}

impl<'a> Column<'a> {
    pub(super) fn parse(bytes: &'a [u8], rows: usize) -> Result<Self, TableError> {
        let mut rest = Cursor(bytes);
        let (kind, entry_count, null) = (rest.number()?, rest.number()?, rest.number()?);
        let (counts, ends) = (rest.words(entry_count)?, rest.words(entry_count)?);
        let entries = rest.take(u32::from_le_bytes(*ends.last().ok_or(CUT_SHORT)?) as usize)?;
        let entries = match kind {
            _ if kind == Kind::Numbers as usize => Entries::Numbers(entries),
            _ if kind == Kind::Text as usize || kind == Kind::Numerals as usize => {
                Entries::Text(str::from_utf8(entries).map_err(|_| TableError::Damaged("a chunk's text is not UTF-8"))?)
            }
            _ => return Err(TableError::Damaged("a chunk's column is of an unknown kind")),
        };
        let numbers = rest.words(if kind == Kind::Numerals as usize { entry_count } else { 0 })?;
        if entry_count > rows || rest.0.len() != codes::packed_bytes(rows, entry_count) {
            return Err(CUT_SHORT);
        }
        Ok(Self { rows, null, counts, ends, entries, numbers, packed: rest.0 })
    }

    /// The checks that take longer than parsing. `codes` is working space.
    pub(super) fn check(&self, codes: &mut Vec<u16>) -> Result<(), TableError> {
        if (0..self.entry_count()).any(|index| self.entry(index).is_none()) {
            return Err(CUT_SHORT);
        }
        codes.clear();
        self.codes(codes);
        let counts = codes::count(codes, self.entry_count());
        let is_stated = counts.iter().zip(self.counts).all(|(&count, &word)| count > 0 && count.to_le_bytes() == word);
        if !is_stated || counts.iter().sum::<u32>() as usize != self.rows {
            return Err(TableError::Damaged("a chunk's codes do not match their counts"));
        }
        Ok(())
    }

    pub fn entry_count(&self) -> usize {
        self.counts.len()
    }

    /// The dictionary in the order of its codes: each value, and how many rows hold it.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (Value<'a>, u32)> + use<'a> {
        let column = *self;
        self.counts.iter().enumerate().map(move |(index, &count)| {
            (column.entry(index).expect("a chunk is checked when it is made"), u32::from_le_bytes(count))
        })
    }

    /// [`Self::entries`], each with its [`Value::number`].
    #[inline]
    pub(crate) fn numbered(&self) -> impl ExactSizeIterator<Item = (Value<'a>, Option<f64>, u32)> + use<'a> {
        let numbers = self.numbers;
        self.entries().enumerate().map(move |(index, (value, count))| {
            let stored = |&bytes| Some(f64::from_le_bytes(bytes)).filter(|number| !number.is_nan());
            (value, numbers.get(index).map_or_else(|| value.number(), stored), count)
        })
    }

    /// For each entry, the sum of its rows' weights.
    pub(crate) fn weigh(&self, weights: &[u32]) -> Vec<u64> {
        let (mut codes, mut sums) = (Vec::new(), vec![0; self.entry_count()]);
        self.codes(&mut codes);
        codes.iter().zip(weights).for_each(|(&code, &weight)| sums[usize::from(code)] += u64::from(weight));
        sums
    }

    /// Appends each row's position in [`Self::entries`].
    pub fn codes(&self, out: &mut Vec<u16>) {
        self.translate(|code| code, out);
    }

    /// Appends `map(code)` for each row. `map` may also be asked about codes beyond the dictionary.
    pub(crate) fn translate(&self, map: impl Fn(u16) -> u16, out: &mut Vec<u16>) {
        codes::unpack(self.packed, self.rows, self.entry_count(), map, out);
    }

    #[inline]
    fn entry(&self, index: usize) -> Option<Value<'a>> {
        let end = |index: usize| u32::from_le_bytes(self.ends[index]) as usize;
        let range = index.checked_sub(1).map_or(0, end)..end(index);
        match self.entries {
            _ if index == self.null => Some(Value::Null),
            Entries::Text(text) => text.get(range).map(Value::Text),
            Entries::Numbers(bytes) => Some(Value::Number(f64::from_le_bytes(bytes.get(range)?.try_into().ok()?))),
        }
    }
}
