//! Some rows of a dataset, encoded and indexed for counting.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Block, Layout, StatsError};

/// Without weights, 32 bits then hold a shard's counts, even in a resample that has more rows.
pub const MAX_SHARD_ROWS: u64 = 1 << 31;

pub struct Shard {
    /// Unique in this process, so that a cache can't confuse two shards.
    pub(crate) id: u64,
    pub(crate) layout: Arc<Layout>,
    pub(crate) blocks: Vec<Block>,
    rows: u64,
}

impl Shard {
    pub fn new(layout: Arc<Layout>, blocks: Vec<Block>) -> Result<Self, StatsError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let rows = blocks.iter().map(|block| block.rows() as u64).sum();
        if rows > MAX_SHARD_ROWS {
            return Err(StatsError::Malformed("a shard has too many rows"));
        }
        Ok(Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), layout, blocks, rows })
    }

    pub fn layout(&self) -> &Arc<Layout> {
        &self.layout
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The size of the rows' bits, through which counting picks its way.
    pub(crate) fn row_bytes(&self) -> usize {
        self.rows as usize * crate::block::row_bytes(&self.layout)
    }
}
