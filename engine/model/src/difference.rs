//! How two graphs over the same variables differ.

use arcwright_schema::VariableId;
use foldhash::HashSet;

use crate::Dag;

/// What became of each arc, as `(parent, child)`, on the way from one graph to another.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ArcChanges {
    pub shared: Vec<(VariableId, VariableId)>,
    /// As they point in the second graph.
    pub reversed: Vec<(VariableId, VariableId)>,
    pub added: Vec<(VariableId, VariableId)>,
    pub lost: Vec<(VariableId, VariableId)>,
}

impl ArcChanges {
    pub fn new(from: &Dag, to: &Dag) -> Self {
        let mut unmatched: HashSet<_> = from.arcs().collect();
        let mut changes = Self::default();
        for (parent, child) in to.arcs() {
            let kind = if unmatched.remove(&(parent, child)) {
                &mut changes.shared
            } else if unmatched.remove(&(child, parent)) {
                &mut changes.reversed
            } else {
                &mut changes.added
            };
            kind.push((parent, child));
        }
        changes.lost = from.arcs().filter(|arc| unmatched.contains(arc)).collect();
        changes
    }
}

/// Pairs adjacent in both graphs, over pairs adjacent in either; 1 if neither has an arc.
pub fn overlap(a: &Dag, b: &Dag) -> f64 {
    let ArcChanges { shared, reversed, added, lost } = ArcChanges::new(a, b);
    let both = shared.len() + reversed.len();
    match both + added.len() + lost.len() {
        0 => 1.0,
        either => both as f64 / either as f64,
    }
}

/// The structural Hamming distance: the number of pairs that differ between the graphs' equivalence classes.
pub fn shd(a: &Dag, b: &Dag) -> usize {
    let (a, b) = (class_arcs(a), class_arcs(b));
    let pairs = a.symmetric_difference(&b).map(|&(from, to)| (from.min(to), from.max(to)));
    pairs.collect::<HashSet<_>>().len()
}

/// Every arc of every equivalent graph, so an undirected edge is there both ways.
fn class_arcs(dag: &Dag) -> HashSet<(VariableId, VariableId)> {
    dag.arcs().chain(dag.reversible_arcs().into_iter().map(|(parent, child)| (child, parent))).collect()
}
