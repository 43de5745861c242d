//! From evidence by name to the engine's.

use arcwright_inference::{Likelihood, Observations};
use arcwright_proto::v1;
use arcwright_rpc::convert::known;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Coded, StateCode, VariableId};

use crate::{ServedModel, unknown_state_note};

impl ServedModel {
    /// The observations, and notices of what was left out of them.
    pub(crate) fn observations(&self, evidence: Option<&v1::Evidence>) -> Result<(Observations, Vec<String>)> {
        let (mut observations, mut notices) = (Observations::default(), Vec::new());
        let Some(evidence) = evidence else { return Ok((observations, notices)) };
        let forgives_unknown = known::<v1::OnUnknown>("on_unknown", evidence.on_unknown)? == v1::OnUnknown::Missing;
        for (name, label) in &evidence.given {
            let variable = self.schema().require(name)?;
            match self.code(variable, label) {
                Coded::Missing => {}
                Coded::Unknown if forgives_unknown => notices.push(unknown_state_note(name, label)),
                _ => observations.given.push((variable, self.state(variable, label)?)),
            }
        }
        for (name, label) in &evidence.interventions {
            let variable = self.schema().require(name)?;
            observations.interventions.push((variable, self.state(variable, label)?));
        }
        for (name, likelihood) in &evidence.likelihoods {
            observations.likelihoods.push(self.likelihood(self.schema().require(name)?, likelihood)?);
        }
        Ok((observations, notices))
    }

    fn state(&self, variable: VariableId, label: &str) -> Result<StateCode> {
        match self.code(variable, label) {
            Coded::State(state) => Ok(state),
            Coded::Missing | Coded::Unknown => Err(self.schema()[variable].unknown_state(label).into()),
        }
    }

    fn likelihood(&self, id: VariableId, likelihood: &v1::Likelihood) -> Result<Likelihood> {
        let variable = &self.schema()[id];
        let fault = |how: &str, state| {
            let message = format!("the likelihood of {:?} has {how} for {:?}", variable.name, variable.label(state));
            Failure::invalid("BAD_LIKELIHOOD", message)
        };
        let mut weights = vec![None; variable.state_count()];
        for (label, &weight) in &likelihood.weights {
            let state = self.state(id, label)?;
            if weights[state.index()].replace(weight).is_some() {
                return Err(fault("two weights", state));
            }
        }
        let weight = |(state, _): (StateCode, _)| {
            let default = (variable.missing_state == Some(state)).then_some(0.0);
            weights[state.index()].or(default).ok_or_else(|| fault("no weight", state))
        };
        Ok(Likelihood { variable: id, weights: variable.coded_states().map(weight).collect::<Result<_>>()? })
    }
}
