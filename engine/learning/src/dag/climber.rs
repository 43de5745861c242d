//! A graph, and the moves that would improve it.

use std::rc::Rc;

use arcwright_model::Dag;
use arcwright_schema::VariableId;
use arcwright_stats::Family;

use super::reach::Reach;
use crate::memo::{Memo, Node};
use crate::moves::TieBreak;
use crate::{Move, MoveKind, Statistics};

const KINDS: [MoveKind; 3] = [MoveKind::Remove, MoveKind::Reverse, MoveKind::Add];

#[derive(Clone)]
pub(crate) struct Climber {
    nodes: Vec<Rc<Node>>,
    reach: Reach,
    /// The children whose neighbourhood is unknown. No move touches their families.
    waiting: Vec<VariableId>,
    /// By kind and child, the best gain if cycles were allowed.
    best_gains: [Vec<f64>; 3],
    /// The same, lowered where the best moves turned out to close a cycle. Only losing an arc can raise it again.
    ceilings: [Vec<f64>; 3],
}

impl Climber {
    pub fn new<S: Statistics>(start: &Dag, memo: &mut Memo<S>) -> Self {
        let ids = || (0..start.len()).map(VariableId::new);
        let nodes = ids().map(|child| memo.node(Family::new(child, start.parents(child).iter().copied()))).collect();
        let zeros = || KINDS.map(|_| vec![0.0; start.len()]);
        Self { nodes, reach: Reach::new(start), waiting: ids().collect(), best_gains: zeros(), ceilings: zeros() }
    }

    pub fn into_nodes(self) -> Vec<Rc<Node>> {
        self.nodes
    }

    pub fn waiting(&self) -> impl ExactSizeIterator<Item = &Rc<Node>> {
        self.waiting.iter().map(|child| &self.nodes[child.index()])
    }

    /// Takes in the neighbourhoods that were awaited.
    pub fn resume(&mut self) {
        std::mem::take(&mut self.waiting).into_iter().for_each(|child| self.family_changed(child));
    }

    /// The best move of these kinds that leaves the graph acyclic, if one gains.
    pub fn best(&mut self, kinds: &[MoveKind], ties: &TieBreak) -> Option<Move> {
        const GLANCE: usize = 16;
        let (mut best, mut contenders) = (0.0, Vec::new());
        for &kind in kinds {
            for start in (0..self.nodes.len()).step_by(GLANCE) {
                // Nearly all children are out of the running, which one vector comparison shows for several.
                let children = start..self.nodes.len().min(start + GLANCE);
                let floor = ties.epsilon.max(best - ties.epsilon);
                if !self.ceilings[kind as usize][children.clone()].iter().fold(false, |any, &it| any | (it >= floor)) {
                    continue;
                }
                for child in children {
                    if ties.contends(self.ceilings[kind as usize][child], best) {
                        let ceiling = self.list_contenders(kind, VariableId::new(child), best, ties, &mut contenders);
                        self.ceilings[kind as usize][child] = ceiling;
                        best = best.max(ceiling);
                    }
                }
            }
        }
        ties.choose(&contenders)
    }

    /// Lists the child's legal moves that contend with `best`, and returns a bound on their gain that is exact if
    /// any does.
    fn list_contenders(
        &self,
        kind: MoveKind,
        child: VariableId,
        best: f64,
        ties: &TieBreak,
        list: &mut Vec<Move>,
    ) -> f64 {
        let mut ceiling = 0.0;
        self.visit_moves(kind, child, |step| {
            let contends = ties.contends(step.gain, best.max(ceiling));
            let is_legal = contends && self.keeps_acyclic(&step);
            if is_legal {
                list.push(step);
            }
            if is_legal || !contends {
                ceiling = step.gain.max(ceiling);
            }
            contends
        });
        ceiling
    }

    /// Shows `visit` the moves of arcs into `child`. Additions come best first, until it returns false.
    fn visit_moves(&self, kind: MoveKind, child: VariableId, mut visit: impl FnMut(Move) -> bool) {
        let node = &self.nodes[child.index()];
        let Some(neighbourhood) = node.neighbourhood() else { return };
        if kind == MoveKind::Add {
            neighbourhood.additions.iter().all(|it| visit(Move { kind, parent: it.parent, child, gain: it.gain }));
            return;
        }
        for (&parent, &removal_gain) in node.family.parents().iter().zip(&neighbourhood.removal_gains) {
            let gain = if kind == MoveKind::Remove {
                Some(removal_gain)
            } else {
                self.reversal_gain(parent, child, removal_gain)
            };
            gain.map(|gain| visit(Move { kind, parent, child, gain }));
        }
    }

    /// `None` if it is no gain, or if the new arc gains nothing, since the removal alone is then preferred.
    fn reversal_gain(&self, parent: VariableId, child: VariableId, removal_gain: f64) -> Option<f64> {
        let additions = &self.nodes[parent.index()].neighbourhood()?.additions;
        let mut sufficient = additions.iter().take_while(|addition| addition.gain + removal_gain > 0.0);
        sufficient.find(|addition| addition.parent == child).map(|addition| addition.gain + removal_gain)
    }

    fn keeps_acyclic(&self, &Move { kind, parent, child, .. }: &Move) -> bool {
        let parents = self.nodes[child.index()].family.parents();
        match kind {
            MoveKind::Remove => true,
            MoveKind::Reverse => !parents.iter().any(|&other| self.reach.has_path(parent, other)),
            MoveKind::Add => !self.reach.has_path(child, parent),
        }
    }

    pub fn apply<S: Statistics>(&mut self, &Move { kind, parent, child, .. }: &Move, memo: &mut Memo<S>) {
        if kind != MoveKind::Add {
            self.reach.remove_arc(parent, child);
            self.ceilings.clone_from(&self.best_gains);
            self.replace(memo.node(self.nodes[child.index()].family.without(parent)));
        }
        if kind != MoveKind::Remove {
            let (parent, child) = if kind == MoveKind::Reverse { (child, parent) } else { (parent, child) };
            self.reach.add_arc(parent, child);
            self.replace(memo.node(self.nodes[child.index()].family.with(parent)));
        }
    }

    fn replace(&mut self, node: Rc<Node>) {
        let child = node.family.child();
        if node.neighbourhood().is_none() {
            self.waiting.push(child);
        }
        self.nodes[child.index()] = node;
        self.family_changed(child);
    }

    /// Reversing an arc out of `variable` changes its family too, so those moves are reconsidered with its own.
    fn family_changed(&mut self, variable: VariableId) {
        let outgoing: Vec<_> = self.reach.children(variable).map(|child| (MoveKind::Reverse, child)).collect();
        for (kind, child) in KINDS.map(|kind| (kind, variable)).into_iter().chain(outgoing) {
            let mut best = 0.0;
            self.visit_moves(kind, child, |step| {
                best = step.gain.max(best);
                false
            });
            self.best_gains[kind as usize][child.index()] = best;
            self.ceilings[kind as usize][child.index()] = best;
        }
    }
}
