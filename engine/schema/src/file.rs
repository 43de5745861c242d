//! The schema file, which users edit to pin states, their order and cuts.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Bins, Scale, Schema, SchemaError, StateCode, Variable};

const FORMAT: &str = "arcwright-schema";
const VERSION: u64 = 1;

/// The columns to use. A variable with no states and no bins is left to be inferred.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SchemaFile {
    pub variables: Vec<Variable>,
    pub missing_markers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a schema")]
struct File {
    #[serde(rename = "format")]
    _format: Option<String>,
    version: Option<u64>,
    #[serde(default)]
    missing_markers: Vec<Label>,
    variables: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a variable")]
struct Entry {
    name: String,
    #[serde(default)]
    states: Vec<Label>,
    #[serde(default)]
    cuts: Vec<Label>,
    missing_state: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a number")]
enum Label {
    Text(String),
    Number(serde_json::Number),
}

fn texts(labels: Vec<Label>) -> Vec<String> {
    let text = |label| match label {
        Label::Text(text) => text.trim().to_owned(),
        Label::Number(number) => number.to_string(),
    };
    labels.into_iter().map(text).collect()
}

impl Entry {
    fn variable(self) -> Result<Variable, SchemaError> {
        let (cuts, states) = (texts(self.cuts), texts(self.states));
        let bins = (!cuts.is_empty()).then(|| Bins::parse(&self.name, &cuts)).transpose()?;
        let states = bins.as_ref().filter(|_| states.is_empty()).map_or(states, Bins::labels);
        let mut variable = Variable { name: self.name, states, bins, missing_state: None };
        if let Some(label) = self.missing_state.filter(|_| !variable.states.is_empty()) {
            let position = variable.states.iter().position(|state| *state == label);
            variable.missing_state = Some(StateCode(position.unwrap_or(variable.states.len()) as u16));
            variable.states.extend(position.is_none().then_some(label));
        }
        if !variable.states.is_empty() {
            variable.check()?;
        }
        Ok(variable)
    }
}

impl SchemaFile {
    pub fn of(schema: &Schema) -> Self {
        Self { variables: schema.variables().to_vec(), missing_markers: schema.missing_markers().to_vec() }
    }

    /// `None` if the text is JSON whose `"format"` names another kind of file.
    pub fn parse(text: &[u8]) -> Result<Option<Self>, SchemaError> {
        #[derive(Deserialize)]
        #[serde(expecting = "a schema")]
        struct Header {
            format: Option<String>,
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let malformed = |error: serde_json::Error| SchemaError::BadFile(error.to_string());
        if serde_json::from_slice::<Header>(text).map_err(malformed)?.format.is_some_and(|format| format != FORMAT) {
            return Ok(None);
        }
        let file: File = serde_json::from_slice(text).map_err(malformed)?;
        if let Some(version) = file.version.filter(|&version| version != VERSION) {
            return Err(SchemaError::BadFile(format!("its version is {version}, and this Arcwright reads {VERSION}")));
        }
        if file.variables.is_empty() {
            return Err(SchemaError::BadFile("it lists no variables".to_owned()));
        }
        let variables = file.variables.into_iter().map(Entry::variable).collect::<Result<_, _>>()?;
        Ok(Some(Self { variables, missing_markers: texts(file.missing_markers) }))
    }

    /// One line for each variable. Labels that follow from the cuts are left out, so that a cut is edited in one place.
    pub fn to_text(&self) -> String {
        let line = |variable: &Variable| {
            let mut entry = json!({"name": variable.name});
            if let Some(bins) = &variable.bins {
                entry["cuts"] = bins.cuts_as_json();
            }
            if !variable.bins.as_ref().is_some_and(|bins| variable.states.starts_with(&bins.labels())) {
                entry["states"] = json!(variable.states);
            }
            if let Some(state) = variable.missing_state {
                entry["missing_state"] = json!(variable.label(state));
            }
            format!("    {entry}")
        };
        format!(
            "{{\n  \"format\": \"{FORMAT}\",\n  \"version\": {VERSION},\n  \"missing_markers\": {},\n  \"variables\": [\n{}\n  ]\n}}\n",
            json!(self.missing_markers),
            self.variables.iter().map(line).collect::<Vec<_>>().join(",\n")
        )
    }
}

impl Bins {
    /// A list of numbers, or of times as text.
    pub fn cuts_as_json(&self) -> Value {
        let cut = |&cut: &f64| match self.scale {
            Scale::Numbers if cut.fract() == 0.0 && cut.abs() < 1e15 => json!(cut as i64),
            Scale::Numbers => json!(cut),
            Scale::Times => json!(self.scale.show(cut)),
        };
        self.cuts.iter().map(cut).collect()
    }
}
