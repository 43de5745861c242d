//! The answer of a message-passing model to a query. Only its explanation shows any of the model's rows.

use arcwright_inference::{Contribution, Explanation, InferenceError, Message, WeightyRow};
use arcwright_proto::v1;
use arcwright_schema::{Schema, StateCode, Variable};

pub(crate) fn answer(schema: &Schema, messages: Vec<Message>, notices: Vec<String>) -> v1::QueryAnswer {
    let mut answer = v1::QueryAnswer { exact: Some(true), notices, ..v1::QueryAnswer::default() };
    for Message { target, probabilities, explanation } in messages {
        let target = &schema[target];
        match probabilities {
            Some(probabilities) => answer.posteriors.push(v1::Posterior {
                variable: target.name.clone(),
                states: target.states.clone(),
                probabilities,
                explanation: explanation.map(|explanation| by_name(schema, target, explanation)),
            }),
            None => answer.notices.push(InferenceError::Unreached(Some(target.name.clone())).to_string()),
        }
    }
    answer
}

fn by_name(schema: &Schema, target: &Variable, explanation: Explanation) -> v1::Explanation {
    let row = |WeightyRow { cells, weight, differences, share }| {
        let cells = schema.variables().iter().zip(cells).filter(|&(_, state)| state != StateCode::MISSING);
        v1::explanation::Row {
            cells: cells.map(|(variable, state)| (variable.name.clone(), variable.label(state).to_owned())).collect(),
            weight,
            differences: differences.into_iter().map(|variable| schema[variable].name.clone()).collect(),
            share,
        }
    };
    let contribution = |Contribution { variable, state, hops, amounts }| v1::explanation::Contribution {
        variable: schema[variable].name.clone(),
        state: schema[variable].label(state).to_owned(),
        first_hop: *hops.start(),
        last_hop: *hops.end(),
        amounts: amounts.into_iter().map(|(state, amount)| (target.label(state).to_owned(), amount)).collect(),
    };
    match explanation {
        Explanation::Product(rows) => {
            v1::Explanation { rows: rows.into_iter().map(row).collect(), ..Default::default() }
        }
        Explanation::Sum { contributions, are_shares } => v1::Explanation {
            contributions: contributions.into_iter().map(contribution).collect(),
            amounts_are_shares: are_shares,
            rows: Vec::new(),
        },
    }
}
