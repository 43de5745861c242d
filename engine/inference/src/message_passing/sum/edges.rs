//! The edges of the instance graph from the values' side. The table's own columns are the rows' side.

use std::ops::Range;

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};

/// Values are numbered through all variables, in order.
#[derive(Debug)]
pub(super) struct Edges {
    /// For each variable, and then for the end.
    first_values: Vec<usize>,
    /// For each value its place in `rows`, and then the end.
    starts: Vec<usize>,
    rows: Vec<u32>,
    weights: Vec<u64>,
}

impl Edges {
    pub fn new(graph: &InstanceGraph) -> Self {
        let mut edges = Self { first_values: vec![0], starts: vec![0], rows: Vec::new(), weights: Vec::new() };
        edges.rows.reserve_exact(graph.rows().len() * graph.schema().len());
        for (variable, column) in graph.schema().variables().iter().zip(&graph.rows().columns) {
            let cells = || (0..).zip(column).filter(|(_, state)| **state != StateCode::MISSING.0);
            let mut tallies = vec![(0, 0); variable.state_count()];
            for (row, &state) in cells() {
                let (rows, weight) = &mut tallies[usize::from(state)];
                (*rows, *weight) = (*rows + 1, *weight + graph.rows().weights[row as usize]);
            }
            let (mut next_places, mut end) = (Vec::new(), edges.rows.len());
            for (rows, weight) in tallies {
                next_places.push(end);
                end += rows;
                edges.starts.push(end);
                edges.weights.push(weight);
            }
            edges.first_values.push(edges.weights.len());
            edges.rows.resize(end, 0);
            for (row, &state) in cells() {
                edges.rows[next_places[usize::from(state)]] = row;
                next_places[usize::from(state)] += 1;
            }
        }
        edges
    }

    pub fn value_count(&self) -> usize {
        self.weights.len()
    }

    pub fn values(&self, variable: VariableId) -> Range<usize> {
        self.first_values[variable.index()]..self.first_values[variable.index() + 1]
    }

    pub fn value(&self, variable: VariableId, state: StateCode) -> usize {
        self.values(variable).start + state.index()
    }

    /// The rows that hold the value, ascending.
    pub fn rows(&self, value: usize) -> &[u32] {
        &self.rows[self.starts[value]..self.starts[value + 1]]
    }

    /// The total weight of those rows.
    pub fn weight(&self, value: usize) -> u64 {
        self.weights[value]
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + 2 * size_of_val(&self.starts[..])
    }
}
