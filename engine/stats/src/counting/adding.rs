//! Adds up the bits of listed rows, each as often as it weighs.

use crate::Count;
use crate::kernels::{STRIP_COLUMNS, Strip, StripScratch};

/// Up to this weight it is quicker to list a row repeatedly than to count once for each binary digit of the weights.
const MOST_REPEATS: usize = 16;

#[derive(Default)]
pub(super) struct RowAdder {
    scratch: StripScratch,
    listed: Vec<u16>,
    narrow: Vec<u32>,
}

impl RowAdder {
    pub fn add<C: Count>(&mut self, strips: &[Strip], rows: &[u16], weights: Option<&[u32]>, counts: &mut [C]) {
        let Some(weights) = weights else { return self.add_shifted(strips, rows, 0, counts) };
        let weighted = || rows.iter().map(|&row| (row, weights[usize::from(row)]));
        let digits = weighted().fold(0, |digits, (_, weight)| digits | weight);
        let mut listed = std::mem::take(&mut self.listed);
        listed.resize(listed.len().max(MOST_REPEATS * (rows.len() + 1)), 0);
        if (digits as usize) < MOST_REPEATS {
            let length = weighted().fold(0, |length, (row, weight)| {
                listed[length..][..MOST_REPEATS].fill(row);
                length + weight as usize
            });
            self.add_shifted(strips, &listed[..length], 0, counts);
        } else {
            for digit in (0..u32::BITS).filter(|digit| digits >> digit & 1 == 1) {
                let length = weighted().fold(0, |length, (row, weight)| {
                    listed[length] = row;
                    length + (weight >> digit & 1) as usize
                });
                self.add_shifted(strips, &listed[..length], digit, counts);
            }
        }
        self.listed = listed;
    }

    fn add_shifted<C: Count>(&mut self, strips: &[Strip], rows: &[u16], shift: u32, counts: &mut [C]) {
        let mut count = |counts: &mut [u32]| {
            for (strip, counts) in strips.iter().zip(counts.chunks_mut(STRIP_COLUMNS)) {
                strip.count(rows, counts, &mut self.scratch);
            }
        };
        match C::as_narrow(counts) {
            _ if rows.is_empty() => {}
            Some(counts) if shift == 0 => count(counts),
            _ => {
                self.narrow.clear();
                self.narrow.resize(counts.len(), 0);
                count(&mut self.narrow);
                counts
                    .iter_mut()
                    .zip(&self.narrow)
                    .for_each(|(sum, &count)| *sum += C::from_wide(u64::from(count) << shift));
            }
        }
    }
}
