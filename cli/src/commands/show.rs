//! `arcwright show`, and how every command prints a graph.

use std::collections::HashMap;

use arcwright_model::Structure;
use arcwright_rpc::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::backend::open_structure;
use crate::flags::ServerFlags;
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright show model.bif --json")]
pub struct Show {
    /// A model's file, a CSV file of arcs, or model:ID
    model: String,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
}

impl Show {
    pub async fn run(self) -> Result<()> {
        let graph = open_structure(&self.model, self.server.remote()?.as_ref()).await?;
        if self.json { output::print_json(&graph_json(&graph)) } else { output::print(&graph_text(&graph)) }
    }
}

/// Each variable's name and states. A list of arcs knows no states.
fn variables(graph: &Structure) -> impl Iterator<Item = (&str, &[String])> {
    let states = |index: usize| graph.schema().map_or(&[][..], |schema| &schema.variables()[index].states);
    graph.names().into_iter().enumerate().map(move |(index, name)| (name, states(index)))
}

pub fn graph_json(graph: &Structure) -> Value {
    let variables: Vec<Value> =
        variables(graph).map(|(name, states)| json!({"name": name, "states": states})).collect();
    let arcs: Vec<Value> =
        graph.arcs().iter().map(|(parent, child)| json!({"parent": parent, "child": child})).collect();
    Value::from_iter([("variables", variables), ("arcs", arcs)])
}

/// A line for each variable, and then the numbers of variables and arcs.
pub fn graph_text(graph: &Structure) -> String {
    const STATES_WIDTH: usize = 40;
    let (arcs, mut parents) = (graph.arcs(), HashMap::<&str, Vec<&str>>::new());
    arcs.iter().for_each(|&(parent, child)| parents.entry(child).or_default().push(parent));
    let mut rows = vec![["VARIABLE", "STATES", "PARENTS"].map(String::from).to_vec()];
    for (name, states) in variables(graph) {
        let listed = Some(states.join(" | ")).filter(|listed| listed.chars().count() <= STATES_WIDTH);
        let states = listed.unwrap_or_else(|| format!("{} states", states.len()));
        rows.push(vec![name.to_owned(), states, parents.get(name).map(|it| it.join(", ")).unwrap_or_default()]);
    }
    format!("{}\n\n{} variables and {} arcs", output::aligned(&rows), rows.len() - 1, arcs.len())
}
