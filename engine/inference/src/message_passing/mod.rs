//! Inference by passing messages on the instance graph, from the evidence to the target's values.

mod batches;
mod explanation;
mod product;
mod query;
mod sum;

use std::sync::Arc;

use arcwright_model::{Combine, InstanceGraph};
use arcwright_schema::{Schema, StateCode, VariableId};

pub use explanation::{Contribution, Explanation, WeightyRow};
pub use product::choose_dilation;
pub use query::Message;

use product::{Products, Scratch};
use sum::Waves;

/// An instance graph that is ready for questions. Threads share it.
#[derive(Debug)]
pub struct MessagePassing {
    graph: Arc<InstanceGraph>,
    method: Method,
}

#[derive(Debug)]
enum Method {
    Product(Products),
    Sum(Box<Waves>),
}

impl MessagePassing {
    /// What is kept from one question for the next takes at most `memory_budget` bytes. No answer depends on that.
    pub fn new(graph: Arc<InstanceGraph>, memory_budget: u64) -> Self {
        let method = match graph.combine() {
            Combine::Product => Method::Product(Products::new(&graph, memory_budget)),
            Combine::Sum => Method::Sum(Box::new(Waves::new(&graph, memory_budget))),
        };
        Self { graph, method }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.graph.schema()
    }

    /// About how much memory the model holds once every target has been asked for.
    pub fn memory_bytes(&self) -> usize {
        let rows = self.graph.rows();
        let kept = match &self.method {
            Method::Product(products) => products.memory_bytes(&self.graph),
            Method::Sum(waves) => waves.memory_bytes(),
        };
        rows.len() * (size_of::<u64>() + size_of::<u16>() * rows.columns.len()) + kept
    }

    /// The distribution of one of a table's cells, given the other `states`. It is never the missing state.
    /// Says whether the evidence reaches any value.
    fn cell_posterior(&self, states: &[u16], target: VariableId, scratch: &mut Scratch, out: &mut [f64]) -> bool {
        let excluded: Option<StateCode> = self.schema()[target].missing_state;
        match &self.method {
            Method::Product(products) => products.matches(&self.graph, states, target, scratch).posterior(
                self.graph.dilation(target),
                excluded,
                out,
            ),
            Method::Sum(waves) => waves.posterior(&self.graph, states, target, excluded, out),
        }
    }
}

/// The observed values, other than the target's own.
fn evidence(states: &[u16], target: VariableId) -> impl Iterator<Item = (VariableId, StateCode)> + Clone {
    let cells = states.iter().enumerate().map(|(index, &state)| (VariableId::new(index), StateCode(state)));
    cells.filter(move |&(variable, state)| state != StateCode::MISSING && variable != target)
}
