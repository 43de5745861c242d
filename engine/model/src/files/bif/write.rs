//! From a network to BIF, laid out line by line as the strictest readers expect.

use std::io::{self, Write};

use arcwright_schema::{Schema, VariableId};

use super::names::{Portable, portable_variables};
use super::{MAX_REPEATED_CELLS, properties};
use crate::files::{Output, write_list};
use crate::{ModelError, Network};

pub(in crate::files) fn write(network: &Network, out: &mut Output) -> Result<Vec<String>, ModelError> {
    let schema = network.schema();
    let portables = portable_variables(schema);
    check_padded_size(network, &portables)?;
    writeln!(out, "network model {{")?;
    properties::write_missing_markers(out, schema)?;
    writeln!(out, "}}")?;
    for (variable, portable) in schema.variables().iter().zip(&portables) {
        let Portable { name, states } = portable;
        writeln!(out, "variable {name} {{\n  type discrete [ {} ] {{ {} }};", states.len(), states.join(", "))?;
        properties::write_variable(out, variable, portable)?;
        writeln!(out, "}}")?;
    }
    for child in schema.ids() {
        write_family(out, network, &portables, child)?;
    }
    Ok(notice(schema, &portables).into_iter().collect())
}

/// Each padded parent doubles its child's table.
fn check_padded_size(network: &Network, portables: &[Portable]) -> Result<(), ModelError> {
    let mut repeated: usize = 0;
    for child in network.schema().ids() {
        let parents = network.dag().parents(child).iter().map(|parent| portables[parent.index()].states.len());
        let cells = parents.fold(network.schema()[child].state_count(), usize::saturating_mul);
        repeated = repeated.saturating_add(cells - network.table(child).len());
        if repeated > MAX_REPEATED_CELLS {
            let name = &network.schema()[child].name;
            let cause = "BIF gives each a second state, which makes the table too large; use .json";
            return Err(ModelError::BadFile(format!("{name:?} has too many parents of one state: {cause}")));
        }
    }
    Ok(())
}

fn write_family(out: &mut Output, network: &Network, portables: &[Portable], child: VariableId) -> io::Result<()> {
    let schema = network.schema();
    let parents = network.dag().parents(child);
    let portable = |id: &VariableId| &portables[id.index()];
    write!(out, "probability ( {}", portable(&child).name)?;
    for (index, parent) in parents.iter().enumerate() {
        write!(out, "{}{}", if index == 0 { " | " } else { ", " }, portable(parent).name)?;
    }
    writeln!(out, " ) {{")?;
    let states = schema[child].state_count();
    let padding = (portable(&child).states.len() > states).then_some(&0.0);
    let mut combination = vec![0; parents.len()];
    loop {
        let mut row = 0;
        for (index, (parent, &state)) in parents.iter().zip(&combination).enumerate() {
            out.write_all(if index == 0 { b"  (" } else { b", " })?;
            out.write_all(portable(parent).states[state].as_bytes())?;
            // A padding state repeats the row of the real one.
            let parent_states = schema[*parent].state_count();
            row = row * parent_states + state % parent_states;
        }
        out.write_all(if parents.is_empty() { b"  table " } else { b") " })?;
        write_list(out, network.table(child)[row * states..][..states].iter().chain(padding))?;
        out.write_all(b";\n")?;
        // The first parent varies fastest, as in the files that other programs write.
        let has_next = parents.iter().zip(&mut combination).any(|(parent, state)| {
            *state = (*state + 1) % portable(parent).states.len();
            *state > 0
        });
        if !has_next {
            return writeln!(out, "}}");
        }
    }
}

fn notice(schema: &Schema, portables: &[Portable]) -> Option<String> {
    let pairs = || schema.variables().iter().zip(portables);
    let names = pairs().map(|(variable, portable)| (&variable.name, &portable.name));
    let labels = pairs().flat_map(|(variable, portable)| variable.states.iter().zip(&portable.states));
    let padded = pairs().filter(|(variable, portable)| variable.state_count() < portable.states.len());
    let renamed =
        |(original, written): (&String, &String)| (original != written).then(|| format!("{original:?} to {written}"));
    let changes = [
        summary("renamed", "variable", names.filter_map(renamed)),
        summary("renamed", "state", labels.filter_map(renamed)),
        summary(
            "added a state of probability 0 to",
            "constant",
            padded.map(|(variable, _)| format!("{:?}", variable.name)),
        ),
    ];
    let changes: Vec<String> = changes.into_iter().flatten().collect();
    let advice = "Arcwright restores the originals when it reads the file";
    (!changes.is_empty())
        .then(|| format!("so that other programs can read the BIF file, {}; {advice}", changes.join(", ")))
}

/// Such as `renamed 3 states ("<=28" to le_28, ...)`.
fn summary(action: &str, noun: &str, mut examples: impl Iterator<Item = String>) -> Option<String> {
    let first = examples.next()?;
    Some(match examples.count() {
        0 => format!("{action} 1 {noun} ({first})"),
        more => format!("{action} {} {noun}s ({first}, ...)", more + 1),
    })
}
