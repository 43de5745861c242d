//! From one field's raw tokens to dictionary codes.
//!
//! A direct-mapped cache answers for tokens that it has seen, with one multiplication and one comparison and so
//! no branch to mispredict. Only a miss is unquoted, trimmed, validated and looked up in the dictionary.

use super::window::Window;
use super::{Fault, cell};
use crate::Value;
use crate::chunk::ColumnBuilder;

/// The longest token that is cached.
const KEY_BYTES: usize = 32;
const MIN_SLOTS: usize = 16;
const MAX_SLOTS: usize = 4096;
/// Up to this many entries, it is worth seeking a hash under which none collide.
const FEW_ENTRIES: usize = 128;
const MAX_REHASHES: u32 = 24;
/// A column with this many entries and hardly a repeat, such as one of measurements, gains nothing from lookups.
const UNREPEATED_ENTRIES: usize = 1024;
/// A tag that no token has, since none is so long.
const EMPTY: u64 = u64::MAX;

/// For each word of a key and each length, the token's bytes in it. Any `u8` is an index, which saves a check.
static MASKS: [[u64; 256]; KEY_BYTES / 8] = {
    let mut masks = [[0; 256]; KEY_BYTES / 8];
    let mut length = 1;
    while length <= KEY_BYTES {
        let mut byte = 0;
        while byte < length {
            masks[byte / 8][length] |= 0xff << (8 * (byte % 8));
            byte += 1;
        }
        length += 1;
    }
    masks
};

#[derive(Debug, Default)]
pub struct FieldReader {
    pub column: ColumnBuilder,
    /// Each slot is `key_words` words of a token, then the tag `code << 32 | length`.
    slots: Vec<u64>,
    key_words: usize,
    multiplier: u64,
    /// A power of two.
    slot_count: usize,
    max_slots: usize,
    rehashes: u32,
}

#[inline(always)]
fn slot_of(key: &[u64], multiplier: u64, slot_count: usize) -> usize {
    let folded = key.iter().rev().fold(0u64, |folded, word| folded.rotate_left(19) ^ word);
    (folded.wrapping_mul(multiplier) >> (64 - MAX_SLOTS.ilog2())) as usize & (slot_count - 1)
}

impl FieldReader {
    /// Starts a chunk, as one of `fields` readers that share a budget for their caches.
    pub fn reset(&mut self, fields: usize) {
        self.column.clear();
        self.key_words = 1;
        self.multiplier = 0x9e37_79b9_7f4a_7c15;
        self.max_slots = ((1 << 19) / fields).next_power_of_two().clamp(MIN_SLOTS, MAX_SLOTS);
        self.rehashes = 0;
        self.empty_cache(MIN_SLOTS);
    }

    /// Adds `field` of each row, given by its first token. A fault comes with its position in `rows`.
    pub fn read(&mut self, window: &Window, rows: &[u32], field: usize) -> Result<(), (usize, Fault)> {
        let first = self.column.codes.len();
        self.column.codes.resize(first + rows.len(), 0);
        let mut scratch = String::new();
        let mut row = 0;
        let entries = self.column.entry_count();
        if entries >= UNREPEATED_ENTRIES && first - entries <= entries / 64 {
            for (row, &first_token) in rows.iter().enumerate() {
                let token = first_token as usize + field;
                let text = cell::clean(window.bytes(token..token + 1), field, &mut scratch);
                self.column.codes[first + row] = self.column.append(text.map_err(|fault| (row, fault))?);
            }
            return Ok(());
        }
        loop {
            let (starts, codes) = (&window.starts[field..], &mut self.column.codes[first + row..]);
            row += match self.key_words {
                1 => read_cached::<2>(&self.slots, self.multiplier, &window.text, starts, &rows[row..], codes),
                2 => read_cached::<3>(&self.slots, self.multiplier, &window.text, starts, &rows[row..], codes),
                _ => read_cached::<5>(&self.slots, self.multiplier, &window.text, starts, &rows[row..], codes),
            };
            let Some(&first_token) = rows.get(row) else { return Ok(()) };
            let token = first_token as usize + field;
            let bytes = window.bytes(token..token + 1);
            let text = cell::clean(bytes, field, &mut scratch).map_err(|fault| (row, fault))?;
            let code = self.column.code(Value::Text(text));
            self.column.codes[first + row] = code;
            if bytes.len() <= KEY_BYTES {
                self.remember(&window.text[window.offset(token)..], bytes.len(), code);
            }
            row += 1;
        }
    }

