//! Lays out an elimination: which factors meet in which bucket, and where each lies in one array of weights.

use std::ops::Range;

use arcwright_schema::VariableId;

use super::order::Orderer;
use super::{Weight, Wide};
use crate::CompiledModel;
use crate::evidence::Evidence;

const NONE: u32 = u32::MAX;

/// A hidden variable, numbered in the order that the plan met it.
type Node = u32;

/// A table with its observed variables fixed.
pub(super) struct Slice {
    pub table: VariableId,
    pub first_cell: usize,
    /// In `Plan::slice_axes`.
    pub axes: Range<usize>,
    pub offset: usize,
}

/// A hidden variable of a slice.
#[derive(Clone, Copy)]
pub(super) struct SliceAxis {
    node: Node,
    pub states: usize,
    /// In the table.
    pub stride: usize,
}

/// A function of some nodes, with a weight for each combination of their states. The nodes are in the order of their
/// elimination, and the first varies fastest, so a bucket finds its variable's states side by side.
struct Factor {
    offset: usize,
    /// In `Plan::factor_nodes`.
    nodes: Range<usize>,
    /// Whether it is the message of a bucket that the second pass visits.
    leads_to_target: bool,
    /// The next factor in the same bucket.
    next: u32,
}

/// Multiplies its factors and sums one variable out, which leaves a message over the rest of their variables.
pub(super) struct Bucket {
    pub variable: VariableId,
    pub states: usize,
    /// The message's variables, in `Plan::scopes`. The first varies fastest.
    pub scope: Range<usize>,
    pub message: Range<usize>,
    pub factors: usize,
    /// How many of the factors, from the first, lead to a target.
    pub factors_to_targets: usize,
    pub is_target: bool,
    /// The start in `Plan::layouts` of rows with an entry for each factor: its offset, and then its stride for each
    /// variable of the scope.
    pub layout: usize,
}

impl Bucket {
    pub fn leads_to_target(&self) -> bool {
        self.is_target || self.factors_to_targets > 0
    }
}

/// Its buffers serve case after case, so that planning allocates nothing.
#[derive(Default)]
pub(crate) struct Plan {
    pub(super) slices: Vec<Slice>,
    /// They match the start of `factor_nodes`.
    pub(super) slice_axes: Vec<SliceAxis>,
    /// The tables with nothing hidden, and their one cell.
    pub(super) constants: Vec<(VariableId, usize)>,
    /// The offset of each of the evidence's likelihoods.
    pub(super) likelihoods: Vec<usize>,
    pub(super) buckets: Vec<Bucket>,
    /// Variables with their state counts.
    pub(super) scopes: Vec<(VariableId, usize)>,
    pub(super) layouts: Vec<usize>,
    /// The length of the array of weights.
    pub(super) weights: usize,
    factors: Vec<Factor>,
    factor_nodes: Vec<Node>,
    node_of: Vec<Node>,
    variables: Vec<VariableId>,
    states: Vec<f32>,
    nodes: Vec<NodeUse>,
    orderer: Orderer,
}

#[derive(Clone, Copy)]
struct NodeUse {
    step: u32,
    first_factor: u32,
    factors: u32,
    is_target: bool,
    /// The node's row in the layout of the bucket in hand.
    row: u32,
}

impl Plan {
    /// Plans to sum out all that `tables` hide. Fails, having used little memory, if its factors would pass the limit.
    pub fn make(
        &mut self,
        model: &CompiledModel,
        evidence: Evidence,
        tables: &[VariableId],
        targets: &[VariableId],
        cell_limit: f64,
    ) -> bool {
        self.cut_tables(model, evidence, tables);
        if Orderer::bytes(self.variables.len()) > model.memory_budget {
            return false;
        }
        self.orderer.reset(self.variables.len());
        for factor in &self.factors {
            let nodes = &self.factor_nodes[factor.nodes.clone()];
            for (position, &node) in nodes.iter().enumerate() {
                nodes[..position].iter().for_each(|&other| self.orderer.join(node, other));
            }
        }
        // A lone target goes last, where it needs no second pass.
        let last = if let [target] = targets { Some(self.node_of[target.index()]) } else { None };
        let fits = self.orderer.choose(&self.states, last, cell_limit - self.weights as f64);
        if fits {
            self.fill_buckets(targets);
        }
        fits
    }

    /// A measure of the time that a pass takes.
    pub fn clique_cells(&self) -> f64 {
        self.orderer.best.cells
    }

    /// The product of the tables that have nothing hidden.
    pub fn constant(&self, model: &CompiledModel) -> Wide {
        let cells = self.constants.iter().map(|&(table, cell)| Wide::of(model.network.table(table)[cell]));
        cells.fold(Wide::of(1.0), Wide::times)
    }

