//! Dictionary codes packed into 1, 2, 4, 8 or 16 bits.
//!
//! Narrow codes lie in planes: with `n` bytes in all, row `r` is field `r / n` of byte `r % n`. So a vector of
//! bytes gives a vector of consecutive rows with one shift and one mask.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u8x64, u16x32};

/// The most entries that one byte shuffle can look up.
const SHUFFLED: usize = 16;

fn bits(entries: usize) -> usize {
    (entries.next_power_of_two().ilog2() as usize).next_power_of_two()
}

pub fn packed_bytes(rows: usize, entries: usize) -> usize {
    (rows * bits(entries)).div_ceil(8)
}

pub fn pack(codes: &[u16], entries: usize, out: &mut Vec<u8>) {
    let bits = bits(entries);
    if bits == 16 {
        return out.extend(codes.iter().flat_map(|code| code.to_le_bytes()));
    }
    let start = out.len();
    out.resize(start + packed_bytes(codes.len(), entries), 0);
    dispatch!(Level::new(), _simd => pack_planes(codes, bits, &mut out[start..]));
}

#[inline(always)]
fn pack_planes(codes: &[u16], bits: usize, packed: &mut [u8]) {
    for (plane, codes) in codes.chunks(packed.len()).enumerate() {
        for (byte, &code) in packed.iter_mut().zip(codes) {
            *byte |= (code << (plane * bits)) as u8;
        }
    }
}

/// Appends `map(code)` for each row.
pub fn unpack(packed: &[u8], rows: usize, entries: usize, map: impl Fn(u16) -> u16, out: &mut Vec<u16>) {
    match bits(entries) {
        16 => out.extend(packed.as_chunks().0.iter().map(|&code| map(u16::from_le_bytes(code)))),
        8 => {
            let table: [u16; 256] = std::array::from_fn(|code| map(code as u16));
            out.extend(packed.iter().map(|&code| table[usize::from(code)]));
        }
        bits => {
            let table = std::array::from_fn(|code| map(code as u16));
            let start = out.len();
            out.resize(start + rows, 0);
            unpack_narrow(packed, bits, &table, &mut out[start..]);
        }
    }
}

fn unpack_narrow(packed: &[u8], bits: usize, table: &[u16; SHUFFLED], out: &mut [u16]) {
    dispatch!(Level::new(), simd => unpack_planes(simd, packed, bits, table, out));
}

#[inline(always)]
fn unpack_planes<S: Simd>(simd: S, packed: &[u8], bits: usize, table: &[u16; SHUFFLED], out: &mut [u16]) {
    let first_bytes = u8x64::block_splat(u8x16::from_slice(simd, &table.map(|entry| entry.to_ne_bytes()[0])));
    let second_bytes = u8x64::block_splat(u8x16::from_slice(simd, &table.map(|entry| entry.to_ne_bytes()[1])));
    let mask = (1u8 << bits) - 1;
    for (plane, out) in out.chunks_mut(packed.len()).enumerate() {
        let shift = (plane * bits) as u32;
        let (blocks, rest) = packed[..out.len()].as_chunks::<64>();
        let (out_blocks, out_rest) = out.as_chunks_mut::<64>();
        for (block, out) in blocks.iter().zip(out_blocks) {
            let codes = (u8x64::from_slice(simd, block) >> shift) & mask;
            let (low, high) = simd.interleave_u8x64(
                simd.swizzle_dyn_within_blocks_u8x64(first_bytes, codes),
                simd.swizzle_dyn_within_blocks_u8x64(second_bytes, codes),
            );
            low.bitcast::<u16x32<S>>().store_slice(&mut out[..32]);
            high.bitcast::<u16x32<S>>().store_slice(&mut out[32..]);
        }
        for (byte, out) in rest.iter().zip(out_rest) {
            *out = table[usize::from((byte >> shift) & mask)];
        }
    }
}

/// How often each code below `entries` occurs.
pub fn count(codes: &[u16], entries: usize) -> Vec<u32> {
    let mut counts = vec![0; entries];
    if entries <= SHUFFLED {
        dispatch!(Level::new(), _simd => count_by_comparing(codes, &mut counts));
    } else {
        for &code in codes {
            if let Some(count) = counts.get_mut(usize::from(code)) {
                *count += 1;
            }
        }
    }
    counts
}

#[inline(always)]
fn count_by_comparing(codes: &[u16], counts: &mut [u32]) {
    // A block stays in the nearest cache, and its counts fit the codes' own lanes.
    for block in codes.chunks(8192) {
        for (entry, count) in counts.iter_mut().enumerate() {
            let mut matches = 0u16;
            for &code in block {
                matches = matches.wrapping_add(u16::from(code == entry as u16));
            }
            *count += u32::from(matches);
        }
    }
}
