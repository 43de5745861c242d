//! A drawing in Graphviz's language.

use super::{Drawing, Kind, visible};

impl Drawing<'_> {
    pub fn dot(&self) -> String {
        let names: Vec<String> = self.nodes.iter().map(|(name, _)| escape(name)).collect();
        let nodes = self.nodes.iter().zip(&names).map(|((_, kind), name)| match kind {
            Kind::Plain => format!("  \"{name}\";\n"),
            _ => format!("  \"{name}\" [color=\"{}\"];\n", kind.colour()),
        });
        let arcs = self.arcs.iter().map(|arc| {
            let (parent, child, dashes) =
                (&names[arc.parent], &names[arc.child], if arc.is_dashed { ", style=dashed" } else { "" });
            format!(
                "  \"{parent}\" -> \"{child}\" [color=\"{}\", penwidth={:.1}{dashes}];\n",
                arc.kind.colour(),
                arc.width()
            )
        });
        format!("digraph model {{\n{}}}\n", nodes.chain(arcs).collect::<String>())
    }
}

/// Graphviz expands backslashes and entities in a label, and takes a name that starts with `%` for one of its own.
fn escape(name: &str) -> String {
    let escaped = visible(name).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    escaped.strip_prefix('%').map(|rest| format!("&#37;{rest}")).unwrap_or(escaped)
}
