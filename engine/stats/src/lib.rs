//! Counts rows and scores families.
//!
//! A [`Counter`] answers a [`CountRequest`] on one [`Shard`] with a [`PackedTable`]. Those add up to a
//! [`CountTable`]. A [`Scorer`] says which tables a family needs and turns them, local or summed, into its
//! [`Neighbourhood`].

mod block;
mod cache;
mod count_table;
mod counter;
mod counting;
mod extract;
mod family;
mod kernels;
mod layout;
mod packed_table;
mod row_set;
mod scoring;
mod shard;
mod view;

pub use block::{Block, MAX_BLOCK_ROWS, MAX_WEIGHT};
pub use cache::StatsCache;
pub use count_table::{Count, CountRequest, CountTable};
pub use counter::Counter;
pub use extract::Extract;
pub use family::{Addition, Additions, Family, FamilyQuery, Neighbourhood};
pub use layout::Layout;
pub use packed_table::PackedTable;
pub use scoring::{DEFAULT_MAX_TABLE_CELLS, Score, ScoreKind, Scorer, Total};
pub use shard::{MAX_SHARD_ROWS, Shard};
pub use view::{Condition, Sample, View, keyed_hash, resample_count};

/// No option raises the size of a family's table past this.
pub const MAX_TABLE_CELLS: u64 = 100_000_000;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum StatsError {
    #[error("{flag} is {value}, but must be between {least} and {most}")]
    OutOfRange { flag: &'static str, value: f64, least: f64, most: f64 },
    /// Only a peer that breaks the protocol causes this.
    #[error("the request for statistics is malformed: {0}")]
    Malformed(&'static str),
    #[error("nobody awaits the statistics")]
    Unwanted,
}

impl StatsError {
    /// Refuses an option outside its range, or one that is not a number.
    pub fn check_range(flag: &'static str, value: f64, least: f64, most: f64) -> Result<(), Self> {
        if (least..=most).contains(&value) { Ok(()) } else { Err(Self::OutOfRange { flag, value, least, most }) }
    }
}
