//! A network laid out for inference.

use std::ops::Range;
use std::sync::Arc;

use arcwright_model::Network;
use arcwright_schema::{Schema, VariableId};

use crate::{InferenceError, posterior_layout};

/// The bytes of intermediate tables that one exact answer may use.
pub const DEFAULT_MEMORY_BUDGET: u64 = 1 << 30;

/// A model that is ready for questions. It is immutable, so threads share it.
#[derive(Debug)]
pub struct CompiledModel {
    pub(crate) network: Arc<Network>,
    pub(crate) families: Vec<Family>,
    pub(crate) memory_budget: u64,
}

/// A variable with its parents, and where that variable occurs in other families.
#[derive(Debug)]
pub(crate) struct Family {
    pub states: usize,
    /// The variable itself, then its parents, each with its stride in the variable's table.
    pub members: Vec<Axis>,
    /// The variable itself, then its children, each with the variable's stride in that one's table.
    pub occurrences: Vec<Axis>,
    pub log_table: Vec<f64>,
    /// Only such tables can make evidence impossible.
    pub has_zero: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Axis {
    pub variable: VariableId,
    pub stride: u32,
}

impl Family {
    pub fn parents(&self) -> impl Iterator<Item = VariableId> {
        self.members[1..].iter().map(|axis| axis.variable)
    }

    /// The table's cell for a state of every member.
    pub fn cell(&self, states: &[u16]) -> usize {
        self.members.iter().map(|axis| usize::from(states[axis.variable.index()]) * axis.stride as usize).sum()
    }
}

impl CompiledModel {
    /// Answers that would need more than `memory_budget` bytes come from sampling.
    pub fn new(network: Arc<Network>, memory_budget: u64) -> Result<Self, InferenceError> {
        let schema = network.schema();
        let mut families = Vec::with_capacity(schema.len());
        for variable in schema.ids() {
            let table = network.table(variable);
            if u32::try_from(table.len()).is_err() {
                return Err(InferenceError::TableTooLarge(schema[variable].name.clone()));
            }
            let mut cells = 1;
            let members = [variable].into_iter().chain(network.dag().parents(variable).iter().rev().copied());
            let members = members.map(|member| {
                let stride = cells;
                cells *= schema[member].state_count() as u32;
                Axis { variable: member, stride }
            });
            families.push(Family {
                states: schema[variable].state_count(),
                members: members.collect(),
                occurrences: vec![Axis { variable, stride: 1 }],
                log_table: table.iter().map(|&probability| libm::log(probability)).collect(),
                has_zero: table.contains(&0.0),
            });
        }
        for child in schema.ids() {
            for position in 1..families[child.index()].members.len() {
                let Axis { variable: parent, stride } = families[child.index()].members[position];
                families[parent.index()].occurrences.push(Axis { variable: child, stride });
            }
        }
        Ok(Self { network, families, memory_budget })
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.network.schema()
    }

    pub(crate) fn family(&self, variable: VariableId) -> &Family {
        &self.families[variable.index()]
    }

    /// The variable's distribution given its parents' entries in `states`.
    pub(crate) fn distribution(&self, variable: VariableId, states: &[u16]) -> &[f64] {
        let family = self.family(variable);
        let parents = family.members[1..].iter();
        let start: usize = parents.map(|axis| usize::from(states[axis.variable.index()]) * axis.stride as usize).sum();
        &self.network.table(variable)[start..][..family.states]
    }

    pub(crate) fn layout(&self, targets: &[VariableId]) -> impl Iterator<Item = (VariableId, Range<usize>)> {
        posterior_layout(self.schema(), targets)
    }

    /// About how much memory the model holds.
    pub fn memory_bytes(&self) -> usize {
        self.families.iter().map(|family| 2 * size_of_val(&family.log_table[..]) + 64 * family.states).sum()
    }
}

/// Checks that these are different variables of the schema.
pub(crate) fn check_distinct(schema: &Schema, variables: &[VariableId]) -> Result<(), InferenceError> {
    let mut is_named = vec![false; schema.len()];
    for &variable in variables {
        let is_named = is_named.get_mut(variable.index()).ok_or(InferenceError::NoSuchVariable(variable.0))?;
        if std::mem::replace(is_named, true) {
            return Err(InferenceError::Repeated(schema[variable].name.clone()));
        }
    }
    Ok(())
}
