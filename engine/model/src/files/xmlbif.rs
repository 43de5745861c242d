//! XMLBIF 0.3, as JavaBayes, Weka, pyAgrum and pgmpy write it.

use std::io::{self, Write};

use quick_xml::escape::partial_escape as escape;

use super::Output;
use super::interchange::{
    Declaration, Dialect, Entry, Family, Fault, File, Portable, Property, Rows, Spelling, interpret,
};
use super::xml::{self, Element};
use crate::{ModelError, Network};

/// pgmpy splits a property at every `=`.
const DIALECT: Dialect = Dialect { name: "XMLBIF", spelling: Spelling::XmlBif, searched_for: &["="] };

pub(super) fn read(text: &str) -> Result<Network, ModelError> {
    interpret(text, xml::parse(text, "BIF")?.one("NETWORK").and_then(blocks))
}

fn blocks(network: &Element) -> Result<File<'_>, Fault> {
    if let Some(old) = network.all("PROBABILITY").next() {
        return Err(old.place.fault("<PROBABILITY> belongs to XMLBIF 0.2, and only version 0.3 is read"));
    }
    Ok(File {
        properties: properties(network),
        variables: network.all("VARIABLE").map(declaration).collect::<Result<_, _>>()?,
        families: network.all("DEFINITION").map(family).collect::<Result<_, _>>()?,
    })
}

fn properties(owner: &Element) -> Vec<Property<'_>> {
    owner.all("PROPERTY").map(|property| Property::from_assignment(property.place, property.text())).collect()
}

fn declaration(variable: &Element) -> Result<Declaration<'_>, Fault> {
    let (place, name) = (variable.place, variable.one("NAME")?.text());
    if let Some(kind @ ("decision" | "utility")) = variable.attribute("TYPE") {
        return Err(place.fault(format!("{name:?} is a {kind} node, and only chance nodes are read")));
    }
    let states = variable.all("OUTCOME").map(Element::text).collect();
    Ok(Declaration { place, name, states, properties: properties(variable) })
}

fn family(definition: &Element) -> Result<Family<'_>, Fault> {
    let table = definition.one("TABLE")?;
    Ok(Family {
        place: definition.place,
        child: definition.one("FOR")?.text(),
        parents: definition.all("GIVEN").map(Element::text).collect(),
        entries: vec![Entry { place: table.place, rows: Rows::InOrder, values: table.numbers()? }],
    })
}

pub(super) fn write(network: &Network, out: &mut Output) -> Result<Vec<String>, ModelError> {
    let portable = Portable::new(network, &DIALECT)?;
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<BIF VERSION=\"0.3\">\n<NETWORK>\n  <NAME>model</NAME>"
    )?;
    let assignment = |(key, value)| format!("{key} = {value}");
    write_elements(out, "PROPERTY", portable.network_properties().map(assignment))?;
    for (id, (x, y)) in network.schema().ids().zip(portable.positions()) {
        writeln!(out, "<VARIABLE TYPE=\"nature\">")?;
        write_elements(out, "NAME", [&portable[id].name])?;
        write_elements(out, "OUTCOME", &portable[id].states)?;
        write_elements(out, "PROPERTY", portable.properties(id).map(assignment))?;
        writeln!(out, "  <PROPERTY>position = ({x}, {y})</PROPERTY>\n</VARIABLE>")?;
    }
    for child in network.schema().ids() {
        writeln!(out, "<DEFINITION>")?;
        write_elements(out, "FOR", [&portable[child].name])?;
        write_elements(out, "GIVEN", portable.parent_names(child))?;
        write!(out, "  <TABLE>")?;
        portable.write_table(out, child)?;
        writeln!(out, "</TABLE>\n</DEFINITION>")?;
    }
    writeln!(out, "</NETWORK>\n</BIF>")?;
    Ok(portable.notices())
}

fn write_elements(out: &mut Output, tag: &str, texts: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    texts.into_iter().try_for_each(|text| writeln!(out, "  <{tag}>{}</{tag}>", escape(text.as_ref())))
}
