//! K2, and K2-transfer. Plain K2 is the transfer of a graph with no arcs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

use arcwright_model::Dag;
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::Family;

use crate::memo::Node;
use crate::moves::TieBreak;
use crate::search::Search;
use crate::{LearnError, Move, MoveKind, Statistics, some_names};

/// Gives each variable first its best source parents, and then the best of all earlier variables.
pub(crate) fn run<S: Statistics>(
    search: &mut Search<S>,
    order: &[VariableId],
    source: &Dag,
) -> Result<Vec<Rc<Node>>, S::Error> {
    let places = places(&order_by_source(order, source));
    let mut nodes: Vec<_> =
        (0..order.len()).map(|child| search.memo.node(Family::new(VariableId::new(child), []))).collect();
    grow(search, order, &mut nodes, |parent, child| source.parents(child).contains(&parent))?;
    grow(search, order, &mut nodes, |parent, child| places[parent.index()] < places[child.index()])?;
    Ok(nodes)
}

/// K2's loop. No variable's choice affects another's, so they all advance together, one batch for each parent.
fn grow<S: Statistics>(
    search: &mut Search<S>,
    order: &[VariableId],
    nodes: &mut [Rc<Node>],
    allowed: impl Fn(VariableId, VariableId) -> bool,
) -> Result<(), S::Error> {
    let mut growing = order.to_vec();
    while !growing.is_empty() {
        search.memo.fetch(nodes.iter())?;
        growing.retain(|child| {
            let node = &mut nodes[child.index()];
            let Some(step) = best_addition(node, &search.ties, |parent| allowed(parent, *child)) else { return false };
            search.record(&step);
            *node = search.memo.node(node.family.with(step.parent));
            true
        });
    }
    Ok(())
}

fn best_addition(node: &Node, ties: &TieBreak, allowed: impl Fn(VariableId) -> bool) -> Option<Move> {
    let child = node.family.child();
    let mut additions = node.fetched().additions.iter().filter(|addition| allowed(addition.parent)).peekable();
    let best = additions.peek()?.gain;
    let tied = additions.take_while(|addition| ties.contends(addition.gain, best));
    let moves: Vec<_> = tied.map(|it| Move { kind: MoveKind::Add, parent: it.parent, child, gain: it.gain }).collect();
    ties.choose(&moves)
}

/// Keeps taking the first variable of `order` whose source parents are all placed.
fn order_by_source(order: &[VariableId], source: &Dag) -> Vec<VariableId> {
    let places = places(order);
    let mut unplaced_parents: Vec<usize> = order.iter().map(|&id| source.parents(id).len()).collect();
    let mut ready: BinaryHeap<_> =
        (0..order.len()).filter(|&place| unplaced_parents[place] == 0).map(Reverse).collect();
    let mut placed = Vec::with_capacity(order.len());
    while let Some(Reverse(place)) = ready.pop() {
        placed.push(order[place]);
        for child_place in source.children(order[place]).iter().map(|child| places[child.index()]) {
            unplaced_parents[child_place] -= 1;
            if unplaced_parents[child_place] == 0 {
                ready.push(Reverse(child_place));
            }
        }
    }
    placed
}

fn places(order: &[VariableId]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, id)| places[id.index()] = place);
    places
}

/// The named variables, and then the others in the table's order.
pub(crate) fn complete_order(
    schema: &Schema,
    names: &[String],
    notices: &mut Vec<String>,
) -> Result<Vec<VariableId>, LearnError> {
    let (mut order, mut is_named) = (Vec::new(), vec![false; schema.len()]);
    for name in names {
        let id = schema.require(name).map_err(LearnError::UnknownInOrder)?;
        if std::mem::replace(&mut is_named[id.index()], true) {
            return Err(LearnError::RepeatedInOrder(name.clone()));
        }
        order.push(id);
    }
    order.extend(schema.ids().filter(|id| !is_named[id.index()]));
    if (1..order.len()).contains(&names.len()) {
        let others = some_names(order[names.len()..].iter().map(|&id| schema[id].name.as_str()));
        notices.push(format!("--order leaves out {others}, which come last, in the table's order"));
    }
    Ok(order)
}
