//! A bound on each child's gain, among which the high ones are found without looking at all.

use std::ops::Range;

const GROUP: usize = 32;

#[derive(Clone)]
pub(super) struct Ceilings {
    by_child: Vec<f64>,
    /// The highest in each group of children.
    peaks: Vec<f64>,
}

impl Ceilings {
    pub fn new(children: usize) -> Self {
        Self { by_child: vec![f64::NEG_INFINITY; children], peaks: vec![f64::NEG_INFINITY; children.div_ceil(GROUP)] }
    }

    pub fn get(&self, child: usize) -> f64 {
        self.by_child[child]
    }

    pub fn set(&mut self, child: usize, ceiling: f64) {
        let old = std::mem::replace(&mut self.by_child[child], ceiling);
        let (group, peak) = (child / GROUP, self.peaks[child / GROUP]);
        self.peaks[group] = match old == peak && ceiling < old {
            true => self.by_child[self.children(group)].iter().copied().fold(f64::NEG_INFINITY, f64::max),
            false => peak.max(ceiling),
        };
    }

    /// The next group of children, from the one that starts at `start`, in which some ceiling reaches `floor`.
    pub fn next_reaching(&self, start: usize, floor: f64) -> Option<Range<usize>> {
        let first = start.div_ceil(GROUP);
        Some(self.children(first + self.peaks[first..].iter().position(|&peak| peak >= floor)?))
    }

    fn children(&self, group: usize) -> Range<usize> {
        group * GROUP..self.by_child.len().min((group + 1) * GROUP)
    }
}
