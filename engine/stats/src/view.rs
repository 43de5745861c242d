//! A subset of a dataset's rows, described rather than copied.

use arcwright_schema::{StateCode, VariableId};

/// The rows that meet every condition. The default is all rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct View {
    pub conditions: Vec<Condition>,
    /// Leaves out the rows in which one of these variables has a missing cell.
    pub complete_in: Vec<VariableId>,
    pub fold: Option<Fold>,
}

/// A variable is, or is not, in a state, which may be [`StateCode::MISSING`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub variable: VariableId,
    pub state: StateCode,
    pub equal: bool,
}

/// One of `count` random parts of the rows, or all the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fold {
    pub seed: u64,
    pub count: u32,
    pub index: u32,
    pub held_out: bool,
}

impl Fold {
    /// Goes by the row's number in the dataset, so that every sharding agrees.
    pub fn contains(&self, row: u64) -> bool {
        // The SplitMix64 generator, read at this row.
        let mut hash = self.seed.wrapping_add(row.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        let part = ((hash >> 32) * u64::from(self.count)) >> 32;
        (part == u64::from(self.index)) == self.held_out
    }
}
