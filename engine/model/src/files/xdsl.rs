//! GeNIe's and SMILE's XDSL. Variables go by their ids.

use std::io::{self, Write};

use arcwright_schema::VariableId;
use quick_xml::escape::partial_escape as escape;

use super::Output;
use super::interchange::{
    Declaration, Dialect, Entry, Family, Fault, File, Portable, Property, Rows, Spelling, interpret,
};
use super::xml::{self, Element};
use crate::{ModelError, Network};

const DIALECT: Dialect = Dialect { name: "XDSL", spelling: Spelling::Xdsl, searched_for: &[] };

/// XDSL lists parents before their children, so a property keeps the model's own order.
const ORDER: &str = "arcwright_order";

pub(super) fn read(text: &str) -> Result<Network, ModelError> {
    interpret(text, blocks(&xml::parse(text, "smile")?))
}

fn blocks(root: &Element) -> Result<File<'_>, Fault> {
    if let Some(dynamic) = root.all("dynamic").next() {
        return Err(dynamic.place.fault("the network is dynamic; unroll it in GeNIe first"));
    }
    let mut file = File { properties: root.all("properties").flat_map(properties).collect(), ..File::default() };
    for node in &root.one("nodes")?.children {
        let (place, name) = (node.place, id(node)?);
        let states = node.all("state").map(id).collect::<Result<_, _>>()?;
        let parents = node.at_most_one("parents")?.map(words).unwrap_or_default();
        file.families.push(Family { place, child: name, parents, entries: vec![entry(node, name)?] });
        file.variables.push(Declaration { place, name, states, properties: properties(node).collect() });
    }
    file.variables.sort_by_cached_key(|variable| {
        let order = variable.properties.iter().find(|property| property.key == ORDER);
        order.and_then(|order| order.value.parse().ok()).unwrap_or(usize::MAX)
    });
    Ok(file)
}

fn entry<'a>(node: &'a Element, name: &str) -> Result<Entry<'a>, Fault> {
    if node.is("cpt") {
        let table = node.one("probabilities")?;
        Ok(Entry { place: table.place, rows: Rows::InOrder, values: table.numbers()? })
    } else if node.is("deterministic") {
        let outcomes = node.one("resultingstates")?;
        Ok(Entry { place: outcomes.place, rows: Rows::Certain(words(outcomes)), values: Vec::new() })
    } else {
        let cause = "only <cpt> (a general chance node) and <deterministic> are read";
        Err(node.place.fault(format!("{name:?} is a <{}> node, and {cause}", node.name)))
    }
}

fn id(element: &Element) -> Result<&str, Fault> {
    element.attribute("id").ok_or_else(|| element.place.fault(format!("<{}> has no id", element.name)))
}

fn words(element: &Element) -> Vec<&str> {
    element.text().split_ascii_whitespace().collect()
}

fn properties(owner: &Element) -> impl Iterator<Item = Property<'_>> {
    owner
        .all("property")
        .filter_map(|it| Some(Property { place: it.place, key: it.attribute("id")?, value: it.text() }))
}

pub(super) fn write(network: &Network, out: &mut Output) -> Result<Vec<String>, ModelError> {
    let portable = Portable::new(network, &DIALECT)?;
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<smile version=\"1.0\" id=\"model\" numsamples=\"10000\">"
    )?;
    if !network.schema().missing_markers().is_empty() {
        writeln!(out, "  <properties>")?;
        write_properties(out, portable.network_properties())?;
        writeln!(out, "  </properties>")?;
    }
    writeln!(out, "  <nodes>")?;
    for &id in network.dag().topological_order() {
        write_node(out, &portable, id)?;
    }
    writeln!(out, "  </nodes>\n  <extensions>\n    <genie version=\"1.0\" app=\"Arcwright\" name=\"model\">")?;
    for (id, (x, y)) in network.schema().ids().zip(portable.positions()) {
        let name = &portable[id].name;
        writeln!(out, "      <node id=\"{name}\">\n        <name>{name}</name>")?;
        writeln!(out, "        <interior color=\"e5f6f7\" />\n        <outline color=\"000080\" />")?;
        writeln!(out, "        <font color=\"000000\" name=\"Arial\" size=\"8\" />")?;
        writeln!(out, "        <position>{x} {y} {} {}</position>\n      </node>", x + 120, y + 50)?;
    }
    writeln!(out, "    </genie>\n  </extensions>\n</smile>")?;
    Ok(portable.notices())
}

fn write_node(out: &mut Output, portable: &Portable, id: VariableId) -> io::Result<()> {
    writeln!(out, "    <cpt id=\"{}\">", portable[id].name)?;
    for state in &portable[id].states {
        writeln!(out, "      <state id=\"{state}\" />")?;
    }
    let parents = portable.parent_names(id);
    if !parents.is_empty() {
        writeln!(out, "      <parents>{}</parents>", parents.join(" "))?;
    }
    write!(out, "      <probabilities>")?;
    portable.write_table(out, id)?;
    writeln!(out, "</probabilities>")?;
    write_properties(out, portable.properties(id).chain([(ORDER.to_owned(), id.0.to_string())]))?;
    writeln!(out, "    </cpt>")
}

fn write_properties(out: &mut Output, mut properties: impl Iterator<Item = (String, String)>) -> io::Result<()> {
    properties.try_for_each(|(key, value)| writeln!(out, "      <property id=\"{key}\">{}</property>", escape(value)))
}
