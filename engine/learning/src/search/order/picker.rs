//! The parents that greedy growing, then shrinking, picks for a variable among its predecessors.

use std::sync::Arc;

use arcwright_schema::VariableId;
use arcwright_stats::Family;
use foldhash::HashMap;

use crate::search::memo::Node;
use crate::search::{Search, families_of};
use crate::{Move, MoveKind, Statistics};

/// Past this many families the picker lets go of them, so that the memo can.
const MOST_STOPS: usize = 100_000;

/// Walks from family to family by numbers, so that a step allocates nothing and takes no lock.
pub(super) struct Picker<'a, S> {
    search: &'a Search<'a, S>,
    /// The first are each variable's family with only its required parents.
    stops: Vec<Stop>,
    /// From a stop to the one with a given parent more, or fewer.
    steps: HashMap<(u32, VariableId), u32>,
    /// The families that walks have found unfetched.
    wanted: Vec<Arc<Node>>,
    /// The families that finished walks went through.
    pub charged: Vec<Family>,
    charged_stops: usize,
}

struct Stop {
    node: Arc<Node>,
    is_charged: bool,
}

#[derive(Clone)]
pub(super) struct Pick {
    pub node: Arc<Node>,
    pub score: f64,
    /// One bit for each variable that was taken or passed over. No other's place can change the pick.
    considered: Vec<u64>,
    path: Vec<u32>,
}

impl Pick {
    pub fn depends_on(&self, variable: VariableId) -> bool {
        self.considered[variable.index() / 64] >> (variable.0 % 64) & 1 == 1
    }
}

impl<'a, S: Statistics> Picker<'a, S> {
    pub fn new(search: &'a Search<'a, S>) -> Self {
        let stop = |family| Stop { node: search.memo.node(family), is_charged: true };
        let stops = families_of(&search.knowledge.required).into_iter().map(stop).collect();
        Self { search, stops, steps: HashMap::default(), wanted: Vec::new(), charged: Vec::new(), charged_stops: 0 }
    }

    /// `None` if the walk came upon a family that has not been fetched, which is then wanted.
    pub fn pick(&mut self, child: VariableId, is_earlier: impl Fn(VariableId) -> bool) -> Option<Pick> {
        let ties = self.search.ties;
        let (mut at, mut path, mut considered) = (child.0, Vec::new(), vec![0u64; ties.by_name.len().div_ceil(64)]);
        let mut is_growing = true;
        loop {
            let node = &self.stops[at as usize].node;
            let Some(neighbourhood) = node.neighbourhood() else {
                self.wanted.push(node.clone());
                return None;
            };
            path.push(at);
            let gaining = neighbourhood
                .additions
                .iter()
                .take_while(|it| is_growing && it.gain > ties.epsilon)
                .map(|it| it.parent);
            let added =
                gaining.inspect(|it| considered[it.index() / 64] |= 1 << (it.0 % 64)).find(|&it| is_earlier(it));
            is_growing = added.is_some();
            let removal = |(&parent, &gain)| Move { kind: MoveKind::Remove, parent, child, gain };
            let removals = node.family.parents().iter().zip(&neighbourhood.removal_gains).map(removal);
            match added.or_else(|| Some(ties.choose(removals)?.parent)) {
                Some(parent) => at = self.step(at, parent),
                None => return Some(Pick { node: node.clone(), score: neighbourhood.score, considered, path }),
            }
        }
    }

    /// Counts a pick's families as work. Guesses are never charged, so the total does not depend on batching.
    pub fn charge(&mut self, pick: &Pick) {
        for &stop in &pick.path {
            let Stop { node, is_charged } = &mut self.stops[stop as usize];
            if !std::mem::replace(is_charged, true) {
                self.charged_stops += 1;
                self.charged.push(node.family.clone());
            }
        }
    }

    pub fn wanted(&self) -> usize {
        self.wanted.len()
    }

    pub fn fetch_wanted(&mut self) -> Result<(), S::Error> {
        self.search.memo.fetch(&std::mem::take(&mut self.wanted))
    }

    /// For between moves, when no pick is waiting to be charged.
    pub fn forget_if_full(&mut self) {
        if self.charged_stops > MOST_STOPS {
            *self = Self { charged: std::mem::take(&mut self.charged), ..Self::new(self.search) };
        }
    }

    fn step(&mut self, from: u32, parent: VariableId) -> u32 {
        *self.steps.entry((from, parent)).or_insert_with(|| {
            let family: &Family = &self.stops[from as usize].node.family;
            let next = if family.parents().contains(&parent) { family.without(parent) } else { family.with(parent) };
            self.stops.push(Stop { node: self.search.memo.node(next), is_charged: false });
            self.stops.len() as u32 - 1
        })
    }
}