    fn cut_tables(&mut self, model: &CompiledModel, evidence: Evidence, tables: &[VariableId]) {
        self.node_of.resize(model.families.len(), NONE);
        self.variables.drain(..).for_each(|variable| self.node_of[variable.index()] = NONE);
        self.states.clear();
        self.slices.clear();
        self.slice_axes.clear();
        self.constants.clear();
        self.likelihoods.clear();
        self.factors.clear();
        self.factor_nodes.clear();
        self.weights = 0;
        for &table in tables {
            let (first_axis, mut first_cell, mut cells) = (self.slice_axes.len(), 0, 1);
            for axis in &model.family(table).members {
                if evidence.is_hidden(axis.variable) {
                    let states = model.family(axis.variable).states;
                    let node = self.push_node(axis.variable, states);
                    self.slice_axes.push(SliceAxis { node, states, stride: axis.stride as usize });
                    cells *= states;
                } else {
                    first_cell += usize::from(evidence.states[axis.variable.index()]) * axis.stride as usize;
                }
            }
            let axes = first_axis..self.slice_axes.len();
            if axes.is_empty() {
                self.constants.push((table, first_cell));
            } else {
                let offset = self.push_factor(axes.len(), cells, false);
                self.slices.push(Slice { table, first_cell, axes, offset });
            }
        }
        for likelihood in evidence.likelihoods {
            self.push_node(likelihood.variable, likelihood.weights.len());
            let offset = self.push_factor(1, likelihood.weights.len(), false);
            self.likelihoods.push(offset);
        }
    }

    fn push_node(&mut self, variable: VariableId, states: usize) -> Node {
        let node = &mut self.node_of[variable.index()];
        if *node == NONE {
            *node = self.variables.len() as Node;
            self.variables.push(variable);
            self.states.push(states as f32);
        }
        self.factor_nodes.push(*node);
        *node
    }

    /// Makes a factor of the nodes last pushed, and returns its offset.
    fn push_factor(&mut self, nodes: usize, cells: usize, leads_to_target: bool) -> usize {
        let (offset, end) = (self.weights, self.factor_nodes.len());
        self.factors.push(Factor { offset, nodes: end - nodes..end, leads_to_target, next: NONE });
        self.weights += cells;
        offset
    }

    /// Puts a factor in the bucket of its first node to be summed out.
    fn deliver(&mut self, index: usize) {
        let factor = &mut self.factors[index];
        if let Some(&node) = self.factor_nodes[factor.nodes.clone()].first() {
            let bucket = &mut self.nodes[node as usize];
            factor.next = std::mem::replace(&mut bucket.first_factor, index as u32);
            bucket.factors += 1;
        }
    }

    fn fill_buckets(&mut self, targets: &[VariableId]) {
        let mut order = std::mem::take(&mut self.orderer.best);
        self.buckets.clear();
        self.scopes.clear();
        self.layouts.clear();
        self.nodes.clear();
        let unused = NodeUse { step: 0, first_factor: NONE, factors: 0, is_target: false, row: 0 };
        self.nodes.resize(self.variables.len(), unused);
        for (step, &(node, _)) in order.steps.iter().enumerate() {
            self.nodes[node as usize].step = step as u32;
        }
        for target in targets {
            if let Some(node) = self.nodes.get_mut(self.node_of[target.index()] as usize) {
                node.is_target = true;
            }
        }
        for slice in &self.slices {
            self.slice_axes[slice.axes.clone()].sort_unstable_by_key(|axis| self.nodes[axis.node as usize].step);
        }
        self.factor_nodes.iter_mut().zip(&self.slice_axes).for_each(|(node, axis)| *node = axis.node);
        (0..self.factors.len()).for_each(|factor| self.deliver(factor));
        let mut start = 0;
        for &(node, end) in &order.steps {
            let scope = &mut order.neighbours[start..end as usize];
            scope.sort_unstable_by_key(|&other| self.nodes[other as usize].step);
            self.push_bucket(node as usize, scope);
            start = end as usize;
        }
        self.orderer.best = order;
    }

    fn push_bucket(&mut self, node: usize, scope: &[Node]) {
        let (first_in_scope, mut cells) = (self.scopes.len(), 1);

        for (position, &other) in scope.iter().enumerate() {
            let states = self.states[other as usize] as usize;
            self.nodes[other as usize].row = 1 + position as u32;
            self.scopes.push((self.variables[other as usize], states));
            self.factor_nodes.push(other);
            cells *= states;
        }

        let NodeUse { first_factor, factors, is_target, .. } = self.nodes[node];
        let (factors, layout) = (factors as usize, self.layouts.len());
        self.layouts.resize(layout + (1 + scope.len()) * factors, 0);
        let rows = &mut self.layouts[layout..];
        let (mut next, mut free_columns) = (first_factor, 0..factors);
        while let Some(factor) = self.factors.get(next as usize) {
            let column = if factor.leads_to_target { free_columns.next() } else { free_columns.next_back() };
            let (column, mut stride) = (column.unwrap_or_default(), self.states[node] as usize);
            rows[column] = factor.offset;
            for &member in &self.factor_nodes[factor.nodes.start + 1..factor.nodes.end] {
                rows[self.nodes[member as usize].row as usize * factors + column] = stride;
                stride *= self.states[member as usize] as usize;
            }
            next = factor.next;
        }

        let bucket = Bucket {
            variable: self.variables[node],
            states: self.states[node] as usize,
            scope: first_in_scope..self.scopes.len(),
            message: self.weights..self.weights + cells,
            factors,
            factors_to_targets: free_columns.start,
            is_target,
            layout,
        };
        self.push_factor(scope.len(), cells, bucket.leads_to_target());
        self.deliver(self.factors.len() - 1);
        self.buckets.push(bucket);
    }
}
