//! Counts the rows by how many of some bit columns they are in, 512 rows at a time.
//!
//! Carry-save adders give each row's count in binary, as one bit column for each digit. The rows with a given count
//! are then an AND of those digits or their complements.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u16x32, u64x8};

pub(super) const STRIPE_ROWS: usize = 512;
/// The counts of so many stripes stay in the first cache.
pub(super) const TILE_STRIPES: usize = 64;
/// The columns that are added at once, which are as many as `LOW_DIGITS` can count.
const ADDENDS: usize = 15;
const LOW_DIGITS: usize = 4;

/// One bit for each of 512 rows.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub(super) struct Stripe([u64; 8]);

const EMPTY: Stripe = Stripe([0; 8]);
static EMPTY_TILE: [Stripe; TILE_STRIPES] = [EMPTY; TILE_STRIPES];

/// Appends the rows whose code is `state`. The codes fill whole stripes.
pub(super) fn append_bit_column(level: Level, codes: &[u16], state: u16, out: &mut Vec<Stripe>) {
    dispatch!(level, simd => {
        for codes in codes.as_chunks::<STRIPE_ROWS>().0 {
            let mut stripe = EMPTY;
            for (word, codes) in stripe.0.iter_mut().zip(codes.as_chunks::<64>().0) {
                let low = u16x32::from_slice(simd, &codes[..32]).simd_eq(state).to_bitmask();
                *word = low | u16x32::from_slice(simd, &codes[32..]).simd_eq(state).to_bitmask() << 32;
            }
            out.push(stripe);
        }
    });
}

