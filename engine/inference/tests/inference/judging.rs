//! The judge against brute force.

use arcwright_inference::{Judge, Judgement, most_probable};
use fastrand::Rng;

use crate::reference::*;

/// Over all pairs of a row with the state and one without.
fn plain_auc(scored: &[(usize, Vec<f64>)], state: usize) -> Option<f64> {
    let scores = |has| scored.iter().filter(move |it| (it.0 == state) == has).map(|it| it.1[state]);
    let win = |a: f64, b: f64| if (a - b).abs() < 1e-9 { 0.5 } else { f64::from(a > b) };
    let wins: Vec<f64> = scores(true).flat_map(|a| scores(false).map(move |b| win(a, b))).collect();
    (!wins.is_empty()).then(|| mean(&wins))
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[test]
fn every_figure_is_that_of_brute_force_and_parts_merge_exactly() {
    let (mut rng, mut compared) = (Rng::with_seed(8), 0);
    for _ in 0..60 {
        let network = random_network(&mut rng);
        let (schema, count) = (network.schema(), 150);
        // Possible rows, since a cell of an impossible one has no posterior to compare with.
        let mut columns = compile(&network).sample(&Default::default(), 1, 0..count as u64).unwrap().columns;
        for (column, random) in columns.iter_mut().zip(random_columns(&mut rng, schema, count)) {
            column.iter_mut().zip(random).filter(|it| it.1 == BLANK).for_each(|(cell, _)| *cell = BLANK);
        }
        let target = id(rng.usize(..schema.len()));
        let judge = Judge::new(network.clone(), Some(target)).unwrap();
        let found = judge.judge(&columns).unwrap();

        let logs: Vec<_> =
            (0..count).map(|row| Joint::new(&network, &observations_of(&columns, row)).total().ln()).collect();
        assert_close(&[found.log_likelihood().unwrap()], &[mean(&logs)], 1e-11);
        for (variable, found_variable) in schema.ids().zip(&found.variables) {
            let score = |row: usize| {
                let mut others = observations_of(&columns, row);
                let (_, truth) = others.given.remove(others.given.iter().position(|it| it.0 == variable)?);
                Some((truth.index(), Joint::new(&network, &others).posterior(&network, variable)))
            };
            let scored: Vec<_> = (0..count).filter_map(score).collect();
            let correct = scored.iter().filter(|(truth, posterior)| most_probable(posterior) == *truth).count();
            assert_eq!((found_variable.judged(), found_variable.correct), (scored.len() as u64, correct as u64));
            if variable == target {
                let (found, states) = (found.target.as_ref().unwrap(), schema[target].state_count());
                let mut confusion = vec![0; states * states];
                scored.iter().for_each(|(truth, posterior)| confusion[truth * states + most_probable(posterior)] += 1);
                assert_eq!(found.confusion, confusion);
                let losses: Vec<_> = scored.iter().map(|(truth, posterior)| -posterior[*truth].ln()).collect();
                assert_close(&[found.log_loss().unwrap()], &[mean(&losses)], 1e-11);
                let areas: Vec<_> = (0..states).filter_map(|state| plain_auc(&scored, state)).collect();
                assert_close(found.auc().as_slice(), (!areas.is_empty()).then(|| mean(&areas)).as_slice(), 2e-3);
                compared += areas.len();
            }
        }

        let mut merged = Judgement::default();
        for rows in [100..count, 0..1, 1..100] {
            merged
                .merge(&judge.judge(&columns.iter().map(|it| it[rows.clone()].to_vec()).collect::<Vec<_>>()).unwrap());
        }
        assert_eq!(merged, found);
    }
    assert!(compared > 60, "{compared}");
}

#[test]
fn impossible_rows_are_counted_apart_and_missing_states_are_not_judged() {
    let mut first = variable(0, 2);
    first.add_missing_state();
    let table = vec![1.0, 0.0, 0.5, 0.5, 0.5, 0.5];
    let network = network(vec![(first, vec![], vec![0.2, 0.1, 0.7]), (variable(1, 2), vec![0], table)]);
    let found = Judge::new(network, None).unwrap().judge(&[vec![0, 0, 2], vec![0, 1, 0]]).unwrap();
    assert_eq!((found.rows, found.impossible_rows), (3, 1));
    assert_close(&[found.log_likelihood().unwrap()], &[(0.2f64 * 0.35).ln() / 2.0], 1e-11);
    assert_eq!((found.variables[0].accuracy(), found.variables[0].baseline()), (Some(0.5), Some(1.0)));
}
