//! Hugin's NET language, for networks of discrete chance nodes.

mod syntax;
mod write;

use std::borrow::Cow;

use syntax::{Attribute, Block, Head};
pub(super) use write::write;

use super::interchange::{Declaration, Entry, Family, Fault, File, Property, Rows, interpret};
use crate::{ModelError, Network};

pub(super) fn read(text: &str) -> Result<Network, ModelError> {
    let blocks = syntax::parse(text).map_err(|fault| fault.in_text(text))?;
    interpret(text, file(&blocks))
}

fn file<'a>(blocks: &'a [Block]) -> Result<File<'a>, Fault> {
    let mut file = File::default();
    for Block { place, head, attributes } in blocks {
        let place = *place;
        let properties = || attributes.iter().map(|it| Property { place: it.place, key: it.key, value: it.text });
        let required = |key: &str, owner: &str| {
            let mut found = attributes.iter().filter(|attribute| attribute.key == key);
            match (found.next(), found.next()) {
                (Some(attribute), None) => Ok(attribute),
                (None, _) => Err(place.fault(format!("{owner:?} has no `{key}`"))),
                (_, Some(second)) => Err(second.place.fault(format!("{owner:?} has `{key}` twice"))),
            }
        };
        match head {
            Head::Net => file.properties.extend(properties()),
            Head::Node(name) => {
                let states = items(required("states", name)?).collect();
                file.variables.push(Declaration { place, name, states, properties: properties().collect() });
            }
            Head::Unsupported { kind, name } => {
                let cause = "only discrete chance nodes are read";
                return Err(place.fault(format!("{name:?} is declared as `{kind}`, and {cause}")));
            }
            Head::Potential { child, parents } => {
                let data = required("data", child)?;
                let entry = Entry { place: data.place, rows: Rows::Weights, values: data.place.numbers(items(data))? };
                file.families.push(Family { place, child, parents: parents.clone(), entries: vec![entry] });
            }
        }
    }
    Ok(file)
}

fn items<'a>(attribute: &'a Attribute) -> impl Iterator<Item = &'a str> {
    attribute.items.iter().map(Cow::as_ref)
}
