//! Cases that underflow, or whose tables would not fit in memory.

use std::sync::Arc;

use arcwright_inference::{CompiledModel, Imputation, Judge, Observations, Outcome, Query, Rows};
use arcwright_model::Network;
use arcwright_schema::StateCode;
use fastrand::Rng;

use crate::reference::*;

/// The first 300 signs all but rule out the cause's second state, and the rest rule out the first just as firmly.
#[test]
fn hundreds_of_unlikely_observations_neither_underflow_nor_seem_impossible() {
    let sign = |index| {
        let (first, second) = if index <= 300 { (1e-3, 1e-6) } else { (1e-6, 1e-3) };
        (variable(index, 2), vec![0], vec![first, 1.0 - first, second, 1.0 - second])
    };
    let network = network([(variable(0, 2), vec![], vec![0.3, 0.7])].into_iter().chain((1..=602).map(sign)).collect());
    let mut columns = vec![vec![0, 0]; 603];
    (columns[0], columns[1][1], columns[602][1], columns[601]) = (vec![], BLANK, BLANK, vec![BLANK; 2]);
    columns[602][0] = BLANK;
    columns[600][1] = BLANK;
    let (model, log_evidence) = (compile(&network), 300.0 * 1e-9f64.ln());

    let query = Query { observations: observations_of(&columns, 0), most_probable: true, ..Query::default() };
    let answer = model.query(&query).unwrap();
    assert_close(&answer.posteriors[0].1, &[0.3, 0.7], 1e-12);
    assert_close(&[answer.log_evidence], &[log_evidence], 1e-9);
    assert_eq!(answer.completion.unwrap().states[0], (id(0), StateCode(1)));

    let predicted = model.predict(Rows::new(network.schema(), &columns, 2).unwrap(), &[id(0)], 0).unwrap();
    assert_close(&predicted.probabilities, &[0.3, 0.7, 0.3, 0.7], 1e-12);
    let judged = Judge::new(network, None).unwrap().judge(&columns).unwrap();
    assert_close(&[judged.log_likelihood().unwrap()], &[log_evidence * 599.0 / 600.0], 1e-9);
}

#[test]
fn thirty_nine_blanks_of_forty_need_no_joint_table() {
    let copy = |states: usize| (0..states * states).map(move |cell| if cell % (states + 1) == 0 { 0.91 } else { 0.01 });
    let link = |index| (variable(index, 10), vec![index - 1], copy(10).collect());
    let network = network([(variable(0, 10), vec![], vec![0.1; 10])].into_iter().chain((1..40).map(link)).collect());
    let mut columns = vec![vec![BLANK]; 40];
    columns[20][0] = 7;
    let rows = Rows::new(network.schema(), &columns, 1).unwrap();
    let filled = compile(&network).impute(rows, Imputation { draw: false, seed: 0, first_row: 0 }).unwrap();
    assert_eq!(filled.outcomes, [Outcome::Exact]);
    assert_eq!(filled.fills.iter().flatten().map(|fill| fill.state.0).collect::<Vec<_>>(), [7; 39]);
}

fn grid(side: usize) -> Arc<Network> {
    let mut rng = Rng::with_seed(7);
    let family = |index: usize| {
        let parents: Vec<usize> =
            index.checked_sub(side).into_iter().chain((!index.is_multiple_of(side)).then(|| index - 1)).collect();
        let table = random_table(&mut rng, 1 << parents.len(), 2, 0.0);
        (variable(index, 2), parents, table)
    };
    network((0..side * side).map(family).collect())
}

/// Every seventh variable, as drawn from the network.
fn scattered(model: &CompiledModel) -> Observations {
    let mut observations = observations_of(&model.sample(&Observations::default(), 1, 0..1).unwrap().columns, 0);
    observations.given.retain(|(variable, _)| variable.index() % 7 == 3);
    observations
}

#[test]
fn a_forty_by_forty_grid_is_sampled_and_says_so() {
    let model = compile(&grid(40));
    let ask =
        |target, observations| model.query(&Query { targets: vec![id(target)], observations, ..Query::default() });
    let far = ask(1599, Observations::default()).unwrap();
    assert!(matches!(far.outcome, Outcome::Sampled { standard_error: Some(error) } if error > 0.0 && error < 0.005));
    assert_eq!(ask(41, Observations::default()).unwrap().outcome, Outcome::Exact);
}

#[test]
fn under_much_evidence_the_chains_agree_with_exact_inference() {
    let network = grid(14);
    let (exact, starved) = (compile(&network), CompiledModel::new(network.clone(), 1 << 10).unwrap());
    let mut observations = scattered(&exact);
    observations.given.extend((0..196).filter(|index| index % 7 == 5).map(|index| (id(index), StateCode(0))));
    let query = Query { observations, most_probable: true, ..Query::default() };
    let (expected, found) = (exact.query(&query).unwrap(), starved.query(&query).unwrap());
    let Outcome::Sampled { standard_error: Some(error) } = found.outcome else { panic!("{:?}", found.outcome) };
    assert!(error < 0.02 && expected.outcome == Outcome::Exact, "{error}");
    for ((_, found), (_, expected)) in found.posteriors.iter().zip(&expected.posteriors) {
        assert_close(found, expected, 4.0 * error);
    }
    let log_joint = |answer: &arcwright_inference::Answer| {
        answer.completion.as_ref().unwrap().log_probability + answer.log_evidence
    };
    assert!((-1e-9..2.0).contains(&(log_joint(&expected) - log_joint(&found))));
}
