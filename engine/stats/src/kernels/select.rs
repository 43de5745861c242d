//! Finds the rows that meet a conjunction of conditions on planes.

use fearless_simd::{dispatch, mask8x64, prelude::*, u8x64, u64x8};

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
    dispatch!(level(), simd => {
        let stripes = mask.chunks_exact(STRIPE_WORDS).zip(rows.chunks_exact_mut(STRIPE_WORDS));
        for (stripe, (mask, rows)) in stripes.enumerate() {
            let mut bits = u64x8::from_slice(simd, mask);
            for literal in literals {
                bits &= literal.stripe(simd, stripe);
            }
            bits.store_slice(rows);
        }
    });
}

/// Lists the positions of the set bits, in order, in `buffer`.
pub(crate) fn list_rows<'a>(bits: &[u64], buffer: &'a mut Vec<u16>) -> &'a [u16] {
    // A word may write up to 64 positions, wanted or not, which spares a mispredicted branch.
    buffer.resize(buffer.len().max(64 * (bits.len() + 1)), 0);
    let rows = &mut buffer[..];
    let listed = dispatch!(level(), simd => {
        let mut listed = 0;
        for (group, words) in bits.chunks(64).enumerate() {
            let mut occupied = 0;
            for (stripe, words) in words.chunks_exact(STRIPE_WORDS).enumerate() {
                occupied |= u64x8::from_slice(simd, words).simd_ne(0).to_bitmask() << (STRIPE_WORDS * stripe);
            }
            while occupied != 0 {
                let index = occupied.trailing_zeros() as usize;
                occupied &= occupied - 1;
                list_word(simd, words[index], 64 * (64 * group + index) as u16, &mut rows[listed..][..64]);
                listed += words[index].count_ones() as usize;
            }
        }
        listed
    });
    &buffer[..listed]
}

#[inline(always)]
fn list_word<S: Simd>(simd: S, mut word: u64, first_row: u16, rows: &mut [u16]) {
    // Only the widest vectors pack their chosen lanes in one instruction.
    if S::u8s::LEN == 64 {
        let (low, high) = u8x64::from_fn(simd, |bit| bit as u8).compress(mask8x64::from_bitmask(simd, word)).widen();
        (low + first_row).store_slice(&mut rows[..32]);
        if word.count_ones() > 32 {
            (high + first_row).store_slice(&mut rows[32..]);
        }
        return;
    }
    for rows in rows.chunks_exact_mut(8) {
        for row in rows {
            *row = first_row.wrapping_add(word.trailing_zeros() as u16);
            word &= word.wrapping_sub(1);
        }
        if word == 0 {
            break;
        }
    }
}
