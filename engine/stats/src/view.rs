//! A subset of a dataset's rows, with their weights, described rather than copied.

use std::ops::Range;

use arcwright_schema::{StateCode, VariableId};

/// The rows that meet every condition. The default is all rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct View {
    pub conditions: Vec<Condition>,
    /// Leaves out the rows in which one of these variables has a missing cell.
    pub complete_in: Vec<VariableId>,
    /// If there are any, keeps only the rows in which one of these variables has a missing cell.
    pub incomplete_in: Vec<VariableId>,
    pub samples: Vec<Sample>,
    /// Counts each row once, whatever its weight.
    pub unweighted: bool,
    /// The seed of a bootstrap resample, in which each row is taken a Poisson(1) number of times.
    pub resample: Option<u64>,
    /// Views that differ in this share nothing in the cache.
    pub cache_tag: u64,
}

/// A variable is, or is not, in a state, which may be [`StateCode::MISSING`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub variable: VariableId,
    pub state: StateCode,
    pub equal: bool,
}

/// The rows whose random ticket is inside a range, or else the others.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    pub seed: u64,
    pub tickets: Range<u64>,
    pub inside: bool,
}

impl Sample {
    /// Each row draws one of this many tickets.
    pub const TICKETS: u64 = 1 << 62;

    /// One of `count` parts of about equal size.
    pub fn fold(seed: u64, index: u32, count: u32) -> Self {
        let boundary = |index: u32| (u128::from(Self::TICKETS) * u128::from(index) / u128::from(count)) as u64;
        Self { seed, tickets: boundary(index)..boundary(index + 1), inside: true }
    }

    pub fn complement(&self) -> Self {
        Self { inside: !self.inside, ..self.clone() }
    }

    pub fn contains(&self, row: u64) -> bool {
        self.tickets.contains(&(keyed_hash(self.seed, row) >> 2)) == self.inside
    }
}

impl View {
    pub fn with_sample(&self, sample: Sample) -> Self {
        Self { samples: self.samples.iter().cloned().chain([sample]).collect(), ..self.clone() }
    }

    pub fn with_condition(&self, condition: Condition) -> Self {
        Self { conditions: self.conditions.iter().copied().chain([condition]).collect(), ..self.clone() }
    }
}

/// A random number for each seed and key. Keyed by a row's number in the dataset, it is the same on every sharding.
pub fn keyed_hash(seed: u64, key: u64) -> u64 {
    // The SplitMix64 generator, read at `key`.
    let mix = |mut bits: u64| {
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    mix(mix(seed).wrapping_add(key.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// How many times a resample takes a row.
pub fn resample_count(seed: u64, row: u64) -> u32 {
    /// `P(Poisson(1) ≤ k)`, out of 2³², until the rest is less than one of those.
    const CUMULATIVE: [u32; 12] = {
        let (mut bounds, mut term, mut sum, mut k) = ([0; 12], 1.0 / std::f64::consts::E, 0.0, 0);
        while k < bounds.len() {
            sum += term;
            bounds[k] = (sum * (1u64 << 32) as f64) as u32;
            k += 1;
            term /= k as f64;
        }
        bounds
    };
    let ticket = (keyed_hash(seed, row) >> 32) as u32;
    CUMULATIVE.iter().map(|&bound| u32::from(ticket >= bound)).sum()
}
