//! Adds up the bits of listed rows, each as often as it weighs.

use crate::Count;
use crate::kernels::{STRIP_COLUMNS, Strip, Sums};

/// Below this weight it is quicker to list a row repeatedly than to add its weight to each of its columns.
const MOST_REPEATS: usize = 16;

#[derive(Default)]
pub(super) struct RowAdder {
    sums: Sums,
    repeated: Vec<u16>,
}

impl RowAdder {
    pub fn add<C: Count>(&mut self, strips: &[Strip], rows: &[u16], weights: Option<&[u32]>, counts: &mut [C]) {
        let Some(weights) = weights else { return self.add_once(strips, rows, counts) };
        let weighted = || rows.iter().map(|&row| (row, weights[usize::from(row)] as usize));
        if weighted().any(|(_, weight)| weight >= MOST_REPEATS) {
            let strips = strips.iter().zip(counts.chunks_mut(STRIP_COLUMNS));
            return strips.for_each(|(strip, counts)| strip.weigh(rows, weights, counts));
        }
        let mut repeated = std::mem::take(&mut self.repeated);
        repeated.resize(repeated.len().max(MOST_REPEATS * (rows.len() + 1)), 0);
        let length = weighted().fold(0, |length, (row, weight)| {
            repeated[length..][..MOST_REPEATS].fill(row);
            length + weight
        });
        self.add_once(strips, &repeated[..length], counts);
        self.repeated = repeated;
    }

    fn add_once<C: Count>(&mut self, strips: &[Strip], rows: &[u16], counts: &mut [C]) {
        for (strip, counts) in strips.iter().zip(counts.chunks_mut(STRIP_COLUMNS)) {
            strip.count(rows, counts, &mut self.sums);
        }
    }
}
