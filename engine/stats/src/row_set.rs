//! The rows that are in a view, and what each weighs.

use arcwright_schema::{StateCode, VariableId};
use rayon::prelude::*;

use crate::{Block, Shard, View, kernels, resample_count};

pub(crate) struct ViewRows {
    /// One for each block.
    pub sets: Vec<RowSet>,
    /// The weight of them all.
    pub total: u64,
    /// How many they are.
    pub rows: usize,
}

impl ViewRows {
    pub fn new(shard: &Shard, view: &View) -> Self {
        let sets: Vec<_> = shard.blocks.par_iter().map(|block| RowSet::new(block, view)).collect();
        Self { total: sets.iter().map(RowSet::total).sum(), rows: sets.iter().map(RowSet::rows).sum(), sets }
    }

    pub fn memory_bytes(&self) -> usize {
        self.sets.iter().map(|set| size_of_val(&set.mask[..]) + set.weights.as_deref().map_or(0, size_of_val)).sum()
    }
}

pub(crate) struct RowSet {
    /// One bit for each row. A row of no weight is out.
    pub mask: Vec<u64>,
    /// For each bit of the mask, and zero where that is clear. `None` if each row counts once.
    pub weights: Option<Vec<u32>>,
}

impl RowSet {
    pub fn new(block: &Block, view: &View) -> Self {
        let rows_in_word = |word: usize| block.rows().saturating_sub(64 * word).min(64) as u32;
        let mut mask: Vec<u64> = (0..block.words()).map(|word| !u64::MAX.unbounded_shl(rows_in_word(word))).collect();
        let mut keep = |rows: &[u64], wanted: bool| {
            mask.iter_mut().zip(rows).for_each(|(word, rows)| *word &= if wanted { *rows } else { !rows });
        };
        for condition in &view.conditions {
            keep(&rows_in_state(block, condition.variable, condition.state), condition.equal);
        }
        keep(&incomplete_rows(block, &view.complete_in), false);
        if !view.incomplete_in.is_empty() {
            keep(&incomplete_rows(block, &view.incomplete_in), true);
        }
        let number = |row: usize| block.first_row() + row as u64;
        for sample in &view.samples {
            retain(&mut mask, |row| sample.contains(number(row)));
        }
        let own_weights = block.weights().filter(|_| !view.unweighted);
        if own_weights.is_none() && view.resample.is_none() {
            return Self { mask, weights: None };
        }
        let mut weights = vec![0; 64 * mask.len()];
        retain(&mut mask, |row| {
            let times = view.resample.map_or(1, |seed| resample_count(seed, number(row)));
            weights[row] = times * own_weights.map_or(1, |weights| weights[row]);
            weights[row] > 0
        });
        Self { mask, weights: Some(weights) }
    }

    pub fn is_empty(&self) -> bool {
        self.mask.iter().all(|&word| word == 0)
    }

    fn rows(&self) -> usize {
        self.mask.iter().map(|word| word.count_ones() as usize).sum()
    }

    fn total(&self) -> u64 {
        let weight = |weights: &Vec<u32>| weights.iter().map(|&weight| u64::from(weight)).sum();
        self.weights.as_ref().map_or_else(|| self.rows() as u64, weight)
    }
}

fn retain(mask: &mut [u64], mut keep: impl FnMut(usize) -> bool) {
    for (index, word) in mask.iter_mut().enumerate() {
        let mut remaining = *word;
        while remaining != 0 {
            let bit = remaining.trailing_zeros();
            *word ^= u64::from(!keep(64 * index + bit as usize)) << bit;
            remaining &= remaining - 1;
        }
    }
}

fn incomplete_rows(block: &Block, variables: &[VariableId]) -> Vec<u64> {
    let mut rows = vec![0; block.words()];
    for missing in variables.iter().filter_map(|&id| block.missing(id)) {
        rows.iter_mut().zip(missing).for_each(|(word, missing)| *word |= missing);
    }
    rows
}

fn rows_in_state(block: &Block, variable: VariableId, state: StateCode) -> Vec<u64> {
    let mut rows = incomplete_rows(block, &[variable]);
    if state != StateCode::MISSING {
        let present: Vec<u64> = rows.iter().map(|word| !word).collect();
        kernels::conjoin(&present, &block.literals(variable, state.index()).collect::<Vec<_>>(), &mut rows);
    }
    rows
}
