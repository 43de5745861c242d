//! Which arcs point the other way in some graph that fits all data equally well.

use arcwright_schema::VariableId;
use foldhash::HashSet;

use crate::Dag;

impl Dag {
    /// The arcs, as `(parent, child)`, that the equivalence class (CPDAG) leaves undirected, by Chickering's labelling.
    pub fn reversible_arcs(&self) -> Vec<(VariableId, VariableId)> {
        let arcs: HashSet<_> = self.arcs().collect();
        let mut rank = vec![0; self.len()];
        self.topological_order().iter().enumerate().for_each(|(position, variable)| rank[variable.index()] = position);
        let mut compelled_parents: Vec<HashSet<VariableId>> = vec![HashSet::default(); self.len()];
        let mut reversible = Vec::new();
        for &child in self.topological_order() {
            let parents = self.parents(child);
            let Some(&last) = parents.iter().max_by_key(|parent| rank[parent.index()]) else { continue };
            let inherited = &compelled_parents[last.index()];
            let would_make_collider = inherited.iter().any(|&other| !arcs.contains(&(other, child)));
            let is_collider = parents.iter().any(|&other| other != last && !arcs.contains(&(other, last)));
            let compelled =
                if would_make_collider || is_collider { parents.iter().copied().collect() } else { inherited.clone() };
            reversible.extend(parents.iter().filter(|id| !compelled.contains(id)).map(|&parent| (parent, child)));
            compelled_parents[child.index()] = compelled;
        }
        reversible
    }
}
