//! Our `property` lines, which hold what BIF has no words for. Each is `key = "a JSON string"`.

use std::io::{self, Write};

use arcwright_schema::{Bins, Schema, StateCode, Variable};
use foldhash::HashMap;

use super::Fault;
use super::names::Portable;
use super::syntax::{Declaration, Property};
use crate::files::Output;

const NAME: &str = "arcwright_name";
/// Followed by the label that the file gives the state.
const STATE: &str = "arcwright_state_";
const PADDING_STATE: &str = "arcwright_padding_state";
const MISSING_STATE: &str = "arcwright_missing_state";
const CUTS: &str = "arcwright_cuts";
const MEANS: &str = "arcwright_means";
const MISSING_MARKER: &str = "arcwright_missing_marker";

pub(super) fn write_missing_markers(out: &mut Output, schema: &Schema) -> io::Result<()> {
    schema.missing_markers().iter().try_for_each(|marker| write_property(out, MISSING_MARKER, marker))
}

pub(super) fn restore_missing_markers(properties: &[Property]) -> Result<Vec<String>, Fault> {
    properties.iter().filter(|property| property.key() == MISSING_MARKER).map(Property::value).collect()
}

pub(super) fn write_variable(out: &mut Output, variable: &Variable, portable: &Portable) -> io::Result<()> {
    if portable.name != variable.name {
        write_property(out, NAME, &variable.name)?;
    }
    for (written, original) in
        portable.states.iter().zip(&variable.states).filter(|(written, original)| written != original)
    {
        write_property(out, &format!("{STATE}{written}"), original)?;
    }
    if let Some(padding) = portable.states.get(variable.state_count()) {
        write_property(out, PADDING_STATE, padding)?;
    }
    if let Some(state) = variable.missing_state {
        write_property(out, MISSING_STATE, &portable.states[state.index()])?;
    }
    if let Some(bins) = &variable.bins {
        for (key, numbers) in [(CUTS, &bins.cuts), (MEANS, &bins.means)] {
            write_property(
                out,
                key,
                &numbers.iter().map(|number| format!("{number:?}")).collect::<Vec<_>>().join(" "),
            )?;
        }
    }
    Ok(())
}

/// The variable as it was before it was written. Other programs' properties are passed over.
pub(super) fn restore_variable(declaration: &Declaration) -> Result<Variable, Fault> {
    let mut variable = Variable::labelled(declaration.name, declaration.states.iter().copied());
    let positions: HashMap<&str, usize> = declaration.states.iter().copied().zip(0..).collect();
    let no_bins = || Bins { cuts: Vec::new(), means: Vec::new() };
    let mut is_padded = false;
    for property in &declaration.properties {
        let fault =
            |cause: String| property.place.fault(format!("{} of {:?} {cause}", property.key(), declaration.name));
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
        match property.key() {
            NAME => variable.name = property.value()?,
            MISSING_STATE => variable.missing_state = Some(StateCode(position(&property.value()?)? as u16)),
            CUTS => variable.bins.get_or_insert_with(no_bins).cuts = numbers(property.value()?)?,
            MEANS => variable.bins.get_or_insert_with(no_bins).means = numbers(property.value()?)?,
            PADDING_STATE if positions.len() == 2 && position(&property.value()?)? == 1 => is_padded = true,
            PADDING_STATE => return Err(fault("must be the second of two states".to_owned())),
            key => {
                if let Some(label) = key.strip_prefix(STATE) {
                    variable.states[position(label)?] = property.value()?;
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
    fn key(&self) -> &str {
        self.text.split_once('=').map_or(self.text, |(key, _)| key).trim()
    }

    fn value(&self) -> Result<String, Fault> {
        let value = self.text.split_once('=').and_then(|(_, value)| serde_json::from_str(value).ok());
        value.ok_or_else(|| self.place.fault(format!("expected `=` and a quoted string after {}", self.key())))
    }
}

/// Other readers search the text for punctuation, comments and keywords without regard to quotes, so those are escaped.
fn write_property(out: &mut Output, key: &str, value: &str) -> io::Result<()> {
    const SEARCHED_FOR: [&str; 10] = ["\"", "\\", ";", "{", "}", "//", "/*", "*/", "variable", "probability"];
    write!(out, "  property {key} = \"")?;
    for (index, letter) in value.char_indices() {
        let is_invisible = letter.is_control() || (letter.is_whitespace() && letter != ' ');
        if is_invisible || SEARCHED_FOR.iter().any(|text| value[index..].starts_with(text)) {
            write!(out, "\\u{:04x}", u32::from(letter))?;
        } else {
            out.write_all(&value.as_bytes()[index..][..letter.len_utf8()])?;
        }
    }
    out.write_all(b"\";\n")
}
