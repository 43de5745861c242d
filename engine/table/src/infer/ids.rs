//! Tells identifiers from categories.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::FEW_VALUES;

/// The values that all columns together may hold during a pass.
const SAMPLE_BUDGET: usize = 1 << 22;

/// Counts every value, or when there are too many, those with the smallest hashes.
/// Which values remain does not depend on their order.
pub struct ValueSample {
    counts: HashMap<u64, u64>,
    greatest_hash: u64,
    capacity: usize,
}

impl ValueSample {
    pub fn new(sharers: usize) -> Self {
        Self {
            counts: HashMap::default(),
            greatest_hash: u64::MAX,
            capacity: (SAMPLE_BUDGET / sharers).clamp(200, 100_000),
        }
    }

    pub fn add(&mut self, text: &str, count: u64) {
        let hash = FixedState::default().hash_one(text);
        if hash <= self.greatest_hash {
            *self.counts.entry(hash).or_default() += count;
        }
        while self.counts.len() > self.capacity {
            self.greatest_hash /= 2;
            self.counts.retain(|&hash, _| hash <= self.greatest_hash);
        }
    }

    pub fn has_many_values(&self) -> bool {
        self.counts.len() > FEW_VALUES
    }

    /// Whether there are many values and most of them occur once.
    pub fn is_id(&self) -> bool {
        self.has_many_values() && 2 * self.counts.values().filter(|&&count| count == 1).count() > self.counts.len()
    }

    pub fn is_unique(&self) -> bool {
        self.has_many_values() && self.counts.values().all(|&count| count == 1)
    }
}

/// Unique whole numbers may as well be prices or years, so they are ids only under a name that says so.
pub fn is_id_name(name: &str) -> bool {
    let lowercase = name.to_lowercase();
    let last_word = lowercase.rsplit(|letter: char| !letter.is_alphanumeric()).find(|word| !word.is_empty());
    let ends_camel_case = ["Id", "ID"]
        .iter()
        .any(|ending| name.strip_suffix(ending).is_some_and(|stem| stem.ends_with(char::is_lowercase)));
    last_word == Some("id") || ends_camel_case || ["index", "unnamed: 0", "__index_level_0__"].contains(&&*lowercase)
}
