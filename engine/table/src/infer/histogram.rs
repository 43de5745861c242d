//! Counts numbers in a bounded number of buckets, each of which knows its least and greatest value.

use foldhash::HashMap;

/// The buckets that all columns together may hold during a pass.
const BUCKET_BUDGET: usize = 1 << 21;

/// The values from `low` to `high`, both of which occur.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bucket {
    pub low: f64,
    pub high: f64,
    pub count: u64,
}

impl Bucket {
    pub fn is_one_value(&self) -> bool {
        self.low == self.high
    }

    pub fn absorb(&mut self, other: Self) {
        *self = Self { low: self.low.min(other.low), high: self.high.max(other.high), count: self.count + other.count };
    }
}

/// Keeps each value apart while it can, then groups those whose leading bits agree.
#[derive(Debug)]
pub struct Histogram {
    buckets: HashMap<u64, Bucket>,
    dropped_bits: u32,
    capacity: usize,
}

impl Histogram {
    /// One of `sharers` histograms that share the budget. Once grouped it has over a quarter of its capacity.
    pub fn new(sharers: usize) -> Self {
        Self { buckets: HashMap::default(), dropped_bits: 0, capacity: (BUCKET_BUDGET / sharers).clamp(96, 28_000) }
    }

    #[inline]
    pub fn add(&mut self, value: f64, count: u64) {
        self.insert(Bucket { low: value, high: value, count });
        if self.buckets.len() > self.capacity {
            self.coarsen();
        }
    }

    /// The buckets in order.
    pub fn finish(self) -> Vec<Bucket> {
        let mut buckets: Vec<Bucket> = self.buckets.into_values().collect();
        buckets.sort_unstable_by(|a, b| a.low.total_cmp(&b.low));
        buckets
    }

    #[inline]
    fn insert(&mut self, bucket: Bucket) {
        // Floats that share their sign and leading bits form an interval.
        let key = bucket.low.to_bits() >> self.dropped_bits;
        self.buckets.entry(key).and_modify(|known| known.absorb(bucket)).or_insert(bucket);
    }

    /// Drops the fewest bits that halve the buckets.
    #[cold]
    fn coarsen(&mut self) {
        let mut buckets: Vec<Bucket> = self.buckets.drain().map(|(_, bucket)| bucket).collect();
        buckets.sort_unstable_by_key(|bucket| bucket.low.to_bits());
        let mut first_differing = [0; 64];
        for pair in buckets.windows(2) {
            first_differing[(pair[0].low.to_bits() ^ pair[1].low.to_bits()).ilog2() as usize] += 1;
        }
        while first_differing[self.dropped_bits as usize..].iter().sum::<usize>() >= self.capacity / 2 {
            self.dropped_bits += 1;
        }
        buckets.into_iter().for_each(|bucket| self.insert(bucket));
    }
}
