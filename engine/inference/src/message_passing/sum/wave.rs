//! One wave, from a start value to the target's values.
//!
//! A node sends to each neighbour from which it has received nothing, so the wave moves through layers of values and
//! of rows by turns. Each edge is used at most twice, however deep the wave runs.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use arcwright_model::InstanceGraph;
use arcwright_schema::{StateCode, VariableId};

use super::edges::Edges;
use crate::exact::{Number, SAFE_TOTALS, Weight, Wide};

/// The hops that are told apart. Any later ones count as one more.
const HOPS_LISTED: usize = 10;
const NOT_REACHED: u32 = u32::MAX;

/// What each of the target's states received, for those that received anything.
type Amounts = Vec<(StateCode, Wide)>;

#[derive(Debug)]
pub(super) struct Wave {
    pub totals: Amounts,
    pub deliveries: Vec<(RangeInclusive<u32>, Amounts)>,
}

/// The nodes of one side of the graph.
struct Nodes<N> {
    /// The round in which each node received. It receives in no other.
    rounds: Vec<u32>,
    amounts: Vec<N>,
    /// Those that received in the latest round.
    front: Vec<u32>,
}

impl<N: Number> Nodes<N> {
    fn new(count: usize) -> Self {
        Self { rounds: vec![NOT_REACHED; count], amounts: vec![N::of(0.0); count], front: Vec::new() }
    }

    /// Does nothing to a node of an earlier round, since that is one which sent to the sender.
    #[inline(always)]
    fn receive(&mut self, node: usize, round: u32, amount: N) {
        if self.rounds[node] == NOT_REACHED {
            (self.rounds[node], self.amounts[node]) = (round, amount);
            self.front.push(node as u32);
        } else if self.rounds[node] == round {
            self.amounts[node] = self.amounts[node].plus(amount);
        }
    }

    /// The front in ascending order, with what each of its nodes received.
    fn advance(&mut self) -> Vec<(u32, N)> {
        self.front.sort();
        self.front.drain(..).map(|node| (node, self.amounts[node as usize])).collect()
    }
}

impl Wave {
    pub fn run(graph: &InstanceGraph, edges: &Edges, start: usize, target: VariableId) -> Self {
        let in_floats = Self::spread(graph, edges, start, target, |sent: f64| SAFE_TOTALS.contains(&sent));
        in_floats
            .or_else(|| Self::spread(graph, edges, start, target, |_: Wide| true))
            .expect("wide numbers always fit")
    }

    /// `None` as soon as a message does not `fit` its kind of number.
    fn spread<N: Number>(
        graph: &InstanceGraph,
        edges: &Edges,
        start: usize,
        target: VariableId,
        fits: impl Fn(N) -> bool,
    ) -> Option<Self> {
        let (dilation, weights) = (N::of(graph.dilation(target)), &graph.rows().weights);
        let (mut values, mut rows) = (Nodes::<N>::new(edges.value_count()), Nodes::<N>::new(weights.len()));
        let mut arrivals = Nodes::<N>::new(graph.schema()[target].state_count());
        let (mut deliveries, mut rows_left) = (Deliveries::default(), weights.len());
        values.rounds[start] = 0;
        let mut senders = vec![(start as u32, N::of(1.0))];
        for round in 1.. {
            for &(value, sent) in &senders {
                fits(sent).then_some(())?;
                edges.rows(value as usize).iter().for_each(|&row| rows.receive(row as usize, round, sent));
            }
            senders = rows.advance();
            // Each of the equal rows that a node stands for has received the same, and sends the same.
            for (row, sent) in &mut senders {
                *sent = sent.times(N::of(weights[*row as usize] as f64 * graph.weight_unit())).times(dilation);
                fits(*sent).then_some(())?;
            }
            let send = |variable: VariableId, to: &mut Nodes<N>, first_node: usize| {
                let cells = senders.iter().map(|&(row, sent)| (graph.column(variable)[row as usize], sent));
                let cells = cells.filter(|&(state, _)| state != StateCode::MISSING.0);
                cells.for_each(|(state, sent)| to.receive(first_node + usize::from(state), round, sent));
            };
            // The target's values receive in every round, and send nothing.
            send(target, &mut arrivals, 0);
            let arrived = arrivals.advance();
            arrived.iter().for_each(|&(state, _)| arrivals.rounds[state as usize] = NOT_REACHED);
            deliveries.add(2 * round - 1, &arrived);

            rows_left -= senders.len();
            if senders.is_empty() || rows_left == 0 {
                break;
            }
            for variable in graph.schema().ids().filter(|&variable| variable != target) {
                send(variable, &mut values, edges.values(variable).start);
            }
            senders = values.advance();
            senders.iter_mut().for_each(|(_, sent)| *sent = sent.times(dilation));
        }
        Some(deliveries.finish())
    }

    pub fn memory_bytes(&self) -> usize {
        const OVERHEAD: usize = 96;
        let lists = self.deliveries.iter().map(|(_, amounts)| amounts).chain([&self.totals]);
        lists.map(|amounts| OVERHEAD + size_of_val(&amounts[..])).sum()
    }
}

#[derive(Default)]
struct Deliveries {
    totals: BTreeMap<StateCode, Wide>,
    by_hops: Vec<(RangeInclusive<u32>, BTreeMap<StateCode, Wide>)>,
}

impl Deliveries {
    fn add<N: Number>(&mut self, hop: u32, arrived: &[(u32, N)]) {
        if !arrived.is_empty() && self.by_hops.len() <= HOPS_LISTED {
            self.by_hops.push((hop..=hop, BTreeMap::new()));
        }
        let Some((hops, amounts)) = self.by_hops.last_mut() else { return };
        for &(state, amount) in arrived {
            *hops = *hops.start()..=hop;
            for sums in [&mut *amounts, &mut self.totals] {
                let sum = sums.entry(StateCode(state as u16)).or_insert(Wide::of(0.0));
                *sum = sum.plus(amount.to_wide());
            }
        }
    }

    fn finish(self) -> Wave {
        let deliveries = self.by_hops.into_iter().map(|(hops, amounts)| (hops, amounts.into_iter().collect()));
        Wave { totals: self.totals.into_iter().collect(), deliveries: deliveries.collect() }
    }
}
