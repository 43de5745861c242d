//! Answers one query.

use arcwright_inference::{Completion, Outcome, Query};
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{StateCode, VariableId};

use crate::compiled::Compiled;
use crate::{ServedModel, messages};

impl ServedModel {
    pub fn query(&self, query: &v1::Query) -> Result<v1::QueryAnswer> {
        let (observations, mut notices) = self.observations(query.evidence.as_ref())?;
        let targets = self.variables(&query.targets)?;
        let asked = Query { targets, observations, most_probable: query.most_probable, seed: query.seed };
        let answer = match &self.compiled {
            Compiled::Instances(model) => {
                return Ok(messages::answer(self.schema(), model.query(&asked, query.explain)?, notices));
            }
            Compiled::Network(_) if query.explain => {
                return Err(Failure::invalid("BAD_OPTION", "--explain needs a message-passing model, not a network"));
            }
            Compiled::Network(model) => model.query(&asked)?,
        };

        let schema = self.schema();
        let name = |variable: VariableId| schema[variable].name.clone();
        let mut standard_error = None;
        if let Outcome::Sampled { standard_error: error } = answer.outcome {
            standard_error = error;
            let size = error.map(|error| format!(", with a standard error of at most {error:.4}")).unwrap_or_default();
            notices.push(format!("exact inference would pass the memory budget, so the answer is approximate{size}"));
        }
        let arc = |&(parent, child): &_| v1::Arc { parent: name(parent), child: name(child) };
        let ambiguous_arcs: Vec<_> = answer.ambiguous_arcs.iter().map(arc).collect();
        if !ambiguous_arcs.is_empty() {
            let arcs: Vec<_> = ambiguous_arcs.iter().map(|arc| format!("{} -> {}", arc.parent, arc.child)).collect();
            notices.push(format!(
                "the effect of the intervention depends on arcs whose direction observed data cannot tell: {}",
                arcs.join(", ")
            ));
        }
        let posterior = |(variable, probabilities)| v1::Posterior {
            variable: name(variable),
            states: schema[variable].states.clone(),
            probabilities,
            explanation: None,
        };
        let labelled = |(variable, state): (_, StateCode)| (name(variable), schema[variable].label(state).to_owned());
        let completion = |Completion { states, log_probability }| v1::Completion {
            states: states.into_iter().map(labelled).collect(),
            log_probability,
        };
        Ok(v1::QueryAnswer {
            posteriors: answer.posteriors.into_iter().map(posterior).collect(),
            exact: Some(answer.outcome == Outcome::Exact),
            standard_error,
            log_evidence: Some(answer.log_evidence),
            most_probable: answer.completion.map(completion),
            ambiguous_arcs,
            notices,
        })
    }
}
