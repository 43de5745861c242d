//! Which variables lead to which, kept up to date as arcs come and go.

use arcwright_model::Dag;
use arcwright_schema::VariableId;

#[derive(Clone)]
pub(crate) struct Reach {
    children: Vec<Vec<VariableId>>,
    parents: Vec<Vec<VariableId>>,
    /// A variable is not its own descendant.
    descendants: BitMatrix,
}

impl Reach {
    pub fn new(dag: &Dag) -> Self {
        let ids = || (0..dag.len()).map(VariableId::new);
        let mut reach = Self {
            children: ids().map(|id| dag.children(id).to_vec()).collect(),
            parents: ids().map(|id| dag.parents(id).to_vec()).collect(),
            descendants: BitMatrix::new(dag.len()),
        };
        dag.topological_order().iter().rev().for_each(|&variable| reach.inherit(variable));
        reach
    }

    pub fn has_path(&self, from: VariableId, to: VariableId) -> bool {
        self.descendants.get(from, to)
    }

    pub fn children(&self, parent: VariableId) -> impl Iterator<Item = VariableId> {
        self.children[parent.index()].iter().copied()
    }

    pub fn add_arc(&mut self, parent: VariableId, child: VariableId) {
        self.children[parent.index()].push(child);
        self.parents[child.index()].push(parent);
        // Whatever led to the child already has ancestors that did too.
        let mut pending = vec![parent];
        while let Some(ancestor) = pending.pop() {
            if !self.has_path(ancestor, child) {
                self.descendants.absorb(ancestor, child);
                pending.extend(&self.parents[ancestor.index()]);
            }
        }
    }

    pub fn remove_arc(&mut self, parent: VariableId, child: VariableId) {
        self.children[parent.index()].retain(|&other| other != child);
        self.parents[child.index()].retain(|&other| other != parent);
        // A variable has more descendants than any of them has, so this puts children before their parents.
        let mut affected = self.with_ancestors(parent);
        affected.sort_by_cached_key(|&id| self.descendants.row(id).iter().map(|word| word.count_ones()).sum::<u32>());
        affected.into_iter().for_each(|variable| self.inherit(variable));
    }

    fn with_ancestors(&self, variable: VariableId) -> Vec<VariableId> {
        let all = (0..self.descendants.side).map(VariableId::new);
        all.filter(|&other| other == variable || self.has_path(other, variable)).collect()
    }

    fn inherit(&mut self, variable: VariableId) {
        self.descendants.clear(variable);
        self.children[variable.index()].iter().for_each(|&child| self.descendants.absorb(variable, child));
    }
}

#[derive(Clone)]
struct BitMatrix {
    side: usize,
    row_words: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    fn new(side: usize) -> Self {
        let row_words = side.div_ceil(64);
        Self { side, row_words, words: vec![0; side * row_words] }
    }

    fn span(&self, row: VariableId) -> std::ops::Range<usize> {
        row.index() * self.row_words..(row.index() + 1) * self.row_words
    }

    fn row(&self, row: VariableId) -> &[u64] {
        &self.words[self.span(row)]
    }

    fn get(&self, row: VariableId, column: VariableId) -> bool {
        self.words[row.index() * self.row_words + column.index() / 64] >> (column.0 % 64) & 1 == 1
    }

    fn clear(&mut self, row: VariableId) {
        let span = self.span(row);
        self.words[span].fill(0);
    }

    /// Adds `other`, and all that its row holds, to `row`.
    fn absorb(&mut self, row: VariableId, other: VariableId) {
        let spans = [self.span(row), self.span(other)];
        let [into, from] = self.words.get_disjoint_mut(spans).expect("an acyclic graph has no arc to itself");
        into.iter_mut().zip(from).for_each(|(into, from)| *into |= *from);
        into[other.index() / 64] |= 1 << (other.0 % 64);
    }
}
