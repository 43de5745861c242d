//! Remembers each family's neighbourhood, so that a search asks for it once.

use std::cell::OnceCell;
use std::rc::Rc;

use arcwright_stats::{Family, FamilyQuery, Neighbourhood, Score};
use foldhash::{HashMap, HashSet};

use crate::Statistics;

/// A family, whose neighbourhood appears once it has been fetched.
pub(crate) struct Node {
    pub family: Family,
    neighbourhood: OnceCell<Neighbourhood>,
}

impl Node {
    pub fn neighbourhood(&self) -> Option<&Neighbourhood> {
        self.neighbourhood.get()
    }

    /// For a node that has been through [`Memo::fetch`].
    pub fn fetched(&self) -> &Neighbourhood {
        self.neighbourhood().expect("the node was fetched")
    }
}

pub(crate) struct Memo<'a, S> {
    pub statistics: &'a S,
    pub score: Score,
    pub max_parents: usize,
    pub families_scored: u64,
    nodes: HashMap<Family, Rc<Node>>,
}

impl<'a, S: Statistics> Memo<'a, S> {
    pub fn new(statistics: &'a S, score: Score, max_parents: Option<usize>) -> Self {
        let max_parents = max_parents.unwrap_or(usize::MAX);
        Self { statistics, score, max_parents, families_scored: 0, nodes: HashMap::default() }
    }

    pub fn node(&mut self, family: Family) -> Rc<Node> {
        let entry = self.nodes.entry(family);
        entry
            .or_insert_with_key(|family| Rc::new(Node { family: family.clone(), neighbourhood: OnceCell::new() }))
            .clone()
    }

    /// Gets, in one batch, the neighbourhoods that are not known yet.
    pub fn fetch<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Rc<Node>>) -> Result<(), S::Error> {
        let mut seen = HashSet::default();
        let unknown = nodes.into_iter().filter(|node| node.neighbourhood().is_none() && seen.insert(Rc::as_ptr(node)));
        let (unknown, queries): (Vec<_>, Vec<_>) = unknown.map(|node| (node, self.query(&node.family))).unzip();
        if queries.is_empty() {
            return Ok(());
        }
        let others = self.statistics.schema().len() as u64 - 1;
        self.families_scored += queries.iter().map(|query| 1 + u64::from(query.with_additions) * others).sum::<u64>();
        for (node, answer) in unknown.into_iter().zip(self.statistics.neighbourhoods(&self.score, &queries)?) {
            node.neighbourhood.get_or_init(|| answer);
        }
        Ok(())
    }

    fn query(&self, family: &Family) -> FamilyQuery {
        FamilyQuery { family: family.clone(), with_additions: family.parents().len() < self.max_parents }
    }
}
