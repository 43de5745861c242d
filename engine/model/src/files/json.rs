//! Our own model file.

use std::io::{self, Write};
use std::sync::Arc;

use arcwright_schema::{Bins, Scale, Schema, Variable, VariableId};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Output, instances, write_list};
use crate::{Dag, Model, ModelError, Network, Training};

const FORMAT: &str = "arcwright-model";
const VERSION: u64 = 1;
const NETWORK: &str = "network";
pub(super) const INSTANCE_GRAPH: &str = "instance-graph";

/// The keys that every version and kind of model has. They say how to read the rest.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    format: Value,
    version: Value,
    kind: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkFile {
    #[serde(rename = "format")]
    _format: IgnoredAny,
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(default)]
    missing_markers: Vec<String>,
    rows: Option<u64>,
    variables: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a variable")]
struct Node {
    name: String,
    states: Vec<String>,
    bins: Option<Bins>,
    missing_state: Option<String>,
    parents: Vec<String>,
    arc_strengths: Option<Vec<f64>>,
    arc_confidences: Option<Vec<f64>>,
    table: Vec<Vec<f64>>,
}

pub(super) fn variable(
    name: &str,
    states: &[String],
    bins: &Option<Bins>,
    missing_state: &Option<String>,
) -> Result<Variable, ModelError> {
    let mut variable = Variable { bins: bins.clone(), ..Variable::labelled(name, states) };
    if let Some(label) = missing_state {
        let state = variable.coded_states().find(|(_, other)| other == label).map(|(state, _)| state);
        variable.missing_state = Some(state.ok_or_else(|| variable.unknown_state(label))?);
    }
    Ok(variable)
}

impl Node {
    fn variable(&self) -> Result<Variable, ModelError> {
        variable(&self.name, &self.states, &self.bins, &self.missing_state)
    }

    fn parents(&self, schema: &Schema) -> Result<Vec<VariableId>, ModelError> {
        self.parents.iter().map(|name| schema.require(name).map_err(|cause| self.bad_table(cause))).collect()
    }

    fn table(&self) -> Result<Vec<f64>, ModelError> {
        let states = self.states.len();
        match self.table.iter().zip(1..).find(|(row, _)| row.len() != states) {
            Some((row, number)) => {
                Err(self.bad_table(format!("row {number} has {} probabilities, and needs {states}", row.len())))
            }
            None => Ok(self.table.concat()),
        }
    }

    fn bad_table(&self, cause: impl ToString) -> ModelError {
        ModelError::BadTable { variable: self.name.clone(), cause: cause.to_string() }
    }
}

pub(super) fn read(text: &str) -> Result<Network, ModelError> {
    if checked_kind(text)? == NETWORK { read_network(text) } else { Err(ModelError::NotANetwork) }
}

pub(super) fn read_model(text: &str) -> Result<Model, ModelError> {
    if checked_kind(text)? == NETWORK {
        read_network(text).map(Arc::new).map(Model::Network)
    } else {
        instances::read(text).map(Arc::new).map(Model::Instances)
    }
}

fn read_network(text: &str) -> Result<Network, ModelError> {
    let file: NetworkFile = serde_json::from_str(text).map_err(located)?;
    let nodes = || file.variables.iter();
    let schema = Schema::new(nodes().map(Node::variable).collect::<Result<_, _>>()?)?;
    let parents = nodes().map(|node| node.parents(&schema)).collect::<Result<_, _>>()?;
    let dag = Dag::from_parents(parents).map_err(|cycle| ModelError::Cycle(cycle.describe(|id| &schema[id].name)))?;
    let tables = nodes().map(Node::table).collect::<Result<_, _>>()?;
    let arc_values = |of: fn(&Node) -> &Option<Vec<f64>>| -> Vec<Vec<f64>> {
        let is_given = nodes().any(|node| of(node).is_some());
        nodes().filter(|_| is_given).map(|node| of(node).clone().unwrap_or_default()).collect()
    };
    let arc_strengths = arc_values(|node| &node.arc_strengths);
    let arc_confidences = arc_values(|node| &node.arc_confidences);
    let network = Network::new(Arc::new(schema.with_missing_markers(file.missing_markers)), dag, tables)?;
    match file.rows {
        Some(rows) => network.with_training(Training { rows, arc_strengths, arc_confidences }),
        None if arc_strengths.is_empty() && arc_confidences.is_empty() => Ok(network),
        None => Err(ModelError::BadFile("a model with arc strengths or confidences needs \"rows\"".to_owned())),
    }
}

