//! A directed acyclic graph over the variables of a schema.

use arcwright_schema::VariableId;

/// Variables that form a cycle: each is a parent of the next, and the last is a parent of the first.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the arcs form a cycle")]
pub struct Cycle(pub Vec<VariableId>);

impl Cycle {
    /// The cycle as `a -> b -> a`.
    pub fn describe<'a>(&self, name: impl Fn(VariableId) -> &'a str) -> String {
        const SHOWN: usize = 30;
        let left_out = self.0.len().checked_sub(SHOWN + 1).map(|more| format!("({} more)", more + 1));
        let shown = self.0.iter().take(SHOWN).map(|&variable| name(variable).to_owned());
        let start = self.0.first().map(|&variable| name(variable).to_owned());
        shown.chain(left_out).chain(start).collect::<Vec<_>>().join(" -> ")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Dag {
    parents: Vec<Vec<VariableId>>,
    children: Vec<Vec<VariableId>>,
    order: Vec<VariableId>,
}

impl Dag {
    /// The graph in which variable `i` has the parents `parents[i]`, in that order.
    ///
    /// Every parent must be one of the graph's variables.
    pub fn from_parents(parents: Vec<Vec<VariableId>>) -> Result<Self, Cycle> {
        let mut children = vec![Vec::new(); parents.len()];
        for (parent, child) in arcs_of(&parents) {
            children[parent.index()].push(child);
        }
        // Kahn's algorithm, with the order itself as the queue.
        let mut unplaced_parents: Vec<usize> = parents.iter().map(Vec::len).collect();
        let mut order: Vec<_> = (0..parents.len()).filter(|&i| parents[i].is_empty()).map(VariableId::new).collect();
        let mut next = 0;
        while let Some(&placed) = order.get(next) {
            next += 1;
            for &child in &children[placed.index()] {
                unplaced_parents[child.index()] -= 1;
                if unplaced_parents[child.index()] == 0 {
                    order.push(child);
                }
            }
        }
        if order.len() < parents.len() {
            return Err(find_cycle(&parents, |variable| unplaced_parents[variable.index()] > 0));
        }
        Ok(Self { parents, children, order })
    }

    /// The number of variables.
    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    pub fn parents(&self, variable: VariableId) -> &[VariableId] {
        &self.parents[variable.index()]
    }

    /// In increasing order.
    pub fn children(&self, variable: VariableId) -> &[VariableId] {
        &self.children[variable.index()]
    }

    /// Each `(parent, child)`, child by child.
    pub fn arcs(&self) -> impl Iterator<Item = (VariableId, VariableId)> {
        arcs_of(&self.parents)
    }

    /// Every variable, each after its parents.
    pub fn topological_order(&self) -> &[VariableId] {
        &self.order
    }
}

fn arcs_of(parents: &[Vec<VariableId>]) -> impl Iterator<Item = (VariableId, VariableId)> {
    let families = parents.iter().enumerate();
    families.flat_map(|(child, parents)| parents.iter().map(move |&parent| (parent, VariableId::new(child))))
}

/// Every unplaced variable has an unplaced parent, so a walk up through them must meet itself.
fn find_cycle(parents: &[Vec<VariableId>], is_unplaced: impl Fn(VariableId) -> bool) -> Cycle {
    let mut step_of = vec![None; parents.len()];
    let mut walk = Vec::new();
    let mut next = (0..parents.len()).map(VariableId::new).find(|&variable| is_unplaced(variable));
    while let Some(variable) = next {
        if let Some(step) = step_of[variable.index()].replace(walk.len()) {
            walk.drain(..step);
            walk[1..].reverse();
            break;
        }
        walk.push(variable);
        next = parents[variable.index()].iter().copied().find(|&parent| is_unplaced(parent));
    }
    Cycle(walk)
}
