//! The inner loops. Each is written once, and compiled for every instruction set.

mod planes;
mod select;
mod strip;

pub(crate) use planes::{WeightedPlane, add_planes, pack_planes, replace_code};
pub(crate) use select::{Literal, conjoin, list_rows};
pub(crate) use strip::{STRIP_COLUMNS, Strip, StripScratch};

/// The rows in one vector of a plane. Planes and masks are padded to a multiple of this.
pub(crate) const STRIPE_ROWS: usize = 512;
const STRIPE_WORDS: usize = STRIPE_ROWS / 64;

#[cfg(not(test))]
fn level() -> fearless_simd::Level {
    fearless_simd::Level::new()
}

#[cfg(test)]
use tests::level;

#[cfg(test)]
mod tests;
