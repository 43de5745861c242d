//! Remembers each family's neighbourhood, as the constraints and the source's prior leave it.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use arcwright_stats::{Additions, Family, FamilyQuery, Neighbourhood};
use foldhash::{HashMap, HashSet};

use super::moves::TieBreak;
use crate::knowledge::Knowledge;
use crate::source_prior::SourcePrior;
use crate::{LearnOptions, Statistics};

/// Past this the memo forgets whatever nobody holds, which costs time and changes no result.
const MAX_BYTES: usize = 256 << 20;

/// A family, whose neighbourhood appears once it has been fetched.
pub(super) struct Node {
    pub family: Family,
    neighbourhood: OnceLock<Neighbourhood>,
}

impl Node {
    /// An addition that is not allowed is not listed, and the removal of a required arc loses infinitely.
    pub fn neighbourhood(&self) -> Option<&Neighbourhood> {
        self.neighbourhood.get()
    }

    /// For a node that has been through [`Memo::fetch`].
    pub fn fetched(&self) -> &Neighbourhood {
        self.neighbourhood().expect("the node was fetched")
    }
}

pub(super) struct Memo<'a, S> {
    statistics: &'a S,
    options: &'a LearnOptions,
    knowledge: &'a Knowledge,
    ties: &'a TieBreak,
    prior: Option<&'a SourcePrior>,
    additions: Additions,
    nodes: Mutex<HashMap<Family, Arc<Node>>>,
    families_scored: AtomicU64,
    bytes: AtomicUsize,
}

impl<'a, S: Statistics> Memo<'a, S> {
    pub fn new(
        statistics: &'a S,
        options: &'a LearnOptions,
        knowledge: &'a Knowledge,
        ties: &'a TieBreak,
        prior: Option<&'a SourcePrior>,
        additions: Additions,
    ) -> Self {
        let (nodes, families_scored, bytes) = Default::default();
        Self { statistics, options, knowledge, ties, prior, additions, nodes, families_scored, bytes }
    }

    pub fn families_scored(&self) -> u64 {
        self.families_scored.load(Relaxed)
    }

    /// Counts another memo's work as this one's.
    pub fn absorb(&self, other: &Memo<S>) {
        self.families_scored.fetch_add(other.families_scored(), Relaxed);
    }

    pub fn node(&self, family: Family) -> Arc<Node> {
        let mut nodes = self.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if self.bytes.load(Relaxed) > MAX_BYTES {
            self.bytes.store(0, Relaxed);
            nodes.retain(|_, node| Arc::strong_count(node) > 1);
        }
        let unfetched = |family: &Family| Arc::new(Node { family: family.clone(), neighbourhood: OnceLock::new() });
        nodes.entry(family).or_insert_with_key(unfetched).clone()
    }

    /// The nodes of these families, fetched.
    pub fn nodes(&self, families: impl IntoIterator<Item = Family>) -> Result<Vec<Arc<Node>>, S::Error> {
        let nodes: Vec<_> = families.into_iter().map(|family| self.node(family)).collect();
        self.fetch(&nodes).map(|()| nodes)
    }

    pub fn scores(&self, families: &[Family]) -> Result<Vec<f64>, S::Error> {
        Ok(self.nodes(families.iter().cloned())?.iter().map(|node| node.fetched().score).collect())
    }

    /// Gets, in one batch, the neighbourhoods that are not known yet.
    pub fn fetch<'n>(&self, nodes: impl IntoIterator<Item = &'n Arc<Node>>) -> Result<(), S::Error> {
        let mut seen = HashSet::default();
        let unknown = nodes.into_iter().filter(|node| node.neighbourhood().is_none() && seen.insert(Arc::as_ptr(node)));
        let (unknown, queries): (Vec<_>, Vec<_>) = unknown.map(|node| (node, self.query(&node.family))).unzip();
        if queries.is_empty() {
            return Ok(());
        }
        let answers = self.statistics.neighbourhoods(&self.options.effective_score(), &queries)?;
        for ((node, query), mut answer) in unknown.into_iter().zip(&queries).zip(answers) {
            self.apply_rules(query, &mut answer);
            let scored = if query.additions == Additions::None { 1 } else { self.statistics.schema().len() };
            self.families_scored.fetch_add(scored as u64, Relaxed);
            self.bytes.fetch_add(256 + size_of_val(&answer.additions[..]), Relaxed);
            node.neighbourhood.get_or_init(|| answer);
        }
        Ok(())
    }

    fn query(&self, family: &Family) -> FamilyQuery {
        let is_full = self.options.max_parents.is_some_and(|most| family.parents().len() >= most);
        FamilyQuery { family: family.clone(), additions: if is_full { Additions::None } else { self.additions } }
    }

    fn apply_rules(&self, FamilyQuery { family, additions }: &FamilyQuery, answer: &mut Neighbourhood) {
        if let Some(prior) = self.prior {
            prior.adjust(family, answer, *additions != Additions::None);
        }
        answer.additions.retain(|addition| self.knowledge.allows(addition.parent, family.child()));
        answer.additions.sort_by(|a, b| {
            b.gain.total_cmp(&a.gain).then_with(|| self.ties.rank(a.parent).cmp(&self.ties.rank(b.parent)))
        });
        answer.additions.shrink_to_fit();
        for (gain, &parent) in answer.removal_gains.iter_mut().zip(family.parents()) {
            if self.knowledge.requires(parent, family.child()) {
                *gain = f64::NEG_INFINITY;
            }
        }
    }
}
