//! Up to 512 states as one bit each, by row.

use fearless_simd::{dispatch, prelude::*, u64x8};
use rayon::prelude::*;

use super::positional::{Sums, sum_rows};
use super::{Literal, STRIPE_ROWS, STRIPE_WORDS, level, transpose};
use crate::Count;

pub(crate) const STRIP_COLUMNS: usize = 512;

/// Column `c` of a row of `n` bytes is bit `c / n` of byte `c % n`: the order in which the counters come out.
pub(crate) struct Strip {
    row_words: usize,
    storage: Vec<u64>,
    /// Where the rows begin, on a cache line.
    start: usize,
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
    pub fn count<C: Count>(&self, rows: &[u16], counts: &mut [C], sums: &mut Sums) {
        for rows in rows.chunks(u16::MAX.into()) {
            self.sum(rows, sums);
            dispatch!(level(), _ => counts.iter_mut().zip(&sums.0).for_each(|(count, &sum)| *count += C::from(sum)));
        }
    }

    fn sum(&self, rows: &[u16], sums: &mut Sums) {
        let words = &self.storage[self.start..];
        match self.row_words {
            1 => dispatch!(level(), simd => sum_rows::<_, 1>(simd, words.as_chunks().0, rows, sums)),
            2 => dispatch!(level(), simd => sum_rows::<_, 2>(simd, words.as_chunks().0, rows, sums)),
            4 => dispatch!(level(), simd => sum_rows::<_, 4>(simd, words.as_chunks().0, rows, sums)),
            _ => dispatch!(level(), simd => sum_rows::<_, 8>(simd, words.as_chunks().0, rows, sums)),
        }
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
