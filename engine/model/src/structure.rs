//! A graph known by its variables' names, with or without tables.

use std::sync::Arc;

use arcwright_schema::{Schema, SchemaError, VariableId};
use foldhash::{HashMap, HashSet};

use crate::{Dag, ModelError, Network};

/// An acyclic graph over names. Names and arcs keep the order in which they first appear.
#[derive(Debug, Clone, PartialEq)]
pub struct ArcList {
    names: Vec<String>,
    arcs: Vec<(VariableId, VariableId)>,
}

impl ArcList {
    /// The graph of these `(parent, child)` pairs. Repeats are merged.
    pub fn new(arcs: Vec<(String, String)>) -> Result<Self, ModelError> {
        Self::from_entries(arcs.into_iter().map(|(parent, child)| (Some(parent), child)))
    }

    /// As [`Self::new`], where an entry with no parent only says that the variable exists.
    pub fn from_entries(entries: impl IntoIterator<Item = (Option<String>, String)>) -> Result<Self, ModelError> {
        let mut names = Vec::new();
        let mut ids = HashMap::default();
        let mut id_of = |name: String| {
            *ids.entry(name).or_insert_with_key(|name| {
                names.push(name.clone());
                VariableId::new(names.len() - 1)
            })
        };
        let mut seen = HashSet::default();
        let arcs: Vec<_> = entries
            .into_iter()
            .filter_map(|(parent, child)| parent.map(&mut id_of).zip(Some(id_of(child))))
            .filter(|&arc| seen.insert(arc))
            .collect();
        if ids.contains_key("") {
            return Err(SchemaError::EmptyName.into());
        }
        let mut parents = vec![Vec::new(); names.len()];
        for &(parent, child) in &arcs {
            parents[child.index()].push(parent);
        }
        Dag::from_parents(parents).map_err(|cycle| ModelError::Cycle(cycle.describe(|id| &names[id.index()])))?;
        Ok(Self { names, arcs })
    }
}

/// Anything that has a graph.
#[derive(Debug, Clone, PartialEq)]
pub enum Structure {
    Arcs(ArcList),
    Network(Arc<Network>),
}

impl Structure {
    /// Every variable, with or without arcs.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Arcs(list) => list.names.iter().map(String::as_str).collect(),
            Self::Network(network) => network.schema().variables().iter().map(|variable| &*variable.name).collect(),
        }
    }

    /// Each `(parent, child)`.
    pub fn arcs(&self) -> Vec<(&str, &str)> {
        let names = self.names();
        let by_name = |(parent, child): (VariableId, VariableId)| (names[parent.index()], names[child.index()]);
        match self {
            Self::Arcs(list) => list.arcs.iter().copied().map(by_name).collect(),
            Self::Network(network) => network.dag().arcs().map(by_name).collect(),
        }
    }

    /// The graph among these variables, each numbered by its position. Arcs to any others are left out.
    pub fn dag_over(&self, names: &[&str]) -> Dag {
        let ids: HashMap<&str, VariableId> = names.iter().copied().zip((0..).map(VariableId)).collect();
        let mut parents = vec![Vec::new(); names.len()];
        for (parent, child) in self.arcs().into_iter().filter_map(|(from, to)| ids.get(from).zip(ids.get(to))) {
            parents[child.index()].push(*parent);
        }
        Dag::from_parents(parents).expect("a part of an acyclic graph is acyclic")
    }

    /// The variables' states, which a list of arcs lacks.
    pub fn schema(&self) -> Option<&Arc<Schema>> {
        match self {
            Self::Arcs(_) => None,
            Self::Network(network) => Some(network.schema()),
        }
    }
}
