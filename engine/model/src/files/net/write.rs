//! From a network to NET, laid out line by line as bnlearn and pgmpy expect.

use std::io::{self, Write};

use arcwright_schema::VariableId;

use crate::files::interchange::{Dialect, Portable, Spelling};
use crate::files::{Output, write_separated};
use crate::{ModelError, Network};

const DIALECT: Dialect = Dialect {
    name: "NET",
    spelling: Spelling::Net,
    searched_for: &[";", "{", "}", "%", "//", "/*", "*/", "node", "potential", "states", "data"],
};

pub(in crate::files) fn write(network: &Network, out: &mut Output) -> Result<Vec<String>, ModelError> {
    let portable = Portable::new(network, &DIALECT)?;
    writeln!(out, "net\n{{\n  name = \"model\";")?;
    end_block(out, portable.network_properties())?;
    for (id, (x, y)) in network.schema().ids().zip(portable.positions()) {
        writeln!(out, "node {}\n{{\n  states = ( \"{}\" );", portable[id].name, portable[id].states.join("\" \""))?;
        writeln!(out, "  position = ({x} {y});")?;
        end_block(out, portable.properties(id))?;
    }
    for child in network.schema().ids() {
        write_potential(out, &portable, child)?;
    }
    Ok(portable.notices())
}

fn end_block(out: &mut Output, properties: impl Iterator<Item = (String, String)>) -> io::Result<()> {
    for (key, value) in properties {
        writeln!(out, "  {key} = {value};")?;
    }
    writeln!(out, "}}")
}

/// The data has a level of brackets for each parent, around those of a row.
fn write_potential(out: &mut Output, portable: &Portable, child: VariableId) -> io::Result<()> {
    let parents = portable.parent_names(child);
    let bar = if parents.is_empty() { "" } else { " | " };
    write!(out, "potential ( {}{bar}{} )\n{{\n  data = ", portable[child].name, parents.join(" "))?;
    for (index, states) in portable.combinations(child).enumerate() {
        let levels = 1 + states.iter().rev().take_while(|&&state| state == 0).count();
        write!(out, "{}{}", ")".repeat(if index == 0 { 0 } else { levels }), "(".repeat(levels))?;
        write_separated(out, " ", portable.row(child, &states))?;
    }
    writeln!(out, "{};\n}}", ")".repeat(parents.len() + 1))
}
