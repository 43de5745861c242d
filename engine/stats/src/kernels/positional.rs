//! The positional population count: for each bit of a row, how many of the chosen rows have it.

use fearless_simd::prelude::*;

use super::{STRIP_COLUMNS, prefetch, transpose};

/// The carry-save adders take this many vectors at a time.
const GROUP: usize = 16;
/// The most whole groups that eight binary digits can count.
const SEGMENT: usize = 15 * GROUP;
/// Rows are fetched this far ahead. The adders alone would wait for a few at a time.
const AHEAD: usize = 64;

/// Entry `b · n + i` counts bit `b` of byte `i`, in rows of `n` bytes.
#[repr(align(64))]
pub(crate) struct Sums(pub(super) [u16; STRIP_COLUMNS]);

impl Default for Sums {
    fn default() -> Self {
        Self([0; STRIP_COLUMNS])
    }
}

/// Replaces the sums by those of fewer than 2¹⁶ rows. A wide row takes several vectors, and narrow rows share one.
#[inline(always)]
pub(super) fn sum_rows<S: Simd, const WORDS: usize>(
    simd: S,
    all: &[[u64; WORDS]],
    rows: &[u16],
    Sums(sums): &mut Sums,
) {
    let (lanes, row_bytes) = (S::u64s::LEN, 8 * WORDS);
    let (rows_in_vector, stride) = (lanes.div_ceil(WORDS), row_bytes.max(8 * lanes));
    sums[..8 * stride].fill(0);
    let fetch = |rows: &[u16]| {
        rows.iter().for_each(
            #[inline(always)]
            |&row| prefetch(simd, all, row.into()),
        )
    };
    let (first, later) = rows.split_at(rows.len().min(AHEAD));
    let mut later = later.chunks_exact(GROUP * rows_in_vector);
    fetch(first);
    for segment in rows.chunks(SEGMENT * rows_in_vector) {
        for first_word in (0..WORDS).step_by(lanes) {
            let mut adder = Adder::<S>([S::u64s::splat(simd, 0); 8]);
            let groups = segment.chunks_exact(GROUP * rows_in_vector);
            let rest = groups.remainder();
            for group in groups {
                if first_word == 0 {
                    match later.next() {
                        Some(rows) => fetch(&rows[..GROUP * rows_in_vector]),
                        None => fetch(later.remainder()),
                    }
                }
                adder.add(
                    #[inline(always)]
                    |index| vector(simd, first_word, index, |at| &all[usize::from(group[at])]),
                );
            }
            if !rest.is_empty() {
                let row_or_none = |at| rest.get(at).map_or(&[0; WORDS], |&row: &u16| &all[usize::from(row)]);
                adder.add(
                    #[inline(always)]
                    |index| vector(simd, first_word, index, row_or_none),
                );
            }
            adder.drain(simd, &mut sums[8 * first_word..], stride);
        }
    }
    if rows_in_vector > 1 {
        for bit in 0..8 {
            let mut folded = [[0; 8]; WORDS];
            for row in sums[bit * stride..][..stride].chunks_exact(row_bytes) {
                folded.as_flattened_mut().iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
            }
            sums[bit * row_bytes..][..row_bytes].copy_from_slice(folded.as_flattened());
        }
    }
}

/// The vector at `index` in a group of rows.
#[inline(always)]
fn vector<'a, S: Simd, const WORDS: usize>(
    simd: S,
    first_word: usize,
    index: usize,
    row: impl Fn(usize) -> &'a [u64; WORDS],
) -> S::u64s {
    let lanes = S::u64s::LEN;
    if WORDS >= lanes {
        return S::u64s::from_slice(simd, &row(index)[first_word..][..lanes]);
    }
    let mut words = [0; 8];
    for (place, words) in words[..lanes].chunks_exact_mut(WORDS).enumerate() {
        words.copy_from_slice(row(index * lanes / WORDS + place));
    }
    S::u64s::from_slice(simd, &words[..lanes])
}

/// A counter for each bit of a vector, as one vector for each binary digit. They all fit in registers.
struct Adder<S: Simd>([S::u64s; 8]);

impl<S: Simd> Adder<S> {
    /// Adds two vectors to one digit, and returns the carries.
    #[inline(always)]
    fn carry(&mut self, digit: usize, a: S::u64s, b: S::u64s) -> S::u64s {
        let (held, odd) = (self.0[digit], a ^ b);
        self.0[digit] = held ^ odd;
        (a & b) | (held & odd)
    }

    #[inline(always)]
    fn add_four(&mut self, vector: &impl Fn(usize) -> S::u64s, first: usize) -> S::u64s {
        let a = self.carry(0, vector(first), vector(first + 1));
        let b = self.carry(0, vector(first + 2), vector(first + 3));
        self.carry(1, a, b)
    }

    #[inline(always)]
    fn add_eight(&mut self, vector: &impl Fn(usize) -> S::u64s, first: usize) -> S::u64s {
        let (a, b) = (self.add_four(vector, first), self.add_four(vector, first + 4));
        self.carry(2, a, b)
    }

    #[inline(always)]
    fn add(&mut self, vector: impl Fn(usize) -> S::u64s) {
        let (a, b) = (self.add_eight(&vector, 0), self.add_eight(&vector, 8));
        let mut carries = self.carry(3, a, b);
        for digit in &mut self.0[4..] {
            (*digit, carries) = (*digit ^ carries, *digit & carries);
        }
    }

    /// Adds the counters to the sums, in which each bit's are `stride` after those of the bit before.
    #[inline(always)]
    fn drain(mut self, simd: S, sums: &mut [u16], stride: usize) {
        // Vector `b` then has, in each byte, the count of that byte's bit `b`.
        transpose(&mut self.0);
        for (bit, counts) in self.0.into_iter().enumerate() {
            let (low, high) = counts.to_bytes().widen();
            for (sums, counts) in sums[bit * stride..].chunks_exact_mut(S::u16s::LEN).zip([low, high]) {
                (S::u16s::from_slice(simd, sums) + counts).store_slice(sums);
            }
        }
    }
}
