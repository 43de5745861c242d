//! Between a column of codes and its bit planes.

use fearless_simd::{dispatch, mask32x16, prelude::*, u16x32, u32x16};

use super::level;

/// Replaces one code by another, and returns a bit for each place where it stood, if there was any.
pub(crate) fn replace_code(codes: &mut [u16], old: u16, new: u16) -> Option<Vec<u64>> {
    dispatch!(level(), simd => {
        codes.iter().fold(false, |found, &code| found | (code == old)).then(#[inline(always)] || {
            let mut places = vec![0; codes.len() / 64];
            for (index, half) in codes.chunks_exact_mut(32).enumerate() {
                let vector = u16x32::from_slice(simd, half);
                let found = vector.simd_eq(old);
                found.select(u16x32::splat(simd, new), vector).store_slice(half);
                places[index / 2] |= found.to_bitmask() << (index % 2 * 32);
            }
            places
        })
    })
}

/// The low `plane_count` bits of the codes, one plane after another.
pub(crate) fn pack_planes(codes: &[u16], plane_count: usize) -> Vec<u64> {
    let words = codes.len() / 64;
    let mut planes = vec![0; plane_count * words];
    dispatch!(level(), simd => {
        for (bit, plane) in planes.chunks_exact_mut(words.max(1)).enumerate() {
            let probe = u16x32::splat(simd, 1 << bit);
            for (word, codes) in plane.iter_mut().zip(codes.chunks_exact(64)) {
                let low = (u16x32::from_slice(simd, &codes[..32]) & probe).simd_eq(probe).to_bitmask();
                let high = (u16x32::from_slice(simd, &codes[32..]) & probe).simd_eq(probe).to_bitmask();
                *word = low | high << 32;
            }
        }
    });
    planes
}

#[derive(Clone, Copy)]
pub(crate) struct WeightedPlane<'a> {
    pub plane: &'a [u64],
    pub weight: u32,
}

/// For each row, multiplies its key by `factor` and adds the weight of each plane in which its bit is set.
pub(crate) fn add_planes(keys: &mut [u32], factor: u32, planes: &[WeightedPlane]) {
    dispatch!(level(), simd => {
        for (word, keys) in keys.chunks_exact_mut(64).enumerate() {
            let mut sums = [u32x16::splat(simd, 0); 4];
            for (sum, keys) in sums.iter_mut().zip(keys.chunks_exact(16)) {
                *sum = u32x16::from_slice(simd, keys) * factor;
            }
            for WeightedPlane { plane, weight } in planes {
                let (bits, weight) = (plane[word], u32x16::splat(simd, *weight));
                for (quarter, sum) in sums.iter_mut().enumerate() {
                    *sum = mask32x16::from_bitmask(simd, bits >> (16 * quarter) & 0xffff).select(*sum + weight, *sum);
                }
            }
            for (sum, keys) in sums.iter().zip(keys.chunks_exact_mut(16)) {
                sum.store_slice(keys);
            }
        }
    });
}
