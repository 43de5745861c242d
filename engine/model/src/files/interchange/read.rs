//! From the blocks of a file to a network.

use std::sync::Arc;

use arcwright_schema::{Schema, Variable, VariableId};
use foldhash::HashSet;

use super::table::Tables;
use super::{Declaration, Family, Fault, File, Place, properties};
use crate::{Dag, ModelError, Network};

/// The network of a text, from what its format's parser made of it.
pub fn interpret(text: &str, parsed: Result<File, Fault>) -> Result<Network, ModelError> {
    let (schema, dag, tables) = parsed.and_then(|file| parts(&file)).map_err(|fault| fault.in_text(text))?;
    Network::new(Arc::new(schema), dag, tables)
}

/// The blocks refer to variables as they are declared. The result has them as our properties restore them.
fn parts(file: &File) -> Result<(Schema, Dag, Vec<Vec<f64>>), Fault> {
    let declared = schema_of(file, |it| Ok(Variable::labelled(it.name, it.states.iter().copied())))?;
    let restored = schema_of(file, properties::restore_variable)?;
    let families = family_of_each_variable(file, &declared)?;
    let parents = families.iter().map(|family| {
        family.parents.iter().map(|name| declared.require(name).map_err(|cause| family.place.fault(cause))).collect()
    });
    let dag = Dag::from_parents(parents.collect::<Result<_, _>>()?).map_err(|cycle| {
        families[cycle.0[0].index()].place.fault(ModelError::Cycle(cycle.describe(|id| &declared[id].name)))
    })?;
    let mut builder = Tables::new(&declared);
    let tables = declared.ids().zip(families).map(|(child, family)| {
        let table = builder.build(family, child, dag.parents(child));
        let table = table.and_then(|table| without_padding(table, family.place, child, &dag, &declared, &restored));
        table.map_err(|fault| fault.place.fault(format!("in the table of {:?}, {}", family.child, fault.cause)))
    });
    let tables = tables.collect::<Result<_, _>>()?;
    Ok((restored.with_missing_markers(properties::restore_missing_markers(&file.properties)?), dag, tables))
}

fn schema_of(file: &File, variable_of: fn(&Declaration) -> Result<Variable, Fault>) -> Result<Schema, Fault> {
    let variables: Vec<_> = file.variables.iter().map(variable_of).collect::<Result<_, _>>()?;
    Schema::new(variables.clone()).map_err(|cause| {
        // The schema stops at the first variable that is wrong by itself or repeats a name.
        let mut names = HashSet::default();
        let is_sound =
            |variable: &Variable| names.insert(variable.name.clone()) && Schema::new(vec![variable.clone()]).is_ok();
        let sound = variables.iter().map(is_sound).take_while(|&sound| sound).count();
        file.variables.get(sound).map_or(Place(0), |declaration| declaration.place).fault(cause)
    })
}

fn family_of_each_variable<'a>(file: &'a File, declared: &Schema) -> Result<Vec<&'a Family<'a>>, Fault> {
    let mut families = vec![None; declared.len()];
    for family in &file.families {
        let child = declared.require(family.child).map_err(|cause| family.place.fault(cause))?;
        if families[child.index()].replace(family).is_some() {
            return Err(family.place.fault(format!("{:?} has a second table", family.child)));
        }
    }
    let lacks_one = |variable: &Declaration| variable.place.fault(format!("{:?} has no table", variable.name));
    families
        .into_iter()
        .zip(&file.variables)
        .map(|(family, variable)| family.ok_or_else(|| lacks_one(variable)))
        .collect()
}

/// Drops the second state that writing gave to each variable of one state.
fn without_padding(
    mut table: Vec<f64>,
    place: Place,
    child: VariableId,
    dag: &Dag,
    declared: &Schema,
    restored: &Schema,
) -> Result<Vec<f64>, Fault> {
    let is_padded = |id: VariableId| declared[id].state_count() != restored[id].state_count();
    if is_padded(child) && table.iter().skip(1).step_by(2).any(|&value| value != 0.0) {
        return Err(place.fault(format!("the padding state {:?} must have probability 0", declared[child].states[1])));
    }
    let mut stride = 1;
    for &member in dag.parents(child).iter().chain([&child]).rev() {
        if is_padded(member) {
            table = table.chunks(stride).step_by(2).flatten().copied().collect();
        }
        stride *= restored[member].state_count();
    }
    Ok(table)
}
