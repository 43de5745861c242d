//! The graph in Graphviz's language.

use std::io::{self, Write};

use super::Output;
use crate::Network;

pub(super) fn write(network: &Network, out: &mut Output) -> io::Result<()> {
    let names: Vec<String> = network.schema().variables().iter().map(|variable| escape(&variable.name)).collect();
    writeln!(out, "digraph model {{")?;
    for name in &names {
        writeln!(out, "  \"{name}\";")?;
    }
    for (parent, child) in network.dag().arcs() {
        writeln!(out, "  \"{}\" -> \"{}\";", names[parent.index()], names[child.index()])?;
    }
    writeln!(out, "}}")
}

/// Graphviz expands backslashes and entities in a label, and takes a name that starts with `%` for one of its own.
fn escape(name: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let mut escaped = String::new();
    for letter in name.chars() {
        match letter {
            '"' | '\\' => escaped.extend(['\\', letter]),
            '\n' => escaped.push_str("\\n"),
            '&' => escaped.push_str("&amp;"),
            '%' if escaped.is_empty() => escaped.push_str("&#37;"),
            ..' ' => escaped.push_str(&format!("&#{};", CONTROL_PICTURES + u32::from(letter))),
            _ => escaped.push(letter),
        }
    }
    escaped
}