fn checked_kind(text: &str) -> Result<Value, ModelError> {
    let is_object = text.trim_start().starts_with('{');
    let Header { format, version, kind } =
        if is_object { serde_json::from_str(text).map_err(located)? } else { Header::default() };
    Err(ModelError::BadFile(if format != FORMAT {
        format!("this is not an Arcwright model, which is a JSON object with \"format\": \"{FORMAT}\"")
    } else if version.as_u64() > Some(VERSION) {
        format!("the model has version {version}, and this Arcwright reads version {VERSION}; use a newer Arcwright")
    } else if version != VERSION {
        format!("the model's \"version\" is {version}, and should be {VERSION}")
    } else if kind != NETWORK && kind != INSTANCE_GRAPH {
        format!("the model's \"kind\" is {kind}, and this Arcwright reads only \"{NETWORK}\" and \"{INSTANCE_GRAPH}\"")
    } else {
        return Ok(kind);
    }))
}

pub(super) fn located(error: serde_json::Error) -> ModelError {
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let cause = message.trim_end_matches(&format!(" at line {line} column {column}"));
    ModelError::AtLine { line, cause: format!("{cause} (column {column})") }
}

/// Lays the file out by hand, to give each list and each row of a table one line.
pub(super) fn write(network: &Network, out: &mut Output) -> io::Result<()> {
    let schema = network.schema();
    write_header(out, NETWORK)?;
    let training = network.training();
    if let Some(training) = training {
        writeln!(out, "  \"rows\": {},", training.rows)?;
    }
    write_between(out, "  \"missing_markers\": [", schema.missing_markers(), "],\n  \"variables\": [")?;
    for id in schema.ids() {
        write_variable(out, schema, id)?;
        let parents = network.dag().parents(id).iter().map(|&parent| &schema[parent].name);
        write_between(out, "      \"parents\": [", parents, "],\n")?;
        if let Some(strengths) = training.and_then(|training| training.strengths(id)) {
            write_between(out, "      \"arc_strengths\": [", strengths, "],\n")?;
        }
        if let Some(confidences) = training.and_then(|training| training.confidences(id)) {
            write_between(out, "      \"arc_confidences\": [", confidences, "],\n")?;
        }
        out.write_all(b"      \"table\": [")?;
        for (index, row) in network.rows(id).enumerate() {
            write_between(out, if index == 0 { "\n        [" } else { ",\n        [" }, row, "]")?;
        }
        out.write_all(b"\n      ]\n    }")?;
    }
    out.write_all(b"\n  ]\n}\n")
}

pub(super) fn write_header(out: &mut Output, kind: &str) -> io::Result<()> {
    write!(out, "{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION},\n  \"kind\": \"{kind}\",\n")
}

/// Opens a variable's object, with what every kind of model says of it.
pub(super) fn write_variable(out: &mut Output, schema: &Schema, id: VariableId) -> io::Result<()> {
    let variable = &schema[id];
    out.write_all(if id.index() == 0 { b"\n" } else { b",\n" })?;
    write_between(out, "    {\n      \"name\": ", [&variable.name], ",\n")?;
    write_between(out, "      \"states\": [", &variable.states, "],\n")?;
    if let Some(bins) = &variable.bins {
        write_between(out, "      \"bins\": {\"cuts\": [", &bins.cuts, "], ")?;
        let end = if bins.scale == Scale::Times { "], \"scale\": \"times\"},\n" } else { "]},\n" };
        write_between(out, "\"means\": [", &bins.means, end)?;
    }
    if let Some(state) = variable.missing_state {
        write_between(out, "      \"missing_state\": ", [variable.label(state)], ",\n")?;
    }
    Ok(())
}

pub(super) fn write_between(
    out: &mut Output,
    before: &str,
    items: impl IntoIterator<Item = impl serde::Serialize>,
    after: &str,
) -> io::Result<()> {
    out.write_all(before.as_bytes())?;
    write_list(out, items)?;
    out.write_all(after.as_bytes())
}
