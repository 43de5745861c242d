//! Our properties, which hold what a format has no words for. Each value is a JSON string.

use arcwright_schema::{Bins, Scale, Schema, StateCode, Variable};
use foldhash::HashMap;

use super::names::{Spelled, is_invisible};
use super::{Declaration, Fault, Property};

const NAME: &str = "arcwright_name";
/// Followed by the label that the file gives the state.
const STATE: &str = "arcwright_state_";
const PADDING_STATE: &str = "arcwright_padding_state";
const MISSING_STATE: &str = "arcwright_missing_state";
const CUTS: &str = "arcwright_cuts";
const MEANS: &str = "arcwright_means";
const SCALE: &str = "arcwright_scale";
const TIMES: &str = "times";
const MISSING_MARKER: &str = "arcwright_missing_marker";

/// Some programs keep one value for a key, so markers after the first get a number.
pub(super) fn of_schema(schema: &Schema) -> Vec<(String, String)> {
    let key = |number| if number == 1 { MISSING_MARKER.to_owned() } else { format!("{MISSING_MARKER}_{number}") };
    (1..).map(key).zip(schema.missing_markers().iter().cloned()).collect()
}

pub(super) fn restore_missing_markers(properties: &[Property]) -> Result<Vec<String>, Fault> {
    properties.iter().filter(|property| property.key.starts_with(MISSING_MARKER)).map(Property::text).collect()
}

pub(super) fn of_variable(variable: &Variable, spelled: &Spelled) -> Vec<(String, String)> {
    let mut properties = Vec::new();
    let mut add = |key: &str, value: &str| properties.push((key.to_owned(), value.to_owned()));
    if spelled.name != variable.name {
        add(NAME, &variable.name);
    }
    for (written, original) in spelled.states.iter().zip(&variable.states).filter(|(new, old)| new != old) {
        add(&format!("{STATE}{written}"), original);
    }
    if let Some(padding) = spelled.states.get(variable.state_count()) {
        add(PADDING_STATE, padding);
    }
    if let Some(state) = variable.missing_state {
        add(MISSING_STATE, &spelled.states[state.index()]);
    }
    if let Some(bins) = &variable.bins {
        for (key, numbers) in [(CUTS, &bins.cuts), (MEANS, &bins.means)] {
            add(key, &numbers.iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(" "));
        }
        if bins.scale == Scale::Times {
            add(SCALE, TIMES);
        }
    }
    properties
}

/// The variable as it was before it was written. Other programs' properties are passed over.
pub(super) fn restore_variable(declaration: &Declaration) -> Result<Variable, Fault> {
    let mut variable = Variable::labelled(declaration.name, declaration.states.iter().copied());
    let positions: HashMap<&str, usize> = declaration.states.iter().copied().zip(0..).collect();
    let no_bins = || Bins { cuts: Vec::new(), means: Vec::new(), scale: Scale::Numbers };
    let mut is_padded = false;
    for property in &declaration.properties {
        let fault = |cause: String| property.place.fault(format!("{} of {:?} {cause}", property.key, declaration.name));
        let position = |label: &str| {
            positions
                .get(label)
                .copied()
                .ok_or_else(|| fault(format!("names {label:?}, which is not one of its states")))
        };
        let numbers = |text: String| -> Result<Vec<f64>, Fault> {
            let number = |word: &str| word.parse().map_err(|_| fault(format!("holds {word:?}, which is not a number")));
            text.split_whitespace().map(number).collect()
        };
        match property.key {
            NAME => variable.name = property.text()?,
            MISSING_STATE => variable.missing_state = Some(StateCode(position(&property.text()?)? as u16)),
            CUTS => variable.bins.get_or_insert_with(no_bins).cuts = numbers(property.text()?)?,
            MEANS => variable.bins.get_or_insert_with(no_bins).means = numbers(property.text()?)?,
            SCALE if property.text()? == TIMES => variable.bins.get_or_insert_with(no_bins).scale = Scale::Times,
            SCALE => return Err(fault(format!("must be {TIMES:?}"))),
            PADDING_STATE if positions.len() == 2 && position(&property.text()?)? == 1 => is_padded = true,
            PADDING_STATE => return Err(fault("must be the second of two states".to_owned())),
            key => {
                if let Some(label) = key.strip_prefix(STATE) {
                    variable.states[position(label)?] = property.text()?;
                }
            }
        }
    }
    if is_padded {
        variable.states.pop();
    }
    Ok(variable)
}

impl Property<'_> {
    pub fn text(&self) -> Result<String, Fault> {
        let text = serde_json::from_str(self.value);
        text.map_err(|_| self.place.fault(format!("expected `=` and a quoted string after {}", self.key)))
    }
}

/// The value as a JSON string. Other readers search a file without regard to quotes, so what they look for is escaped.
pub(super) fn quoted(value: &str, searched_for: &[&str]) -> String {
    let mut quoted = String::from('"');
    for (index, letter) in value.char_indices() {
        let is_doubled_space = value[index..].starts_with("  ");
        let is_syntax = matches!(letter, '"' | '\\') || searched_for.iter().any(|it| value[index..].starts_with(it));
        if is_invisible(letter) || is_doubled_space || is_syntax {
            quoted.push_str(&format!("\\u{:04x}", u32::from(letter)));
        } else {
            quoted.push(letter);
        }
    }
    quoted + "\""
}
