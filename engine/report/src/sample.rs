//! Rows drawn from a network, which give any family's joint distribution at a cost that is linear in the network.

use std::sync::Arc;

use arcwright_inference::{CompiledModel, DEFAULT_MEMORY_BUDGET, InferenceError, Observations, Query};
use arcwright_model::Network;
use arcwright_schema::VariableId;
use foldhash::HashMap;

/// Wide networks get fewer rows, within these bounds.
const CELLS: usize = 1 << 25;
const ROWS: (usize, usize) = (1 << 11, 1 << 16);

pub(crate) struct Sample<'a> {
    pub network: &'a Network,
    pub rows: usize,
    model: CompiledModel,
    columns: Vec<Vec<u16>>,
}

/// A conditional mutual information, in nats a row.
#[derive(Clone, Copy)]
pub(crate) struct Information {
    pub nats: f64,
    /// How many of its parameters the sample reaches.
    pub degrees: f64,
}

impl<'a> Sample<'a> {
    pub fn new(network: &'a Arc<Network>) -> Result<Self, InferenceError> {
        let model = CompiledModel::new(network.clone(), DEFAULT_MEMORY_BUDGET)?;
        let rows = (CELLS / network.schema().len()).clamp(ROWS.0, ROWS.1);
        let columns = model.sample(&Observations::default(), 0, 0..rows as u64)?.columns;
        Ok(Self { network, rows, model, columns })
    }

    /// Each variable's distribution, by inference rather than from the rows, and whether that was exact.
    pub fn marginals(&self) -> Result<(Vec<Vec<f64>>, bool), InferenceError> {
        let answer = self.model.query(&Query::default())?;
        let is_exact = answer.outcome == arcwright_inference::Outcome::Exact;
        Ok((answer.posteriors.into_iter().map(|(_, probabilities)| probabilities).collect(), is_exact))
    }

    pub fn column(&self, variable: VariableId) -> &[u16] {
        &self.columns[variable.index()]
    }

    /// `I(a; b | given) = H(a, given) + H(b, given) − H(given) − H(a, b, given)`, less its bias (Miller–Madow).
    pub fn information(&self, a: VariableId, b: VariableId, given: impl Iterator<Item = VariableId>) -> Information {
        let with = |keys: &[u64], id| {
            let mut keys = keys.to_vec();
            extend(&mut keys, self.column(id).iter().map(|&state| state.into()));
            keys
        };
        let base = given.fold(vec![0; self.rows], |keys, id| with(&keys, id));
        let (with_a, with_b) = (with(&base, a), with(&base, b));
        let [(h_a, n_a), (h_b, n_b), (h, n), (h_ab, n_ab)] = [&with_a, &with_b, &base, &with(&with_a, b)].map(|keys| {
            let mut counts: HashMap<u64, u32> = HashMap::default();
            keys.iter().for_each(|&key| *counts.entry(key).or_default() += 1);
            // Sorted, so that the sum has the same bits in every run.
            let mut counts: Vec<u32> = counts.into_values().collect();
            counts.sort_unstable();
            let shares = counts.iter().map(|&count| f64::from(count) / self.rows as f64);
            (shares.map(|share| -share * share.ln()).sum::<f64>(), counts.len() as f64)
        });
        let degrees = (n_ab + n - n_a - n_b).max(1.0);
        Information { nats: (h_a + h_b - h - h_ab - degrees / (2.0 * self.rows as f64)).max(0.0), degrees }
    }

    /// How much a parent tells of its child, beyond what the other parents tell.
    pub fn arc_information(&self, parent: VariableId, child: VariableId) -> Information {
        self.information(parent, child, self.network.dag().parents(child).iter().copied().filter(|&it| it != parent))
    }
}

/// Mixes one more state into each row's key for a combination of states.
pub(crate) fn extend(keys: &mut [u64], states: impl Iterator<Item = u64>) {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    keys.iter_mut().zip(states).for_each(|(key, state)| *key = (key.rotate_left(29) ^ (state + 1)).wrapping_mul(ODD));
}
