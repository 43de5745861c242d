//! `--combine product`: a row that differs from the evidence in `d` attributes sends `dilation^d` to its target value.
//!
//! So all that matters is how much weight each target value has at each number of matches. Those are whole numbers,
//! and an index of bit columns and a scan of the rows find the same ones.

mod dilation;
mod index;
mod kernel;
mod scan;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};

pub use dilation::choose_dilation;
use index::{Index, IndexScratch};
pub(super) use scan::RowMatches;

use crate::rows::normalise;

/// Each target's index, made at its first use if the budget has room for it.
#[derive(Debug)]
pub(super) struct Products {
    indexes: Vec<OnceLock<Option<Index>>>,
    budget: u64,
    free_bytes: AtomicU64,
}

/// Buffers that serve case after case.
#[derive(Default)]
pub(super) struct Scratch {
    matches: Matches,
    index: IndexScratch,
}

/// For each of a target's states, the weight of its rows by the number of evidence values that they hold.
#[derive(Default)]
pub(super) struct Matches {
    /// One more than the number of evidence values.
    levels: usize,
    weights: Vec<u64>,
}

impl Products {
    pub fn new(graph: &InstanceGraph, budget: u64) -> Self {
        Self { indexes: graph.schema().ids().map(|_| OnceLock::new()).collect(), budget, free_bytes: budget.into() }
    }

    pub fn memory_bytes(&self, graph: &InstanceGraph) -> usize {
        (self.indexes.len() * Index::bytes(graph.schema(), graph.rows().len())).min(self.budget as usize)
    }

    pub fn matches<'a>(
        &self,
        graph: &InstanceGraph,
        states: &[u16],
        target: VariableId,
        scratch: &'a mut Scratch,
    ) -> &'a mut Matches {
        let reserve = |bytes: usize| {
            let take = |free: u64| free.checked_sub(bytes as u64);
            self.free_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok()
        };
        match self.indexes[target.index()].get_or_init(|| Index::new(graph, target, reserve)) {
            Some(index) => index.count(states, &mut scratch.index, &mut scratch.matches),
            None => RowMatches::new(graph, states, target).count(graph, target, &mut scratch.matches),
        }
        &mut scratch.matches
    }
}

impl Matches {
    fn reset(&mut self, states: usize, evidence_values: usize) {
        self.levels = evidence_values + 1;
        self.weights.clear();
        self.weights.resize(states * self.levels, 0);
    }

    fn of_state(&mut self, state: StateCode) -> &mut [u64] {
        &mut self.weights[state.index() * self.levels..][..self.levels]
    }

    fn by_state(&self) -> impl Iterator<Item = &[u64]> {
        self.weights.chunks_exact(self.levels)
    }

    /// Says whether any row has a value, other than the excluded one, for the target.
    ///
    /// `P(state) ∝ Σ weight · dilation^(best − matches)`. The nearest rows get a power of 0, so nothing underflows
    /// that could matter.
    pub fn posterior(&mut self, dilation: f64, excluded: Option<StateCode>, out: &mut [f64]) -> bool {
        excluded.into_iter().for_each(|state| self.of_state(state).fill(0));
        let best = self.by_state().filter_map(best_level).max().unwrap_or(0);
        for (out, weights) in out.iter_mut().zip(self.by_state()) {
            *out = weights[..=best].iter().fold(0.0, |sum, &weight| sum * dilation + weight as f64);
        }
        normalise(out)
    }
}

fn best_level(weights: &[u64]) -> Option<usize> {
    weights.iter().rposition(|&weight| weight > 0)
}
