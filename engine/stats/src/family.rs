//! What a search asks about a child and its parents, and what it is told.

use arcwright_schema::VariableId;

/// A child and its parents, which are kept in ascending order.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Family {
    child: VariableId,
    parents: Vec<VariableId>,
}

impl Family {
    pub fn new(child: VariableId, parents: impl IntoIterator<Item = VariableId>) -> Self {
        let mut parents: Vec<_> = parents.into_iter().collect();
        parents.sort_unstable();
        Self { child, parents }
    }

    pub fn child(&self) -> VariableId {
        self.child
    }

    pub fn parents(&self) -> &[VariableId] {
        &self.parents
    }

    pub fn with(&self, parent: VariableId) -> Self {
        Self::new(self.child, self.parents.iter().copied().chain([parent]))
    }

    pub fn without(&self, parent: VariableId) -> Self {
        Self::new(self.child, self.parents.iter().copied().filter(|&other| other != parent))
    }

    /// The child and its parents, in ascending order.
    pub fn variables(&self) -> Vec<VariableId> {
        self.with(self.child).parents
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FamilyQuery {
    pub family: Family,
    pub additions: Additions,
}

/// Which of the other variables to list as one more parent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Additions {
    None,
    Gaining,
    /// Those that lose too, unless they or the child have only one state.
    All,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Addition {
    pub parent: VariableId,
    pub gain: f64,
}

/// The score of a family, and how it changes with one parent more or fewer.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Neighbourhood {
    pub score: f64,
    /// The gain from removing each parent, in the family's order.
    pub removal_gains: Vec<f64>,
    /// Best first.
    pub additions: Vec<Addition>,
    /// Whether an addition that might gain was skipped, because its table would be too large.
    pub held_back: bool,
}
