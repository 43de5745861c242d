//! `--combine sum`: each evidence value starts a wave of its own, and the waves' totals are added.

mod edges;
mod wave;

use std::convert::Infallible;
use std::sync::Arc;

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::{Contribution, Explanation, evidence};
use crate::exact::{Number, SAFE_TOTALS, Weight, Wide};
use edges::Edges;
use wave::Wave;

const EXPECTED_WAVES: usize = 256;

/// A wave depends only on its start value and its target, so each is run once and kept.
#[derive(Debug)]
pub(super) struct Waves {
    edges: Edges,
    /// By target, and start value.
    kept: Cache<(VariableId, usize), Arc<Wave>, ByMemory>,
}

#[derive(Debug, Clone)]
struct ByMemory;

impl<K> Weighter<K, Arc<Wave>> for ByMemory {
    fn weight(&self, _: &K, wave: &Arc<Wave>) -> u64 {
        wave.memory_bytes() as u64
    }
}

impl Waves {
    pub fn new(graph: &InstanceGraph, budget: u64) -> Self {
        Self { edges: Edges::new(graph), kept: Cache::with_weighter(EXPECTED_WAVES, budget, ByMemory) }
    }

    pub fn memory_bytes(&self) -> usize {
        const BYTES_FOR_A_PAIR_OF_VALUES: usize = 128;
        let waves = self.edges.value_count().saturating_pow(2).saturating_mul(BYTES_FOR_A_PAIR_OF_VALUES);
        self.edges.memory_bytes() + waves.min(self.kept.capacity() as usize)
    }

    fn wave(&self, graph: &InstanceGraph, start: (VariableId, StateCode), target: VariableId) -> Arc<Wave> {
        let start = self.edges.value(start.0, start.1);
        let run = || Ok::<_, Infallible>(Arc::new(Wave::run(graph, &self.edges, start, target)));
        let Ok(wave) = self.kept.get_or_insert_with(&(target, start), run);
        wave
    }

    /// What each of the target's values receives. With no evidence, it is the weight of the value's rows.
    fn totals(&self, graph: &InstanceGraph, states: &[u16], target: VariableId) -> Vec<Wide> {
        let (values, mut evidence) = (self.edges.values(target), evidence(states, target).peekable());
        if evidence.peek().is_none() {
            return values.map(|value| Wide::of(self.edges.weight(value) as f64)).collect();
        }
        let mut totals = vec![Wide::of(0.0); values.len()];
        for start in evidence {
            for &(state, amount) in &self.wave(graph, start, target).totals {
                totals[state.index()] = totals[state.index()].plus(amount);
            }
        }
        totals
    }

    /// Says whether any value but the excluded one is reached.
    pub fn posterior(
        &self,
        graph: &InstanceGraph,
        states: &[u16],
        target: VariableId,
        excluded: Option<StateCode>,
        out: &mut [f64],
    ) -> bool {
        let mut totals = self.totals(graph, states, target);
        excluded.into_iter().for_each(|state| totals[state.index()] = Wide::of(0.0));
        let total = sum(&totals);
        out.iter_mut().zip(totals).for_each(|(out, amount)| *out = amount.over(total).to_f64());
        !total.is_zero()
    }

    pub fn explain(&self, graph: &InstanceGraph, states: &[u16], target: VariableId) -> Explanation {
        let total = sum(&self.totals(graph, states, target));
        let are_shares = !SAFE_TOTALS.contains(&total.to_f64());
        let unit = if are_shares { total } else { Wide::of(1.0) };
        let mut contributions = Vec::new();
        for (variable, state) in evidence(states, target) {
            for (hops, amounts) in &self.wave(graph, (variable, state), target).deliveries {
                let amounts = amounts.iter().map(|&(state, amount)| (state, amount.over(unit).to_f64())).collect();
                contributions.push(Contribution { variable, state, hops: hops.clone(), amounts });
            }
        }
        Explanation::Sum { contributions, are_shares }
    }
}

fn sum(amounts: &[Wide]) -> Wide {
    amounts.iter().fold(Wide::of(0.0), |sum, &amount| sum.plus(amount))
}
