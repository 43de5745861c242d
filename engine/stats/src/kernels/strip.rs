//! Up to 512 states as one bit each, by row, and the positional population count over chosen rows.

use fearless_simd::{dispatch, prelude::*, u8x64, u64x8};
use rayon::prelude::*;

use super::{Literal, STRIPE_ROWS, STRIPE_WORDS, level};
use crate::Count;

pub(crate) const STRIP_COLUMNS: usize = 512;
/// The carry-save adders take sixteen vectors at a time.
const GROUP_WORDS: usize = 16 * STRIPE_WORDS;
const GATHER_WORDS: usize = 4 * GROUP_WORDS;
/// A byte counter gains at most one for each group, so this many words can't overflow it.
const SEGMENT_WORDS: usize = 252 * GROUP_WORDS;

/// Column `c` of a row of `n` bytes is bit `c / n` of byte `c % n`: the order in which the counters come out.
pub(crate) struct Strip {
    row_words: usize,
    storage: Vec<u64>,
    /// Where the rows begin, on a cache line.
    start: usize,
}

pub(crate) struct StripScratch {
    gathered: [u64; GATHER_WORDS],
}

impl Default for StripScratch {
    fn default() -> Self {
        Self { gathered: [0; GATHER_WORDS] }
    }
}

impl Strip {
    /// A power of two, so that whole rows fill a vector.
    pub fn row_words(columns: usize) -> usize {
        columns.div_ceil(64).next_power_of_two()
    }

    /// Each column's rows are those that meet all its literals, whose planes are `plane_words` long.
    pub fn build(columns: &[Vec<Literal>], plane_words: usize) -> Self {
        let row_words = Self::row_words(columns.len());
        let mut storage = vec![0u64; 64 * plane_words * row_words + STRIPE_WORDS - 1];
        let start = storage.as_ptr().align_offset(64).min(STRIPE_WORDS - 1);
        let stripes = storage[start..].par_chunks_exact_mut(STRIPE_ROWS * row_words).with_min_len(16);
        stripes.enumerate().for_each_init(level, |level, (stripe, rows)| {
            dispatch!(*level, simd => fill_stripe(simd, columns, stripe, rows));
        });
        Self { row_words, storage, start }
    }

    /// Adds to each column's count the number of these rows that have its bit.
    pub fn count(&self, rows: &[u16], counts: &mut [u32], scratch: &mut StripScratch) {
        let words = &self.storage[self.start..];
        dispatch!(level(), simd => match self.row_words {
            1 => count_rows::<_, 1>(simd, words, rows, counts, scratch),
            2 => count_rows::<_, 2>(simd, words, rows, counts, scratch),
            4 => count_rows::<_, 4>(simd, words, rows, counts, scratch),
            _ => count_rows::<_, 8>(simd, words, rows, counts, scratch),
        });
    }

    /// Adds to each column's count the weights of these rows that have its bit.
    pub fn weigh<C: Count>(&self, rows: &[u16], weights: &[u32], counts: &mut [C]) {
        let (words, row_words) = (&self.storage[self.start..], self.row_words);
        dispatch!(level(), simd => for word in 0..row_words {
            let weighted = rows.iter().map(|&row| usize::from(row)).map(|row| (words[row * row_words + word], weights[row]));
            for (counts, sums) in counts.chunks_mut(8 * row_words).zip(weigh_bits(simd, weighted)) {
                let counts = counts.iter_mut().skip(8 * word);
                counts.zip(sums.as_slice()).for_each(|(count, &sum)| *count += C::from_wide(sum));
            }
        });
    }
}

/// Lane `l` of entry `b` is the weight of the words that have bit `b` of byte `l`.
#[inline(always)]
fn weigh_bits<S: Simd>(simd: S, words: impl Iterator<Item = (u64, u32)>) -> [u64x8<S>; 8] {
    let low_bits = u64x8::from_fn(simd, |byte| 1 << (8 * byte));
    let mut sums = [u64x8::splat(simd, 0); 8];
    for (word, weight) in words {
        let (word, weight) = (u64x8::splat(simd, word), u64x8::splat(simd, weight.into()));
        for (bit, sum) in sums.iter_mut().enumerate() {
            *sum = (word & (low_bits << bit as u32)).simd_eq(0).select(*sum, *sum + weight);
        }
    }
    sums
}

#[inline(always)]
fn fill_stripe<S: Simd>(simd: S, columns: &[Vec<Literal>], stripe: usize, rows: &mut [u64]) {
    let row_words = rows.len() / STRIPE_ROWS;
    for word in 0..row_words {
        let mut matrix = [u64x8::splat(simd, 0); 64];
        for (bit, bits) in matrix.iter_mut().enumerate() {
            if let Some(literals) = columns.get(bit % 8 * 8 * row_words + 8 * word + bit / 8) {
                *bits = u64x8::splat(simd, u64::MAX);
                for literal in literals {
                    *bits &= literal.stripe(simd, stripe);
                }
            }
        }
        transpose(&mut matrix);
        for (lane, rows) in rows.chunks_exact_mut(64 * row_words).enumerate() {
            for (row, bits) in rows.chunks_exact_mut(row_words).zip(&matrix) {
                row[word] = bits[lane];
            }
        }
    }
}

