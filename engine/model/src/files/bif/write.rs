//! From a network to BIF, laid out line by line as the strictest readers expect.

use std::io::{self, Write};

use arcwright_schema::VariableId;

use crate::files::interchange::{Dialect, Portable, Spelling};
use crate::files::{Output, write_list};
use crate::{ModelError, Network};

const DIALECT: Dialect = Dialect {
    name: "BIF",
    spelling: Spelling::Bif,
    searched_for: &[";", "{", "}", "//", "/*", "*/", "variable", "probability"],
};

pub(in crate::files) fn write(network: &Network, out: &mut Output) -> Result<Vec<String>, ModelError> {
    let portable = Portable::new(network, &DIALECT)?;
    writeln!(out, "network model {{")?;
    end_block(out, portable.network_properties())?;
    for id in network.schema().ids() {
        let (name, states) = (&portable[id].name, &portable[id].states);
        writeln!(out, "variable {name} {{\n  type discrete [ {} ] {{ {} }};", states.len(), states.join(", "))?;
        end_block(out, portable.properties(id))?;
    }
    for child in network.schema().ids() {
        write_family(out, &portable, child)?;
    }
    Ok(portable.notices())
}

fn end_block(out: &mut Output, properties: impl Iterator<Item = (String, String)>) -> io::Result<()> {
    for (key, value) in properties {
        writeln!(out, "  property {key} = {value};")?;
    }
    writeln!(out, "}}")
}

fn write_family(out: &mut Output, portable: &Portable, child: VariableId) -> io::Result<()> {
    let parents: Vec<_> = portable.parents(child).collect();
    let bar = if parents.is_empty() { "" } else { " | " };
    writeln!(out, "probability ( {}{bar}{} ) {{", portable[child].name, portable.parent_names(child).join(", "))?;
    let mut combination = vec![0; parents.len()];
    loop {
        for (index, (parent, &state)) in parents.iter().zip(&combination).enumerate() {
            out.write_all(if index == 0 { b"  (" } else { b", " })?;
            out.write_all(parent.states[state].as_bytes())?;
        }
        out.write_all(if parents.is_empty() { b"  table " } else { b") " })?;
        write_list(out, portable.row(child, &combination))?;
        out.write_all(b";\n")?;
        // The first parent varies fastest, as in the files that other programs write.
        let has_next = parents.iter().zip(&mut combination).any(|(parent, state)| {
            *state = (*state + 1) % parent.states.len();
            *state > 0
        });
        if !has_next {
            return writeln!(out, "}}");
        }
    }
}
