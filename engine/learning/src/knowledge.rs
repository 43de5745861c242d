//! What users already know about the graph. It judges arcs, and knows no data.

use arcwright_model::{ArcList, Dag, Structure};
use arcwright_schema::{Schema, VariableId};
use foldhash::{HashMap, HashSet};

use crate::{LearnError, graph_by_name};

/// Arcs are `(parent, child)`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Constraints {
    pub required: Vec<(String, String)>,
    pub forbidden: Vec<(String, String)>,
    /// If present, the only arcs that may be used.
    pub allowed: Option<Vec<(String, String)>>,
    /// No arc leads from a later tier to an earlier one. A variable in no tier is free.
    pub tiers: Vec<Vec<String>>,
}

impl Constraints {
    /// Every variable that is named, perhaps more than once.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let arcs = self.required.iter().chain(&self.forbidden).chain(self.allowed.iter().flatten());
        arcs.flat_map(|(parent, child)| [parent, child]).chain(self.tiers.iter().flatten())
    }

    pub(crate) fn check(&self, max_parents: Option<usize>) -> Result<(), LearnError> {
        self.required_graph()?;
        let mut tiers = HashMap::default();
        for (tier, name) in
            self.tiers.iter().enumerate().flat_map(|(tier, names)| names.iter().map(move |it| (tier, it)))
        {
            if tiers.insert(name, tier).is_some() {
                return Err(LearnError::RepeatedName { flag: "--tiers", name: name.clone() });
            }
        }
        let forbidden: HashSet<_> = self.forbidden.iter().collect();
        let allowed: Option<HashSet<_>> = self.allowed.as_ref().map(|arcs| arcs.iter().collect());
        let mut parents: HashMap<&String, HashSet<&String>> = HashMap::default();
        for arc @ (parent, child) in &self.required {
            let required_parents = parents.entry(child).or_default();
            required_parents.insert(parent);
            let clash = if forbidden.contains(arc) {
                "is also forbidden"
            } else if allowed.as_ref().is_some_and(|allowed| !allowed.contains(arc)) {
                "is not among the allowed arcs"
            } else if tiers.get(parent).zip(tiers.get(child)).is_some_and(|(from, to)| from > to) {
                "leads to an earlier tier"
            } else if max_parents.is_some_and(|most| required_parents.len() > most) {
                "is one more than --max-parents allows"
            } else {
                continue;
            };
            return Err(LearnError::Contradiction(format!("the required arc {parent} -> {child} {clash}")));
        }
        Ok(())
    }

    fn required_graph(&self) -> Result<Structure, LearnError> {
        let arcs = ArcList::new(self.required.clone());
        arcs.map(Structure::Arcs).map_err(|error| LearnError::Contradiction(format!("--require: {error}")))
    }
}

type Arc = (VariableId, VariableId);

/// The constraints on one schema's variables.
pub(crate) struct Knowledge {
    pub required: Dag,
    forbidden: HashSet<Arc>,
    allowed: Option<HashSet<Arc>>,
    tiers: Vec<Option<usize>>,
    forbids_anything: bool,
}

impl Knowledge {
    pub fn new(schema: &Schema, constraints: &Constraints) -> Result<Self, LearnError> {
        let id = |flag, name: &String| schema.require(name).map_err(LearnError::unknown_in(flag));
        let arcs = |flag, arcs: &[(String, String)]| -> Result<HashSet<Arc>, LearnError> {
            arcs.iter().map(|(parent, child)| Ok((id(flag, parent)?, id(flag, child)?))).collect()
        };
        arcs("--require", &constraints.required)?;
        let mut tiers = vec![None; schema.len()];
        for (tier, names) in constraints.tiers.iter().enumerate() {
            names.iter().try_for_each(|name| id("--tiers", name).map(|id| tiers[id.index()] = Some(tier)))?;
        }
        Ok(Self {
            required: graph_by_name(schema, &constraints.required_graph()?)?,
            forbidden: arcs("--forbid", &constraints.forbidden)?,
            allowed: constraints.allowed.as_deref().map(|allowed| arcs("--allow", allowed)).transpose()?,
            tiers,
            forbids_anything: !(constraints.forbidden.is_empty()
                && constraints.allowed.is_none()
                && constraints.tiers.is_empty()),
        })
    }

    pub fn allows(&self, parent: VariableId, child: VariableId) -> bool {
        !self.forbids_anything
            || (self.tier(parent).zip(self.tier(child)).is_none_or(|(from, to)| from <= to)
                && !self.forbidden.contains(&(parent, child))
                && self.allowed.as_ref().is_none_or(|allowed| allowed.contains(&(parent, child))))
    }

    pub fn requires(&self, parent: VariableId, child: VariableId) -> bool {
        self.required.parents(child).contains(&parent)
    }

    pub fn tier(&self, variable: VariableId) -> Option<usize> {
        self.tiers[variable.index()]
    }
}
