//! Finds the rows that meet a conjunction of conditions on planes.

use fearless_simd::{dispatch, mask8x64, prelude::*, u8x64, u16x8, u64x8};

use super::{STRIPE_WORDS, level};

/// The rows whose bit in a plane has a given value.
#[derive(Clone, Copy)]
pub(crate) struct Literal<'a> {
    plane: &'a [u64],
    flip: u64,
}

impl<'a> Literal<'a> {
    pub fn new(plane: &'a [u64], value: bool) -> Self {
        Self { plane, flip: if value { 0 } else { u64::MAX } }
    }

    #[inline(always)]
    pub(super) fn stripe<S: Simd>(&self, simd: S, stripe: usize) -> u64x8<S> {
        u64x8::from_slice(simd, &self.plane[stripe * STRIPE_WORDS..][..STRIPE_WORDS]) ^ self.flip
    }
}

/// Writes the rows of `mask` that meet every literal.
pub(crate) fn conjoin(mask: &[u64], literals: &[Literal], rows: &mut [u64]) {
    // The literal lengths let the compiler unroll the commonest cases.
    dispatch!(level(), simd => match *literals {
        [a] => conjoin_all(simd, mask, &[a], rows),
        [a, b] => conjoin_all(simd, mask, &[a, b], rows),
        [a, b, c] => conjoin_all(simd, mask, &[a, b, c], rows),
        [a, b, c, d] => conjoin_all(simd, mask, &[a, b, c, d], rows),
        _ => conjoin_all(simd, mask, literals, rows),
    });
}

#[inline(always)]
fn conjoin_all<S: Simd>(simd: S, mask: &[u64], literals: &[Literal], rows: &mut [u64]) {
    let stripes = mask.chunks_exact(STRIPE_WORDS).zip(rows.chunks_exact_mut(STRIPE_WORDS));
    for (stripe, (mask, rows)) in stripes.enumerate() {
        let mut bits = u64x8::from_slice(simd, mask);
        for literal in literals {
            bits &= literal.stripe(simd, stripe);
        }
        bits.store_slice(rows);
    }
}

/// Lists the positions of the set bits, in order, in `buffer`.
pub(crate) fn list_rows<'a>(bits: &[u64], buffer: &'a mut Vec<u16>) -> &'a [u16] {
    // A word may write up to 72 positions, wanted or not, which spares a mispredicted branch.
    buffer.resize(buffer.len().max(64 * (bits.len() + 1)), 0);
    let rows = &mut buffer[..];
    let listed = dispatch!(level(), simd => {
        let mut listed = 0;
        for (group, words) in bits.chunks(64).enumerate() {
            let mut occupied = 0;
            for (stripe, words) in words.chunks_exact(STRIPE_WORDS).enumerate() {
                occupied |= u64x8::from_slice(simd, words).simd_ne(0).to_bitmask() << (STRIPE_WORDS * stripe);
            }
            // Where nearly all words have a row, most have several.
            let is_dense = occupied.count_ones() as usize * 16 > words.len() * 15;
            while occupied != 0 {
                let index = occupied.trailing_zeros() as usize;
                occupied &= occupied - 1;
                let (word, first_row, rows) = (words[index], 64 * (64 * group + index) as u16, &mut rows[listed..][..72]);
                // Only the widest vectors pack their chosen lanes in one instruction.
                match is_dense {
                    _ if is_widest(simd) => list_by_compressing(simd, word, first_row, rows),
                    true => list_by_bytes(simd, word, first_row, rows),
                    false => list_by_bits(word, first_row, rows),
                }
                listed += word.count_ones() as usize;
            }
        }
        listed
    });
    &buffer[..listed]
}

#[inline(always)]
fn is_widest<S: Simd>(_: S) -> bool {
    S::u8s::LEN == 64
}

#[inline(always)]
fn list_by_compressing<S: Simd>(simd: S, word: u64, first_row: u16, rows: &mut [u16]) {
    let (low, high) = u8x64::from_fn(simd, |bit| bit as u8).compress(mask8x64::from_bitmask(simd, word)).widen();
    (low + first_row).store_slice(&mut rows[..32]);
    if word.count_ones() > 32 {
        (high + first_row).store_slice(&mut rows[32..64]);
    }
}

/// For each byte, the positions of its set bits.
static POSITIONS: [[u16; 8]; 256] = {
    let (mut positions, mut byte) = ([[0; 8]; 256], 0usize);
    while byte < 256 {
        let (mut rest, mut place) = (byte, 0);
        while rest != 0 {
            positions[byte][place] = rest.trailing_zeros() as u16;
            (rest, place) = (rest & (rest - 1), place + 1);
        }
        byte += 1;
    }
    positions
};

#[inline(always)]
fn list_by_bytes<S: Simd>(simd: S, word: u64, first_row: u16, rows: &mut [u16]) {
    let (mut first_rows, mut listed) = (u16x8::splat(simd, first_row), 0);
    for byte in word.to_le_bytes() {
        (u16x8::load_array_ref(simd, &POSITIONS[usize::from(byte)]) + first_rows).store_slice(&mut rows[listed..][..8]);
        (first_rows, listed) = (first_rows + 8, listed + byte.count_ones() as usize);
    }
}

#[inline(always)]
fn list_by_bits(mut word: u64, first_row: u16, rows: &mut [u16]) {
    for rows in rows.chunks_exact_mut(4) {
        for row in rows {
            *row = first_row.wrapping_add(word.trailing_zeros() as u16);
            word &= word.wrapping_sub(1);
        }
        if word == 0 {
            break;
        }
    }
}
