//! Which arcs point the other way in some graph that fits all data equally well.

use arcwright_model::Dag;
use arcwright_schema::VariableId;

/// The arcs, as `(parent, child)`, that the graph's equivalence class leaves undirected, by Chickering's labelling.
pub fn reversible_arcs(dag: &Dag) -> Vec<(VariableId, VariableId)> {
    let mut rank = vec![0; dag.len()];
    dag.topological_order().iter().enumerate().for_each(|(position, variable)| rank[variable.index()] = position);
    let mut compelled_parents: Vec<Vec<VariableId>> = vec![Vec::new(); dag.len()];
    let mut reversible = Vec::new();
    for &child in dag.topological_order() {
        let parents = dag.parents(child);
        let Some(&last) = parents.iter().max_by_key(|parent| rank[parent.index()]) else { continue };
        let inherited = compelled_parents[last.index()].clone();
        let would_make_collider = inherited.iter().any(|other| !parents.contains(other));
        let is_collider = parents.iter().any(|other| *other != last && !dag.parents(last).contains(other));
        let compelled = if would_make_collider || is_collider { parents.to_vec() } else { inherited };
        reversible.extend(parents.iter().filter(|parent| !compelled.contains(parent)).map(|&parent| (parent, child)));
        compelled_parents[child.index()] = compelled;
    }
    reversible
}
