//! A single question.

use arcwright_schema::VariableId;

use super::product::{Matches, RowMatches};
use super::{Explanation, MessagePassing, Method};
use crate::compiled::check_distinct;
use crate::evidence::UNOBSERVED;
use crate::{InferenceError, Query};

/// What arrived at one target.
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub target: VariableId,
    /// For each state. `None` if the evidence reaches none of them.
    pub probabilities: Option<Vec<f64>>,
    /// Present if it was asked for, and the target is reached and not itself observed.
    pub explanation: Option<Explanation>,
}

impl MessagePassing {
    /// Fails if the evidence does not reach a target that the query names, or if it names none, every target.
    pub fn query(&self, query: &Query, explains: bool) -> Result<Vec<Message>, InferenceError> {
        let (schema, observations) = (self.schema(), &query.observations);
        let needs_network = [
            ("an intervention (--do)", !observations.interventions.is_empty()),
            ("soft evidence (--likelihood)", !observations.likelihoods.is_empty()),
            ("the most probable joint completion (--most-probable)", query.most_probable),
        ];
        if let Some((what, _)) = needs_network.into_iter().find(|&(_, is_asked)| is_asked) {
            return Err(InferenceError::NeedsNetwork(what));
        }
        check_distinct(schema, &query.targets)?;
        let checked = observations.check(schema)?;
        let states = checked.evidence().states;
        let hidden = || schema.ids().filter(|variable| states[variable.index()] == UNOBSERVED).collect();
        let targets: Vec<_> = if query.targets.is_empty() { hidden() } else { query.targets.clone() };

        let mut row_matches = None;
        let mut answer = |target: VariableId| {
            let mut probabilities = vec![0.0; schema[target].state_count()];
            if let Some(certain) = probabilities.get_mut(usize::from(states[target.index()])) {
                *certain = 1.0;
                return Message { target, probabilities: Some(probabilities), explanation: None };
            }
            let (graph, dilation) = (&*self.graph, self.graph.dilation(target));
            let (is_reached, explanation) = match &self.method {
                Method::Product(_) => {
                    // One pass over the rows serves every unobserved target, and needs no index.
                    let rows = row_matches.get_or_insert_with(|| RowMatches::new(graph, states, target));
                    let mut matches = Matches::default();
                    rows.count(graph, target, &mut matches);
                    let is_reached = matches.posterior(dilation, None, &mut probabilities);
                    (is_reached, explains.then(|| rows.explain(graph, target)))
                }
                Method::Sum(waves) => {
                    let is_reached = waves.posterior(graph, states, target, None, &mut probabilities);
                    (is_reached, explains.then(|| waves.explain(graph, states, target)))
                }
            };
            let explanation = explanation.filter(|_| is_reached);
            Message { target, probabilities: is_reached.then_some(probabilities), explanation }
        };
        let messages: Vec<_> = targets.into_iter().map(&mut answer).collect();

        let unreached: Vec<_> = messages.iter().filter(|message| message.probabilities.is_none()).collect();
        match unreached.first() {
            Some(first) if !query.targets.is_empty() || unreached.len() == messages.len() => {
                Err(InferenceError::Unreached(Some(schema[first.target].name.clone())))
            }
            _ => Ok(messages),
        }
    }
}
