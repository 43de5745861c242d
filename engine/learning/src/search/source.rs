//! Matches a given graph to the table's variables, by name.

use arcwright_model::{Dag, Structure};
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::Family;
use foldhash::HashSet;

use super::{Reach, Search, families_of, graph};
use crate::error::some_names;
use crate::knowledge::Knowledge;
use crate::tables::is_too_large;
use crate::{LearnError, Move, MoveKind, Statistics};

/// The structure's graph over the schema's variables, which must include all of its own.
pub fn graph_by_name(schema: &Schema, structure: &Structure) -> Result<Dag, LearnError> {
    structure
        .names()
        .into_iter()
        .try_for_each(|name| schema.require(name).map(drop))
        .map_err(LearnError::unknown_in("the graph"))?;
    let mut parents = vec![Vec::new(); schema.len()];
    known_arcs(schema, structure).for_each(|(parent, child)| parents[child.index()].push(parent));
    graph(&schema.ids().zip(parents).map(|(child, parents)| Family::new(child, parents)).collect::<Vec<_>>())
}

fn known_arcs(schema: &Schema, structure: &Structure) -> impl Iterator<Item = (VariableId, VariableId)> {
    structure.arcs().into_iter().filter_map(|(parent, child)| schema.id(parent).zip(schema.id(child)))
}

/// The required arcs, and those of the source that the table has variables for and the constraints allow.
pub(super) fn permitted_part(
    schema: &Schema,
    source: &Structure,
    knowledge: &Knowledge,
    notices: &mut Vec<String>,
) -> Result<Vec<Family>, LearnError> {
    let source_names = source.names();
    let in_source: HashSet<&str> = source_names.iter().copied().collect();
    let table_names = schema.variables().iter().map(|variable| variable.name.as_str());
    let only_source: Vec<&str> = source_names.iter().copied().filter(|name| schema.id(name).is_none()).collect();
    let only_table: Vec<&str> = table_names.filter(|name| !in_source.contains(name)).collect();
    if only_table.len() == schema.len() {
        return Err(LearnError::NothingInCommon {
            in_source: some_names(only_source),
            in_table: some_names(only_table),
        });
    }
    for (side, names) in [("source", only_source), ("table", only_table)] {
        if !names.is_empty() {
            notices.push(format!("only the {side} has {}", some_names(names)));
        }
    }

    let (mut families, mut dropped) = (families_of(&knowledge.required), 0);
    // Only together with a required arc can the source's close a cycle.
    let mut reach = knowledge.required.arcs().next().map(|_| Reach::new(&knowledge.required));
    let mut arcs: Vec<_> =
        known_arcs(schema, source).filter(|&(parent, child)| !knowledge.requires(parent, child)).collect();
    arcs.sort_by_key(|&(parent, child)| (&schema[child].name, &schema[parent].name));
    for (parent, child) in arcs {
        if knowledge.allows(parent, child) && reach.as_ref().is_none_or(|reach| !reach.has_path(child, parent)) {
            reach.iter_mut().for_each(|reach| reach.add_arc(parent, child));
            families[child.index()] = families[child.index()].with(parent);
        } else {
            dropped += 1;
        }
    }
    notices.extend((dropped > 0).then(|| format!("the constraints rule out {dropped} of the source's arcs")));
    Ok(families)
}

/// Takes the least useful parents from each family that breaks a limit.
pub(super) fn within_limits<S: Statistics>(
    search: &Search<S>,
    mut families: Vec<Family>,
    notices: &mut Vec<String>,
) -> Result<Vec<Family>, S::Error> {
    let (schema, options, ties) = (search.statistics.schema(), search.options, search.ties.accepting_losses());
    let too_large = |family: &Family| is_too_large(schema, family, options.fit.max_table_cells);
    let breaks_limit =
        |family: &Family| options.max_parents.is_some_and(|most| family.parents().len() > most) || too_large(family);
    // A parent's use is what the family loses without it. Where that can't be counted, the child and that parent
    // alone stand in for the family, and a parent that is too large even so goes first.
    let witness = |family: &Family, parent: VariableId| {
        [family.clone(), Family::new(family.child(), [parent])].into_iter().find(|family| !too_large(family))
    };
    let mut offenders: Vec<&mut Family> = families.iter_mut().filter(|family| breaks_limit(family)).collect();
    if !offenders.is_empty() {
        let names = some_names(offenders.iter().map(|family| schema[family.child()].name.as_str()));
        notices.push(format!("to keep within the limits, the source's least useful parents were dropped for {names}"));
    }
    while !offenders.is_empty() {
        let witnesses = offenders.iter().flat_map(|it| it.parents().iter().filter_map(|&parent| witness(it, parent)));
        let _held = search.memo.nodes(witnesses)?;
        for family in &mut offenders {
            let removal = |&parent: &VariableId| {
                let gain = witness(family, parent).map_or(f64::MAX, |witness| {
                    let place = witness.parents().partition_point(|&other| other < parent);
                    search.memo.node(witness).fetched().removal_gains[place]
                });
                Move { kind: MoveKind::Remove, parent, child: family.child(), gain }
            };
            let least_useful = ties.choose(family.parents().iter().map(removal));
            **family = family.without(least_useful.expect("the required parents alone are within the limits").parent);
        }
        offenders.retain(|family| breaks_limit(family));
    }
    Ok(families)
}