/// Adds to `tally[count]` the rows of the tile that are in `count` of the columns. With no columns it adds nothing.
#[inline(always)]
pub(super) fn tally_matches<S: Simd>(
    simd: S,
    columns: &[&[Stripe]],
    tile: Range<usize>,
    counters: &mut Vec<Stripe>,
    tally: &mut [u64],
) {
    let digits = columns.len().max(ADDENDS).ilog2() as usize + 1;
    counters.resize(counters.len().max(digits * TILE_STRIPES), EMPTY);
    let counters = &mut counters[..digits * tile.len()];
    for (pass, columns) in columns.chunks(ADDENDS).enumerate() {
        let mut addends = [&EMPTY_TILE[..tile.len()]; ADDENDS];
        addends.iter_mut().zip(columns).for_each(|(addend, column)| *addend = &column[tile.clone()]);
        for (stripe, counter) in (0..tile.len()).zip(counters.chunks_exact_mut(digits)) {
            let sum = add_columns(simd, &addends, stripe);
            if pass == 0 {
                sum.iter().zip(&mut counter[..LOW_DIGITS]).for_each(|(sum, digit)| sum.store_array(&mut digit.0));
                counter[LOW_DIGITS..].iter_mut().for_each(|digit| *digit = EMPTY);
            } else {
                add_to_counter(simd, sum, counter);
            }
        }
    }
    if !columns.is_empty() {
        for (high, tally) in tally.chunks_mut(1 << LOW_DIGITS).enumerate() {
            tally_low_digits(simd, counters, digits, high, tally);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, stripe: &Stripe) -> u64x8<S> {
    u64x8::load_array_ref(simd, &stripe.0)
}

/// The sum and the carry.
#[inline(always)]
fn add<S: Simd>(a: u64x8<S>, b: u64x8<S>, c: u64x8<S>) -> (u64x8<S>, u64x8<S>) {
    (a ^ b ^ c, (a & b) | (c & (a ^ b)))
}

/// The count of seven columns, lowest digit first.
#[inline(always)]
fn add_seven<S: Simd>(simd: S, columns: &[&[Stripe]], stripe: usize) -> [u64x8<S>; 3] {
    let mut bits = [u64x8::splat(simd, 0); 7];
    bits.iter_mut().zip(columns).for_each(|(bits, column)| *bits = load(simd, &column[stripe]));
    let (first, second) = (add(bits[0], bits[1], bits[2]), add(bits[3], bits[4], bits[5]));
    let (ones, carry) = add(first.0, second.0, bits[6]);
    let (twos, fours) = add(first.1, second.1, carry);
    [ones, twos, fours]
}

#[inline(always)]
fn add_columns<S: Simd>(simd: S, columns: &[&[Stripe]; ADDENDS], stripe: usize) -> [u64x8<S>; LOW_DIGITS] {
    let (a, b) = (add_seven(simd, &columns[..7], stripe), add_seven(simd, &columns[7..14], stripe));
    let (ones, carry) = add(a[0], b[0], load(simd, &columns[14][stripe]));
    let (twos, carry) = add(a[1], b[1], carry);
    let (fours, eights) = add(a[2], b[2], carry);
    [ones, twos, fours, eights]
}

#[inline(always)]
fn add_to_counter<S: Simd>(simd: S, addend: [u64x8<S>; LOW_DIGITS], counter: &mut [Stripe]) {
    let zero = u64x8::splat(simd, 0);
    let (mut carry, (low, high)) = (zero, counter.split_at_mut(LOW_DIGITS));
    for (digit, addend) in low.iter_mut().zip(addend) {
        let sum;
        (sum, carry) = add(load(simd, digit), addend, carry);
        sum.store_array(&mut digit.0);
    }
    for digit in high {
        let sum;
        (sum, carry) = add(load(simd, digit), zero, carry);
        sum.store_array(&mut digit.0);
    }
}

/// Tallies by their low digits the rows whose other digits are `high`.
///
/// It counts the rows that have each subset of the low digits set, which needs no complements, and then takes away
/// from each subset the rows that have more.
#[inline(always)]
fn tally_low_digits<S: Simd>(simd: S, counters: &[Stripe], digits: usize, high: usize, tally: &mut [u64]) {
    let (mut sums, mut has_rows) = ([u64x8::splat(simd, 0); 1 << LOW_DIGITS], false);
    for counter in counters.chunks_exact(digits) {
        let mut rows = [u64x8::splat(simd, u64::MAX); 1 << LOW_DIGITS];
        for (place, digit) in counter[LOW_DIGITS..].iter().enumerate() {
            rows[0] &= if high >> place & 1 == 1 { load(simd, digit) } else { !load(simd, digit) };
        }
        if digits > LOW_DIGITS && rows[0].simd_eq(0).all_true() {
            continue;
        }
        has_rows = true;
        for (place, digit) in counter[..LOW_DIGITS].iter().enumerate() {
            for subset in 0..1 << place {
                rows[1 << place | subset] = rows[subset] & load(simd, digit);
            }
        }
        for subset in 0..1 << LOW_DIGITS {
            sums[subset] += rows[subset].count_ones();
        }
    }
    if has_rows {
        let mut counts = [0; 1 << LOW_DIGITS];
        // No count passes 16 bits in a tile, so four share each sum across the lanes.
        for (counts, sums) in counts.chunks_exact_mut(4).zip(sums.chunks_exact(4)) {
            let packed = (sums[0] | sums[1] << 16u32 | sums[2] << 32u32 | sums[3] << 48u32).reduce_sum();
            counts.iter_mut().enumerate().for_each(|(place, count)| *count = packed >> (16 * place) & 0xffff);
        }
        for place in 0..LOW_DIGITS {
            for subset in 0..1 << LOW_DIGITS {
                if subset >> place & 1 == 0 {
                    counts[subset] -= counts[1 << place | subset];
                }
            }
        }
        tally.iter_mut().zip(counts).for_each(|(tally, count)| *tally += count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_tallies_as_a_plain_loop_does() {
        let best = Level::new();
        let mut levels = vec![Some(best), Some(Level::baseline())];
        #[cfg(target_arch = "x86_64")]
        levels.extend([best.as_avx2().map(Simd::level), best.as_sse4_2().map(Simd::level)]);
        let mut rng = fastrand::Rng::with_seed(1);
        let shapes =
            [(1, TILE_STRIPES, 1.0), (7, 3, 0.5), (15, TILE_STRIPES, 0.9), (16, 2, 1.0), (31, 2, 0.5), (300, 2, 0.85)];
        for (count, stripes, density) in shapes {
            let mut column = || (0..stripes * STRIPE_ROWS).map(|_| u16::from(rng.f64() < density)).collect();
            let codes: Vec<Vec<u16>> = (0..count).map(|_| column()).collect();
            let mut expected = vec![0; count + 1];
            for row in 0..stripes * STRIPE_ROWS {
                expected[codes.iter().filter(|column| column[row] == 1).count()] += 1;
            }
            for &level in levels.iter().flatten() {
                let (mut bits, mut tally) = (Vec::new(), vec![0; count + 1]);
                codes.iter().for_each(|codes| append_bit_column(level, codes, 1, &mut bits));
                let columns: Vec<_> = bits.chunks(stripes).collect();
                dispatch!(level, simd => tally_matches(simd, &columns, 0..stripes, &mut Vec::new(), &mut tally));
                assert_eq!(tally, expected, "{count} columns");
            }
        }
    }
}
