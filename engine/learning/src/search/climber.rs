//! A graph, and the moves that would improve it.

use std::sync::Arc;

use arcwright_schema::VariableId;
use arcwright_stats::Family;

use super::ceilings::Ceilings;
use super::graph;
use super::memo::{Memo, Node};
use super::moves::TieBreak;
use super::reach::Reach;
use crate::{LearnError, Move, MoveKind, Statistics};

const KINDS: [MoveKind; 3] = [MoveKind::Remove, MoveKind::Reverse, MoveKind::Add];
const NO_MOVE: f64 = f64::NEG_INFINITY;

#[derive(Clone)]
pub(super) struct Climber {
    nodes: Vec<Arc<Node>>,
    reach: Reach,
    /// The children whose neighbourhood is unknown. No move touches their families.
    waiting: Vec<VariableId>,
    /// By kind and child, the best gain if cycles were allowed.
    best_gains: [Ceilings; 3],
    /// The same, lowered where the best moves turned out to close a cycle. Only losing an arc can raise it again.
    ceilings: [Ceilings; 3],
    least_gain: f64,
    /// Pairs of variables between which nothing may change.
    banned: Vec<(VariableId, VariableId)>,
}

impl Climber {
    pub fn new<S: Statistics>(start: &[Family], memo: &Memo<S>, ties: &TieBreak) -> Result<Self, LearnError> {
        let no_moves = || KINDS.map(|_| Ceilings::new(start.len()));
        Ok(Self {
            nodes: start.iter().map(|family| memo.node(family.clone())).collect(),
            reach: Reach::new(&graph(start)?),
            waiting: start.iter().map(Family::child).collect(),
            best_gains: no_moves(),
            ceilings: no_moves(),
            least_gain: ties.least_gain,
            banned: Vec::new(),
        })
    }

    pub fn families(&self) -> Vec<Family> {
        self.nodes.iter().map(|node| node.family.clone()).collect()
    }

    /// Replaces the banned pairs.
    pub fn ban(&mut self, pairs: &[(VariableId, VariableId)]) {
        pairs.clone_into(&mut self.banned);
        self.ceilings.clone_from(&self.best_gains);
    }

    fn is_banned(&self, &Move { parent, child, .. }: &Move) -> bool {
        self.banned.iter().any(|&pair| pair == (parent, child) || pair == (child, parent))
    }

    pub fn waiting(&self) -> impl ExactSizeIterator<Item = &Arc<Node>> {
        self.waiting.iter().map(|child| &self.nodes[child.index()])
    }

    /// Takes in the neighbourhoods that were awaited.
    pub fn resume(&mut self) {
        std::mem::take(&mut self.waiting).into_iter().for_each(|child| self.family_changed(child));
    }

    /// The best move of these kinds that leaves the graph acyclic, if one gains.
    pub fn best(&mut self, kinds: &[MoveKind], ties: &TieBreak) -> Option<Move> {
        let (mut best, mut contenders) = (NO_MOVE, Vec::new());
        for &kind in kinds {
            let (mut start, floor) = (0, |best: f64| ties.least_gain.max(best - ties.epsilon));
            while let Some(children) = self.ceilings[kind as usize].next_reaching(start, floor(best)) {
                start = children.end;
                for child in children {
                    if ties.contends(self.ceilings[kind as usize].get(child), best) {
                        let ceiling = self.list_contenders(kind, VariableId::new(child), best, ties, &mut contenders);
                        self.ceilings[kind as usize].set(child, ceiling);
                        best = best.max(ceiling);
                    }
                }
            }
        }
        ties.choose(contenders.into_iter())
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
        let mut ceiling = NO_MOVE;
        self.visit_moves(kind, child, |step| {
            let contends = ties.contends(step.gain, best.max(ceiling));
            let is_legal = contends && self.keeps_acyclic(&step) && !self.is_banned(&step);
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

    /// `None` if it gains too little, or if the new arc is not listed: the removal alone is then at least as good.
    fn reversal_gain(&self, parent: VariableId, child: VariableId, removal_gain: f64) -> Option<f64> {
        let additions = &self.nodes[parent.index()].neighbourhood()?.additions;
        let mut sufficient = additions.iter().take_while(|addition| addition.gain + removal_gain > self.least_gain);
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

    pub fn apply<S: Statistics>(&mut self, &Move { kind, parent, child, .. }: &Move, memo: &Memo<S>) {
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

    fn replace(&mut self, node: Arc<Node>) {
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
            let mut best = NO_MOVE;
            self.visit_moves(kind, child, |step| {
                best = step.gain.max(best);
                false
            });
            self.best_gains[kind as usize].set(child.index(), best);
            self.ceilings[kind as usize].set(child.index(), best);
        }
    }
}
