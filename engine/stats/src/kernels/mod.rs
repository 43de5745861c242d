//! The inner loops. Each is written once, and compiled for every instruction set.

mod planes;
mod positional;
mod select;
mod strip;

use fearless_simd::prelude::*;
pub(crate) use planes::{WeightedPlane, add_planes, pack_planes, replace_code};
pub(crate) use positional::Sums;
pub(crate) use select::{Literal, conjoin, list_rows};
pub(crate) use strip::{STRIP_COLUMNS, Strip};

/// The rows in one vector of a plane. Planes and masks are padded to a multiple of this.
pub(crate) const STRIPE_ROWS: usize = 512;
const STRIPE_WORDS: usize = STRIPE_ROWS / 64;

/// Transposes each square of `SIDE` by `SIDE` bits, by swapping ever smaller off-diagonal squares.
#[inline(always)]
fn transpose<S: Simd, V: SimdInt<S, Element = u64>, const SIDE: usize>(matrix: &mut [V; SIDE]) {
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

/// Starts to bring an item into the processor's cache, where there is an instruction for that.
#[inline(always)]
fn prefetch<S: Simd, T>(simd: S, items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(sse2: Sse2, address: *const i8) {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
            }
        );
        hint(sse2, address);
    }
    let _ = (simd, address);
}

#[cfg(not(test))]
fn level() -> fearless_simd::Level {
    fearless_simd::Level::new()
}

#[cfg(test)]
use tests::level;

#[cfg(test)]
mod tests;