    /// Caches the token of `length` bytes at the start of `text`.
    fn remember(&mut self, text: &[u8], length: usize, code: u16) {
        if length > 8 * self.key_words {
            self.key_words = length.div_ceil(8).next_power_of_two();
            self.empty_cache(self.slot_count);
        }
        let words = self.key_words;
        let key = &key::<{ KEY_BYTES / 8 }>(text, length)[..words];
        if self.slots[slot_of(key, self.multiplier, self.slot_count) * (words + 1) + words] != EMPTY {
            self.avoid_collisions();
        }
        let slot = &mut self.slots[slot_of(key, self.multiplier, self.slot_count) * (words + 1)..][..=words];
        slot.iter_mut().zip(key).for_each(|(stored, &word)| *stored = word);
        slot[words] = u64::from(code) << 32 | length as u64;
    }

    /// Starts again with another hash, if that may help. `n` keys seldom collide in `n²` slots.
    fn avoid_collisions(&mut self) {
        let entries = self.column.entry_count();
        let slots = (entries * entries).next_power_of_two().clamp(MIN_SLOTS, self.max_slots);
        let may_be_perfect = entries <= FEW_ENTRIES && entries * entries <= 4 * slots && self.rehashes < MAX_REHASHES;
        if may_be_perfect || slots > self.slot_count {
            self.rehashes += 1;
            self.multiplier = self.multiplier.wrapping_mul(0xd134_2543_de82_ef95);
            self.empty_cache(slots);
        }
    }

    fn empty_cache(&mut self, slots: usize) {
        self.slot_count = slots;
        self.slots.clear();
        self.slots.resize(slots * (self.key_words + 1), EMPTY);
    }
}

/// The first `length` bytes of `text`, padded with zeros. A token too long to cache gets a key of no meaning.
#[inline(always)]
fn key<const WORDS: usize>(text: &[u8], length: usize) -> [u64; WORDS] {
    let words = text[..KEY_BYTES].as_chunks::<8>().0;
    let masked = |(word, masks): (&[u8; 8], &[u64; 256])| u64::from_le_bytes(*word) & masks[usize::from(length as u8)];
    std::array::from_fn(|index| words.get(index).zip(MASKS.get(index)).map_or(0, masked))
}

/// Codes the rows up to the first miss, and tells how many that is.
///
/// Most of the time of reading is spent here. The assertion and the slices' lengths spare the loop most bounds checks.
#[inline(never)]
fn read_cached<const SLOT_WORDS: usize>(
    slots: &[u64],
    multiplier: u64,
    text: &[u8],
    starts: &[u32],
    rows: &[u32],
    codes: &mut [u16],
) -> usize {
    let slots = slots.as_chunks::<SLOT_WORDS>().0;
    assert!(!slots.is_empty() && !starts.is_empty() && text.len() >= KEY_BYTES);
    let (starts, next_starts) = (&starts[..starts.len() - 1], &starts[1..]);
    for (row, (&token, code)) in rows.iter().zip(codes).enumerate() {
        let start = starts[token as usize];
        let length = next_starts[token as usize].wrapping_sub(start).wrapping_sub(1);
        assert!(start as usize <= text.len() - KEY_BYTES);
        let key = &key::<SLOT_WORDS>(&text[start as usize..], length as usize)[..SLOT_WORDS - 1];
        let slot = &slots[slot_of(key, multiplier, slots.len())];
        let tag = slot[SLOT_WORDS - 1];
        if tag as u32 != length || key.iter().zip(slot).any(|(word, stored)| word != stored) {
            return row;
        }
        *code = (tag >> 32) as u16;
    }
    rows.len()
}
