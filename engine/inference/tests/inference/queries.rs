//! Single questions, and samples.

use arcwright_inference::{CompiledModel, InferenceError, Likelihood, Observations, Outcome, Query};
use arcwright_model::Network;
use arcwright_schema::StateCode;
use fastrand::Rng;

use crate::reference::*;

fn random_observations(rng: &mut Rng, network: &Network) -> Observations {
    let mut observations = Observations::default();
    for variable in network.schema().ids() {
        let states = network.schema()[variable].state_count();
        let state = StateCode(rng.u16(..states as u16));
        match rng.usize(..10) {
            0..3 => observations.given.push((variable, state)),
            3 => observations.interventions.push((variable, state)),
            4 => {
                let weights = random_table(rng, 1, states, 0.2).iter().map(|weight| 3.0 * weight).collect();
                observations.likelihoods.push(Likelihood { variable, weights });
            }
            _ => {}
        }
    }
    observations
}

#[test]
fn every_answer_is_that_of_brute_force() {
    let (mut rng, mut impossible) = (Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let network = random_network(&mut rng);
        let observations = random_observations(&mut rng, &network);
        let joint = Joint::new(&network, &observations);
        let targets = network.schema().ids().filter(|_| rng.usize(..4) == 0).collect();
        let answer = compile(&network).query(&Query { targets, observations, most_probable: true, seed: 0 });
        if joint.total() == 0.0 {
            assert_eq!(answer, Err(InferenceError::ImpossibleEvidence));
            impossible += 1;
            continue;
        }
        let answer = answer.unwrap();
        assert_eq!(answer.outcome, Outcome::Exact);
        assert_close(&[answer.log_evidence], &[joint.total().ln()], 1e-12);
        for (variable, posterior) in &answer.posteriors {
            assert_close(posterior, &joint.posterior(&network, *variable), 1e-12);
        }
        let (completion, mut states) = (answer.completion.unwrap(), joint.0[0].0.clone());
        completion.states.iter().for_each(|(variable, state)| states[variable.index()] = state.0);
        assert_close(&[joint.weight(&states) / joint.largest()], &[1.0], 1e-12);
        assert_close(&[completion.log_probability], &[(joint.largest() / joint.total()).ln()], 1e-12);
    }
    assert!(impossible > 20, "{impossible}");
}

#[test]
fn past_the_budget_sampling_is_within_its_standard_error() {
    let (mut rng, mut sampled) = (Rng::with_seed(2), 0);
    for _ in 0..60 {
        let network = random_network(&mut rng);
        let observations = random_observations(&mut rng, &network);
        let joint = Joint::new(&network, &observations);
        let query = Query { observations, ..Query::default() };
        let Ok(answer) = CompiledModel::new(network.clone(), 0).unwrap().query(&query) else {
            assert_eq!(joint.total(), 0.0);
            continue;
        };
        let Outcome::Sampled { standard_error: Some(error) } = answer.outcome else { continue };
        sampled += 1;
        assert!(error < 0.02, "{error}");
        assert_close(&[answer.log_evidence], &[joint.total().ln()], 0.15);
        for (variable, posterior) in &answer.posteriors {
            assert_close(posterior, &joint.posterior(&network, *variable), 5.0 * error + 1e-9);
        }
    }
    assert!(sampled > 30, "{sampled}");
}

#[test]
fn samples_follow_the_posterior_and_depend_only_on_their_numbers() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..40 {
        let network = random_network(&mut rng);
        let (model, observations) = (compile(&network), random_observations(&mut rng, &network));
        let joint = Joint::new(&network, &observations);
        let Ok(all) = model.sample(&observations, 7, 0..3000) else {
            assert_eq!(joint.total(), 0.0);
            continue;
        };
        joint.assert_drawn(&(0..3000).map(|row| all.columns.iter().map(|it| it[row]).collect()).collect::<Vec<_>>());
        let some = model.sample(&observations, 7, 100..150).unwrap();
        assert!(all.is_exact && some.columns.iter().zip(&all.columns).all(|(some, all)| some[..] == all[100..150]));
    }
}

#[test]
fn an_intervention_names_the_arcs_that_data_cannot_direct() {
    let (coin, noisy) = (vec![0.5, 0.5], vec![0.9, 0.1, 0.2, 0.8]);
    let network = network(vec![
        (variable(0, 2), vec![], coin.clone()),
        (variable(1, 2), vec![0], noisy.clone()),
        (variable(2, 2), vec![], coin),
        (variable(3, 2), vec![1, 2], noisy.repeat(2)),
    ]);
    let arcs = |index| {
        let observations = Observations { interventions: vec![(id(index), StateCode(0))], ..Default::default() };
        compile(&network).query(&Query { observations, ..Query::default() }).unwrap().ambiguous_arcs
    };
    assert_eq!([0, 1, 2].map(arcs), [vec![(id(0), id(1))], vec![(id(0), id(1))], vec![]]);
}

#[test]
fn unsound_questions_are_refused() {
    let model = compile(&network(vec![(variable(0, 2), vec![], vec![0.5, 0.5])]));
    let refusal = |observations| model.query(&Query { observations, ..Query::default() }).unwrap_err().to_string();
    let state = |code| vec![(id(0), StateCode(code))];
    let twice = Observations { given: state(0), interventions: state(0), ..Default::default() };
    assert!(refusal(twice).contains("more than once"));
    assert!(refusal(Observations { given: state(2), ..Default::default() }).contains("no state number 2"));
    for weights in [vec![0.0, 0.0], vec![1.0, -1.0], vec![1.0, f64::NAN], vec![f64::INFINITY, 1.0], vec![1.0]] {
        let likelihoods = vec![Likelihood { variable: id(0), weights }];
        assert!(refusal(Observations { likelihoods, ..Default::default() }).contains("likelihood"));
    }
}
