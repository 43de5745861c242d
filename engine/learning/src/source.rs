//! Matches a given graph to the table's variables, by name.

use arcwright_model::{Dag, Structure};
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::Family;
use foldhash::HashSet;

use crate::search::{Search, graph};
use crate::{LearnError, Move, MoveKind, Statistics, some_names};

/// The structure's graph over the schema's variables, which must include all of its own.
pub fn graph_by_name(schema: &Schema, structure: &Structure) -> Result<Dag, LearnError> {
    structure
        .names()
        .into_iter()
        .try_for_each(|name| schema.require(name).map(drop))
        .map_err(LearnError::UnknownInGraph)?;
    known_arcs(schema, structure)
}

/// The arcs between variables that the source and the table both have.
pub(crate) fn shared_part(schema: &Schema, source: &Structure, notices: &mut Vec<String>) -> Result<Dag, LearnError> {
    let source_names = source.names();
    let in_source: HashSet<&str> = source_names.iter().copied().collect();
    let table_names = || schema.variables().iter().map(|variable| variable.name.as_str());
    let only_source: Vec<&str> = source_names.iter().copied().filter(|name| schema.id(name).is_none()).collect();
    let only_table: Vec<&str> = table_names().filter(|name| !in_source.contains(name)).collect();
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
    known_arcs(schema, source)
}

fn known_arcs(schema: &Schema, structure: &Structure) -> Result<Dag, LearnError> {
    let mut parents = vec![Vec::new(); schema.len()];
    for (parent, child) in structure.arcs() {
        if let (Some(parent), Some(child)) = (schema.id(parent), schema.id(child)) {
            parents[child.index()].push(parent);
        }
    }
    graph(schema.ids().zip(parents).map(|(child, parents)| Family::new(child, parents)))
}

/// The source without the least useful parents of each family that breaks a limit.
pub(crate) fn within_limits<S: Statistics>(
    search: &mut Search<S>,
    source: &Dag,
    notices: &mut Vec<String>,
) -> Result<Dag, S::Error> {
    let schema = search.memo.statistics.schema();
    let (max_cells, max_parents) = (search.memo.score.max_table_cells, search.memo.max_parents);
    let too_large = |family: &Family| schema.table_cells(family.variables()).is_none_or(|cells| cells > max_cells);
    let breaks_limit = |family: &Family| family.parents().len() > max_parents || too_large(family);
    // A parent's use is what the family loses without it. Where that can't be counted, the child and that parent
    // alone stand in for the family, and a parent that is too large even so goes first.
    let witness = |family: &Family, parent: VariableId| {
        [family.clone(), Family::new(family.child(), [parent])].into_iter().find(|family| !too_large(family))
    };
    let mut families: Vec<Family> =
        schema.ids().map(|id| Family::new(id, source.parents(id).iter().copied())).collect();
    loop {
        let mut offenders: Vec<_> =
            families.iter_mut().filter(|it| !it.parents().is_empty() && breaks_limit(it)).collect();
        if offenders.is_empty() {
            break;
        }
        let witnesses = offenders.iter().flat_map(|it| it.parents().iter().filter_map(|&parent| witness(it, parent)));
        let nodes: Vec<_> = witnesses.map(|family| search.memo.node(family)).collect();
        search.memo.fetch(&nodes)?;
        for family in &mut offenders {
            let removal = |&parent: &VariableId| {
                let gain = witness(family, parent).map_or(f64::MAX, |witness| {
                    let place = witness.parents().partition_point(|&other| other < parent);
                    search.memo.node(witness).fetched().removal_gains[place]
                });
                Move { kind: MoveKind::Remove, parent, child: family.child(), gain }
            };
            let removals: Vec<Move> = family.parents().iter().map(removal).collect();
            **family = family.without(search.ties.least_bad(&removals).expect("the family has a parent").parent);
        }
    }
    let trimmed: Vec<_> = families.iter().filter(|it| it.parents().len() < source.parents(it.child()).len()).collect();
    if !trimmed.is_empty() {
        let names = some_names(trimmed.iter().map(|family| schema[family.child()].name.as_str()));
        notices.push(format!("to keep within the limits, the source's least useful parents were dropped for {names}"));
    }
    Ok(graph(families.into_iter())?)
}
