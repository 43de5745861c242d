//! What is known in one case, and which tables of the network it makes relevant.

use arcwright_schema::{StateCode, VariableId};

use crate::CompiledModel;

pub(crate) const UNOBSERVED: u16 = StateCode::MISSING.0;

/// Soft evidence: for each state, the probability of what was seen if the variable has that state.
#[derive(Debug, Clone, PartialEq)]
pub struct Likelihood {
    pub variable: VariableId,
    pub weights: Vec<f64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    /// For each variable, its state or [`UNOBSERVED`].
    pub states: &'a [u16],
    /// Of unobserved variables, with no weight above 1.
    pub likelihoods: &'a [Likelihood],
    /// The variables whose state was set, not seen. Their own tables do not count.
    pub intervened: &'a [VariableId],
}

impl<'a> Evidence<'a> {
    pub fn seen(states: &'a [u16]) -> Self {
        Self { states, likelihoods: &[], intervened: &[] }
    }

    pub fn is_hidden(&self, variable: VariableId) -> bool {
        self.states[variable.index()] == UNOBSERVED
    }
}

/// How much of the network an answer needs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The tables that bear on the targets.
    Targets,
    /// Also those that could make the evidence impossible.
    Possibility,
    /// All that the probability of the evidence depends on.
    Evidence,
}

/// Finds the relevant tables. Its buffers serve case after case.
#[derive(Default)]
pub(crate) struct Relevance {
    /// The variables whose tables count.
    pub tables: Vec<VariableId>,
    marks: Vec<u8>,
    stack: Vec<VariableId>,
}

/// The variable is a target or evidence, or an ancestor of one. Any other's table sums to 1.
const ANCESTRAL: u8 = 1;
const INTERVENED: u8 = 2;
const TABLE_TAKEN: u8 = 4;
const VISITED: u8 = 8;

impl Relevance {
    pub fn find(&mut self, model: &CompiledModel, evidence: Evidence, targets: &[VariableId], reach: Reach) {
        self.tables.clear();
        self.mark_ancestors(model, evidence, targets);
        if reach == Reach::Evidence {
            let order = model.network.dag().topological_order().iter();
            self.tables.extend(order.filter(|variable| self.marks[variable.index()] == ANCESTRAL));
            return;
        }
        self.take_connected(model, evidence, targets);
        if reach == Reach::Possibility {
            self.take_constraints(model, evidence);
        }
    }

    fn mark_ancestors(&mut self, model: &CompiledModel, evidence: Evidence, targets: &[VariableId]) {
        self.marks.clear();
        self.marks.extend(evidence.states.iter().map(|&state| u8::from(state != UNOBSERVED) * ANCESTRAL));
        for variable in targets.iter().chain(evidence.likelihoods.iter().map(|likelihood| &likelihood.variable)) {
            self.marks[variable.index()] = ANCESTRAL;
        }
        for variable in evidence.intervened {
            self.marks[variable.index()] = INTERVENED;
        }
        for &variable in model.network.dag().topological_order().iter().rev() {
            let mark = u8::from(self.marks[variable.index()] == ANCESTRAL) * ANCESTRAL;
            for parent in model.family(variable).parents() {
                self.marks[parent.index()] |= mark;
            }
        }
    }

    /// Takes the table unless it is taken already or does not count.
    fn take(&mut self, variable: VariableId) -> bool {
        let mark = &mut self.marks[variable.index()];
        let is_new = *mark & !VISITED == ANCESTRAL;
        if is_new {
            *mark |= TABLE_TAKEN;
            self.tables.push(variable);
        }
        is_new
    }

    /// The tables joined to a target by a chain of hidden variables.
    fn take_connected(&mut self, model: &CompiledModel, evidence: Evidence, targets: &[VariableId]) {
        self.stack.extend(targets);
        while let Some(variable) = self.stack.pop() {
            if !evidence.is_hidden(variable) || self.marks[variable.index()] & VISITED != 0 {
                continue;
            }
            self.marks[variable.index()] |= VISITED;
            for owner in &model.family(variable).occurrences {
                if self.take(owner.variable) {
                    self.stack.extend(model.family(owner.variable).members.iter().map(|axis| axis.variable));
                }
            }
        }
    }

    /// A variable whose table has no zero can take any state whatever its parents are, so the walk up ends there.
    fn take_constraints(&mut self, model: &CompiledModel, evidence: Evidence) {
        let constrains = |&variable: &VariableId| model.family(variable).has_zero && !evidence.is_hidden(variable);
        self.stack.extend(model.schema().ids().filter(constrains));
        self.stack.extend(evidence.likelihoods.iter().map(|likelihood| likelihood.variable));
        while let Some(variable) = self.stack.pop() {
            let family = model.family(variable);
            if family.has_zero && self.take(variable) {
                self.stack.extend(family.parents().filter(|&parent| evidence.is_hidden(parent)));
            }
        }
    }
}
