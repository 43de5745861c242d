//! Predicting and imputing rows.

use arcwright_inference::{CompiledModel, Imputation, Outcome, Rows, posterior_width};
use arcwright_schema::{Bins, Scale, StateCode, Variable, VariableId};
use fastrand::Rng;

use crate::reference::*;

const MOST_PROBABLE: Imputation = Imputation { draw: false, seed: 0, first_row: 0 };

/// The rows with their blanks filled.
fn imputed(model: &CompiledModel, rows: Rows, how: Imputation) -> Vec<Vec<u16>> {
    let mut filled: Vec<Vec<u16>> =
        (0..rows.count()).map(|row| model.schema().ids().map(|it| rows.column(it)[row]).collect()).collect();
    for (variable, fills) in model.impute(rows, how).unwrap().fills.iter().enumerate() {
        fills.iter().for_each(|fill| filled[fill.row as usize][variable] = fill.state.0);
    }
    filled
}

#[test]
fn each_row_gets_the_brute_force_posterior_wherever_it_stands() {
    let (mut rng, mut impossible) = (Rng::with_seed(4), 0);
    for round in 0..150 {
        let network = random_network(&mut rng);
        let (schema, count) = (network.schema(), rng.usize(1..200));
        let mut columns = random_columns(&mut rng, schema, count);
        let mut targets: Vec<VariableId> = schema.ids().collect();
        if round % 3 > 0 {
            rng.shuffle(&mut targets);
            targets.truncate(round % 3);
            targets.iter().for_each(|target| columns[target.index()].clear());
        }
        if rng.usize(..4) == 0 {
            columns[rng.usize(..schema.len())].clear();
        }
        let (model, rows) = (compile(&network), Rows::new(schema, &columns, count).unwrap());
        let (all, width) = (model.predict(rows, &targets, 0).unwrap(), posterior_width(schema, &targets));
        for (row, found) in all.probabilities.chunks(width).enumerate() {
            let joint = Joint::new(&network, &observations_of(&columns, row));
            if joint.total() == 0.0 {
                assert_eq!((all.outcomes[row], found), (Outcome::Impossible, &vec![0.0; width][..]));
                impossible += 1;
            } else {
                let expected: Vec<f64> = targets.iter().flat_map(|&it| joint.posterior(&network, it)).collect();
                assert_eq!(all.outcomes[row], Outcome::Exact);
                assert_close(found, &expected, 1e-12);
            }
        }
        let start = rng.usize(..count);
        let rest = model.predict(rows.slice(start..count), &targets, 0).unwrap();
        assert_eq!(rest.probabilities, all.probabilities[start * width..]);
    }
    assert!(impossible > 100, "{impossible}");
}

#[test]
fn blanks_get_the_most_probable_joint_completion() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..150 {
        let network = random_network(&mut rng);
        let columns = random_columns(&mut rng, network.schema(), 20);
        let rows = Rows::new(network.schema(), &columns, 20).unwrap();
        for (row, filled) in imputed(&compile(&network), rows, MOST_PROBABLE).iter().enumerate() {
            let joint = Joint::new(&network, &observations_of(&columns, row));
            if joint.total() == 0.0 {
                assert!(filled.iter().zip(&columns).all(|(&cell, column)| cell == column[row]));
            } else {
                assert_close(&[joint.weight(filled) / joint.largest()], &[1.0], 1e-9);
            }
        }
    }
}

#[test]
fn draws_are_joint_and_go_by_row_number() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..30 {
        let network = random_network(&mut rng);
        let model = compile(&network);
        let one = model.sample(&Default::default(), 0, 0..1).unwrap().columns;
        let columns: Vec<_> = one.iter().map(|cell| vec![if rng.bool() { BLANK } else { cell[0] }; 2000]).collect();
        let rows = Rows::new(network.schema(), &columns, 2000).unwrap();
        let draw = |first_row| Imputation { draw: true, seed: 9, first_row };
        let all = imputed(&model, rows, draw(0));
        Joint::new(&network, &observations_of(&columns, 0)).assert_drawn(&all);
        assert_eq!(imputed(&model, rows.slice(500..600), draw(500)), all[500..600]);
    }
}

#[test]
fn a_binned_blank_gets_its_posterior_mean_and_missing_is_never_an_answer() {
    let mut age = Variable::binned("age", Bins { cuts: vec![30.0], means: vec![20.0, 60.0], scale: Scale::Numbers });
    age.add_missing_state();
    let table = vec![0.5, 0.5, 0.25, 0.75, 0.5, 0.5];
    let network = network(vec![(age, vec![], vec![0.1, 0.1, 0.8]), (variable(1, 2), vec![0], table)]);
    let (model, mut columns) = (compile(&network), vec![[BLANK, 2].repeat(50), vec![0; 100]]);
    let rows = Rows::new(network.schema(), &columns, 100).unwrap();
    let fills = &model.impute(rows, MOST_PROBABLE).unwrap().fills[0];
    assert!(fills.len() == 100 && fills.iter().all(|fill| fill.state == StateCode(0)));
    assert_close(&[fills[0].number.unwrap(), fills[1].number.unwrap()], &[100.0 / 3.0; 2], 1e-12);
    let drawn = &model.impute(rows, Imputation { draw: true, ..MOST_PROBABLE }).unwrap().fills[0];
    assert!(drawn.iter().all(|fill| fill.number == Some([20.0, 60.0][fill.state.index()])));

    columns[0].clear();
    let predicted = model.predict(Rows::new(network.schema(), &columns, 100).unwrap(), &[id(0)], 0).unwrap();
    assert_close(&predicted.probabilities[..3], &[2.0 / 3.0, 1.0 / 3.0, 0.0], 1e-12);
}

#[test]
fn rows_that_do_not_fit_the_model_are_refused() {
    let network = network(vec![(variable(0, 2), vec![], vec![0.5, 0.5])]);
    for (columns, words) in [(vec![], "0 columns"), (vec![vec![0]], "1 cells"), (vec![vec![0, 2]], "state number 2")] {
        assert!(Rows::new(network.schema(), &columns, 2).unwrap_err().to_string().contains(words));
    }
}
