//! `arcwright show`, and how every command prints a graph.

use arcwright_model::Structure;
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::convert::results::arc_details;
use clap::Args;
use serde_json::{Value, json};

use crate::backend::{InstanceOutline, Outline};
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
        let outline = Outline::open(&self.model, self.server.remote()?.as_ref()).await?;
        if self.json {
            output::print_json(&outline_json(&outline))
        } else {
            output::print(&outline_text(&outline, &[]))
        }
    }
}

pub fn outline_json(outline: &Outline) -> Value {
    match outline {
        Outline::Graph(graph) => graph_json(graph),
        Outline::Instances(InstanceOutline { combine, distinct_rows, variables }) => {
            let described = variables
                .iter()
                .map(|(it, dilation)| json!({"name": it.name, "states": it.states, "dilation": dilation}));
            json!({"variables": Value::from_iter(described), "arcs": [], "combine": combine.name(), "distinct_rows": distinct_rows})
        }
    }
}

/// `pairs` are a bootstrap's.
pub fn outline_text(outline: &Outline, pairs: &[v1::ArcDetail]) -> String {
    match outline {
        Outline::Graph(graph) => graph_text(graph, pairs),
        Outline::Instances(InstanceOutline { combine, distinct_rows, variables }) => {
            let mut rows = vec![["VARIABLE", "DILATION", "STATES"].map(String::from).to_vec()];
            rows.extend(
                variables.iter().map(|(it, dilation)| vec![it.name.clone(), dilation.to_string(), listed(&it.states)]),
            );
            let (table, count, combine) = (output::aligned(&rows), variables.len(), combine.name());
            format!(
                "{table}\n\n{count} variables and {distinct_rows} distinct rows, for message passing by the {combine}."
            )
        }
    }
}

fn listed(states: &[String]) -> String {
    const STATES_WIDTH: usize = 70;
    let listed = Some(states.join(" | ")).filter(|listed| listed.chars().count() <= STATES_WIDTH);
    listed.unwrap_or_else(|| format!("{} states", states.len()))
}

/// Each variable's name and states. A list of arcs knows no states.
fn variables(graph: &Structure) -> impl Iterator<Item = (&str, &[String])> {
    let states = |index: usize| graph.schema().map_or(&[][..], |schema| &schema.variables()[index].states);
    graph.names().into_iter().enumerate().map(move |(index, name)| (name, states(index)))
}

/// A list of arcs knows nothing more of them. `pairs` are a bootstrap's.
fn arcs(graph: &Structure, pairs: &[v1::ArcDetail]) -> Vec<v1::ArcDetail> {
    let bare = |(parent, child): (&str, &str)| v1::ArcDetail {
        parent: parent.into(),
        child: child.into(),
        ..Default::default()
    };
    match graph {
        Structure::Network(network) => arc_details(network, pairs),
        Structure::Arcs(_) => graph.arcs().into_iter().map(bare).collect(),
    }
}

pub fn arc_json(arc: &v1::ArcDetail) -> Value {
    let mut json = json!({"parent": arc.parent, "child": arc.child, "reversible": arc.reversible});
    let figures = [
        ("strength", arc.strength),
        ("confidence", arc.confidence),
        ("direction_confidence", arc.direction_confidence),
    ];
    for (key, figure) in figures.into_iter().filter(|(_, figure)| figure.is_some()) {
        json[key] = json!(figure);
    }
    json
}

fn graph_json(graph: &Structure) -> Value {
    let variables: Vec<Value> =
        variables(graph).map(|(name, states)| json!({"name": name, "states": states})).collect();
    let described = |arc: &v1::ArcDetail| match graph {
        Structure::Network(_) => arc_json(arc),
        Structure::Arcs(_) => json!({"parent": arc.parent, "child": arc.child}),
    };
    Value::from_iter([("variables", variables), ("arcs", arcs(graph, &[]).iter().map(described).collect())])
}

/// A line for each variable, one for each arc, strongest first, and then their numbers.
fn graph_text(graph: &Structure, pairs: &[v1::ArcDetail]) -> String {
    let mut variable_rows = vec![["VARIABLE", "STATES"].map(String::from).to_vec()];
    for (name, states) in variables(graph) {
        variable_rows.push(vec![name.to_owned(), listed(states)]);
    }

    let mut arcs = arcs(graph, pairs);
    arcs.sort_by(|a, b| b.strength().total_cmp(&a.strength()));
    let figures = |arc: &v1::ArcDetail| {
        let named = [
            ("STRENGTH", arc.strength, 1),
            ("CONFIDENCE", arc.confidence, 2),
            ("DIRECTION", arc.direction_confidence, 2),
        ];
        named
            .into_iter()
            .filter_map(|(title, figure, digits)| Some((title.to_owned(), format!("{:.digits$}", figure?))))
    };
    let heading = ["PARENT", "", "CHILD"]
        .map(String::from)
        .into_iter()
        .chain(arcs.iter().take(1).flat_map(figures).map(|it| it.0));
    let row = |arc: &v1::ArcDetail| {
        let ends = [arc.parent.as_str(), if arc.reversible { "~>" } else { "->" }, &arc.child].map(String::from);
        ends.into_iter().chain(figures(arc).map(|it| it.1)).collect()
    };
    let arc_rows: Vec<Vec<String>> = [heading.collect()].into_iter().chain(arcs.iter().map(row)).collect();

    let doubt = match arcs.iter().filter(|arc| arc.reversible).count() {
        0 => String::new(),
        count => format!(" The data cannot tell the direction of the {count} marked ~>."),
    };
    let (variables, arc_table) = (output::aligned(&variable_rows), output::aligned(&arc_rows));
    format!("{variables}\n\n{arc_table}\n\n{} variables and {} arcs.{doubt}", variable_rows.len() - 1, arcs.len())
}