/// Transposes the 64 by 64 bits in each lane, by swapping ever smaller off-diagonal squares.
#[inline(always)]
fn transpose<S: Simd>(matrix: &mut [u64x8<S>; 64]) {
    for side in [32u32, 16, 8, 4, 2, 1] {
        let low_halves = u64::MAX / ((1 << side) + 1);
        for square in matrix.chunks_exact_mut(2 * side as usize) {
            let (upper, lower) = square.split_at_mut(side as usize);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = ((*upper >> side) ^ *lower) & low_halves;
                *upper ^= difference << side;
                *lower ^= difference;
            }
        }
    }
}

#[inline(always)]
fn count_rows<S: Simd, const WORDS: usize>(
    simd: S,
    words: &[u64],
    rows: &[u16],
    counts: &mut [u32],
    StripScratch { gathered }: &mut StripScratch,
) {
    let (all_rows, _) = words.as_chunks::<WORDS>();
    for segment in rows.chunks(SEGMENT_WORDS / WORDS) {
        let mut adder = Adder::new(simd);
        for batch in segment.chunks(GATHER_WORDS / WORDS) {
            for (slot, &row) in gathered.as_chunks_mut::<WORDS>().0.iter_mut().zip(batch) {
                *slot = all_rows[usize::from(row)];
            }
            let filled = batch.len() * WORDS;
            let padded = filled.next_multiple_of(GROUP_WORDS);
            gathered[filled..padded].fill(0);
            for group in gathered[..padded].as_chunks::<GROUP_WORDS>().0 {
                adder.add(simd, group);
            }
        }
        adder.drain::<WORDS>(simd, counts);
    }
}

/// A counter for each of a vector's 512 bits: its low four binary digits as planes, and its sixteens as bytes.
struct Adder<S: Simd> {
    digits: [u64x8<S>; 4],
    /// Entry `b` counts bit `b` of each byte.
    sixteens: [u64x8<S>; 8],
}

const LOW_BIT_OF_EACH_BYTE: u64 = 0x0101_0101_0101_0101;

impl<S: Simd> Adder<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { digits: [u64x8::splat(simd, 0); 4], sixteens: [u64x8::splat(simd, 0); 8] }
    }

    /// Adds two vectors to one digit, and returns the carries.
    #[inline(always)]
    fn carry(&mut self, digit: usize, a: u64x8<S>, b: u64x8<S>) -> u64x8<S> {
        let (held, odd) = (self.digits[digit], a ^ b);
        self.digits[digit] = held ^ odd;
        (a & b) | (held & odd)
    }

    #[inline(always)]
    fn add_four(&mut self, simd: S, words: &[u64]) -> u64x8<S> {
        let a = self.carry(0, u64x8::from_slice(simd, &words[..8]), u64x8::from_slice(simd, &words[8..16]));
        let b = self.carry(0, u64x8::from_slice(simd, &words[16..24]), u64x8::from_slice(simd, &words[24..32]));
        self.carry(1, a, b)
    }

    #[inline(always)]
    fn add_eight(&mut self, simd: S, words: &[u64]) -> u64x8<S> {
        let (a, b) = (self.add_four(simd, words), self.add_four(simd, &words[32..]));
        self.carry(2, a, b)
    }

    #[inline(always)]
    fn add(&mut self, simd: S, group: &[u64; GROUP_WORDS]) {
        let (a, b) = (self.add_eight(simd, group), self.add_eight(simd, &group[64..]));
        let carries = self.carry(3, a, b);
        for (bit, sixteens) in self.sixteens.iter_mut().enumerate() {
            *sixteens += (carries >> bit as u32) & LOW_BIT_OF_EACH_BYTE;
        }
    }

    /// Adds the counters to `counts`, folding together the rows that lay side by side in a vector.
    #[inline(always)]
    fn drain<const WORDS: usize>(self, simd: S, counts: &mut [u32]) {
        for (bit, counts) in counts.chunks_mut(8 * WORDS).enumerate() {
            let mut units = u64x8::splat(simd, 0);
            for (digit, &plane) in self.digits.iter().enumerate() {
                units |= ((plane >> bit as u32) & LOW_BIT_OF_EACH_BYTE) << digit as u32;
            }
            let (units_low, units_high) = units.bitcast::<u8x64<S>>().widen();
            let (sixteens_low, sixteens_high) = self.sixteens[bit].bitcast::<u8x64<S>>().widen();
            let mut by_byte = [0u16; 64];
            (units_low + (sixteens_low << 4)).store_slice(&mut by_byte[..32]);
            (units_high + (sixteens_high << 4)).store_slice(&mut by_byte[32..]);
            let (first_row, other_rows) = by_byte.split_at_mut(8 * WORDS);
            for row in other_rows.chunks_exact(8 * WORDS) {
                first_row.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
            }
            counts.iter_mut().zip(first_row).for_each(|(count, sum)| *count += u32::from(*sum));
        }
    }
}
