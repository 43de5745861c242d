//! K2, and K2-transfer. Plain K2 is the transfer of a graph with no arcs but the required ones.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use arcwright_model::Dag;
use arcwright_schema::VariableId;
use arcwright_stats::Family;
use fastrand::Rng;

use super::memo::Node;
use super::moves::{TieBreak, places};
use super::{Observer, Search, families_of};
use crate::error::some_names;
use crate::knowledge::Knowledge;
use crate::{LearnError, Move, MoveKind, Statistics};

/// Gives each variable first its best source parents, and then the best of all earlier variables.
pub(super) fn run<S: Statistics>(
    search: &Search<S>,
    order: &[VariableId],
    source: &Dag,
    observer: Observer,
) -> Result<Vec<Family>, S::Error> {
    let places = places(&order_by_graph(order, source));
    let mut nodes = search.memo.nodes(families_of(&search.knowledge.required))?;
    grow(search, order, &mut nodes, observer, |parent, child| source.parents(child).contains(&parent))?;
    grow(search, order, &mut nodes, observer, |parent, child| places[parent.index()] < places[child.index()])?;
    Ok(nodes.iter().map(|node| node.family.clone()).collect())
}

pub(super) fn in_random_order<S: Statistics>(search: &Search<S>, rng: &mut Rng) -> Result<Vec<Family>, S::Error> {
    let mut order = search.ties.by_name.clone();
    rng.shuffle(&mut order);
    sort_tiers(search.knowledge, &mut order);
    run(search, &order, &search.knowledge.required, &mut |_| ())
}

/// K2's loop. No variable's choice affects another's, so they all advance together, one batch for each parent.
fn grow<S: Statistics>(
    search: &Search<S>,
    order: &[VariableId],
    nodes: &mut [Arc<Node>],
    observer: Observer,
    allowed: impl Fn(VariableId, VariableId) -> bool,
) -> Result<(), S::Error> {
    let mut growing = order.to_vec();
    while !growing.is_empty() && !search.options.is_late() {
        search.memo.fetch(nodes.iter())?;
        growing.retain(|child| {
            let node = &mut nodes[child.index()];
            let Some(step) = best_addition(node, search.ties, |parent| allowed(parent, *child)) else { return false };
            observer(&step);
            *node = search.memo.node(node.family.with(step.parent));
            true
        });
    }
    Ok(())
}

fn best_addition(node: &Node, ties: &TieBreak, allowed: impl Fn(VariableId) -> bool) -> Option<Move> {
    let child = node.family.child();
    let additions = node.fetched().additions.iter().filter(|addition| allowed(addition.parent));
    let best = additions.clone().next()?.gain;
    let tied = additions.take_while(|addition| ties.contends(addition.gain, best));
    ties.choose(tied.map(|it| Move { kind: MoveKind::Add, parent: it.parent, child, gain: it.gain }))
}

/// Keeps taking the first variable of `order` whose parents in the graph are all placed.
pub(super) fn order_by_graph(order: &[VariableId], graph: &Dag) -> Vec<VariableId> {
    let places = places(order);
    let mut unplaced_parents: Vec<usize> = order.iter().map(|&id| graph.parents(id).len()).collect();
    let mut ready: BinaryHeap<_> =
        (0..order.len()).filter(|&place| unplaced_parents[place] == 0).map(Reverse).collect();
    let mut placed = Vec::with_capacity(order.len());
    while let Some(Reverse(place)) = ready.pop() {
        placed.push(order[place]);
        for child_place in graph.children(order[place]).iter().map(|child| places[child.index()]) {
            unplaced_parents[child_place] -= 1;
            if unplaced_parents[child_place] == 0 {
                ready.push(Reverse(child_place));
            }
        }
    }
    placed
}

/// Puts the variables that have tiers in their tiers' order, in the places that they hold.
fn sort_tiers(knowledge: &Knowledge, order: &mut [VariableId]) {
    let mut tiered: Vec<VariableId> = order.iter().copied().filter(|&id| knowledge.tier(id).is_some()).collect();
    tiered.sort_by_key(|&id| knowledge.tier(id));
    order.iter_mut().filter(|id| knowledge.tier(**id).is_some()).zip(tiered).for_each(|(place, id)| *place = id);
}

/// The variables that `--order` names, and then the others in the table's order.
pub(super) fn complete_order<S: Statistics>(
    search: &Search<S>,
    notices: &mut Vec<String>,
) -> Result<Vec<VariableId>, LearnError> {
    let (schema, names) = (search.statistics.schema(), &search.options.order);
    let (mut order, mut is_named) = (Vec::new(), vec![false; schema.len()]);
    for name in names {
        let id = schema.require(name).map_err(LearnError::unknown_in("--order"))?;
        if std::mem::replace(&mut is_named[id.index()], true) {
            return Err(LearnError::RepeatedName { flag: "--order", name: name.clone() });
        }
        order.push(id);
    }
    order.extend(schema.ids().filter(|id| !is_named[id.index()]));
    sort_tiers(search.knowledge, &mut order[names.len()..]);
    let places = places(&order);
    let goes_back = |&(parent, child): &(VariableId, VariableId)| {
        is_named[parent.index()] && places[parent.index()] > places[child.index()]
    };
    if let Some((parent, child)) = search.knowledge.required.arcs().find(goes_back) {
        let (parent, child) = (&schema[parent].name, &schema[child].name);
        return Err(LearnError::Contradiction(format!("the required arc {parent} -> {child} goes against --order")));
    }
    if (1..order.len()).contains(&names.len()) {
        let others = some_names(order[names.len()..].iter().map(|&id| schema[id].name.as_str()));
        notices.push(format!("--order leaves out {others}, which come last, in the table's order"));
    }
    Ok(order)
}
