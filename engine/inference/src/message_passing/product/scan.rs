//! Counts matches row by row, for one question or for a target that has no index.

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};
use fearless_simd::{Level, dispatch};

use super::Matches;
use crate::message_passing::{Explanation, WeightyRow, evidence};

const ROWS_EXPLAINED: usize = 10;

/// How many evidence values each training row holds.
pub(in crate::message_passing) struct RowMatches {
    counts: Vec<u32>,
    evidence: Vec<(VariableId, StateCode)>,
}

impl RowMatches {
    pub fn new(graph: &InstanceGraph, states: &[u16], target: VariableId) -> Self {
        /// Their counts stay in the first cache while the columns pass.
        const ROWS_AT_ONCE: usize = 4096;
        let (mut counts, evidence) = (vec![0; graph.rows().len()], evidence(states, target));
        dispatch!(Level::new(), _ => {
            for (part, counts) in counts.chunks_mut(ROWS_AT_ONCE).enumerate() {
                for (variable, state) in evidence.clone() {
                    for (count, &cell) in counts.iter_mut().zip(&graph.column(variable)[part * ROWS_AT_ONCE..]) {
                        *count += u32::from(cell == state.0);
                    }
                }
            }
        });
        Self { counts, evidence: evidence.collect() }
    }

    /// Each row that has a value for the target: its number, that value, its matches and its weight.
    fn senders(
        &self,
        graph: &InstanceGraph,
        target: VariableId,
    ) -> impl Iterator<Item = (usize, u16, u32, u64)> + Clone {
        let rows = graph.column(target).iter().zip(&self.counts).zip(&graph.rows().weights).enumerate();
        let rows = rows.map(|(row, ((&state, &count), &weight))| (row, state, count, weight));
        rows.filter(|&(_, state, ..)| state != StateCode::MISSING.0)
    }

    pub fn count(&self, graph: &InstanceGraph, target: VariableId, matches: &mut Matches) {
        matches.reset(graph.schema()[target].state_count(), self.evidence.len());
        for (_, state, count, weight) in self.senders(graph, target) {
            matches.weights[usize::from(state) * matches.levels + count as usize] += weight;
        }
    }

    pub fn explain(&self, graph: &InstanceGraph, target: VariableId) -> Explanation {
        let senders = self.senders(graph, target);
        let best = senders.clone().map(|(_, _, count, _)| count).max().unwrap_or(0);
        let powers = std::iter::successors(Some(1.0), |power| Some(power * graph.dilation(target)));
        let powers: Vec<f64> = powers.take(best as usize + 1).collect();
        let (mut heaviest, mut total) = (Vec::<(f64, usize)>::new(), 0.0);
        for (row, _, count, weight) in senders {
            let sent = weight as f64 * powers[(best - count) as usize];
            total += sent;
            if heaviest.get(ROWS_EXPLAINED - 1).is_none_or(|&(least, _)| sent > least) {
                heaviest.insert(heaviest.partition_point(|&(other, _)| other >= sent), (sent, row));
                heaviest.truncate(ROWS_EXPLAINED);
            }
        }
        let described = |(sent, row): (f64, usize)| WeightyRow {
            cells: graph.rows().columns.iter().map(|column| StateCode(column[row])).collect(),
            weight: graph.rows().weights[row] as f64 * graph.weight_unit(),
            differences: self
                .evidence
                .iter()
                .filter(|(id, state)| graph.column(*id)[row] != state.0)
                .map(|it| it.0)
                .collect(),
            share: sent / total,
        };
        Explanation::Product(heaviest.into_iter().map(described).collect())
    }
}
