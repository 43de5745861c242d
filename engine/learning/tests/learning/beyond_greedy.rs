//! The searches that go further than one climb, and the constraints on all of them.

use std::collections::BTreeSet;
use std::time::Instant;

use arcwright_learning::{Algorithm, BootstrapOptions, Constraints, LearnOptions, MoveKind, Statistics};
use arcwright_model::Structure;
use arcwright_stats::{Score, ScoreKind, View, keyed_hash};
use fastrand::Rng;

use crate::data::{Shards, Table};
use crate::reference::{Graph, Learner, family_score};
use crate::searches::{graph_of, name, named_arcs, random_source, run, shuffled};

fn small_table(rng: &mut Rng, columns: usize) -> Table {
    let state_counts: Vec<usize> = (0..columns).map(|_| rng.usize(2..4)).collect();
    Table::random(rng, &state_counts, 1500)
}

fn with_restarts(algorithm: Algorithm, restarts: Option<u32>) -> LearnOptions {
    LearnOptions { restarts, ..LearnOptions::new(algorithm) }
}

/// The best score of any graph, by dynamic programming over the sets of variables.
fn optimum(table: &Table) -> f64 {
    let (count, sets) = (table.columns.len(), 1usize << table.columns.len());
    let members = |set: usize| (0..count).filter(move |variable| set >> variable & 1 == 1);
    let mut best_family = vec![vec![f64::MIN; sets]; count];
    let mut best = vec![0.0; sets];
    for set in 0..sets {
        for child in (0..count).filter(|child| set >> child & 1 == 0) {
            let own = family_score(table, &Score::default(), child, &members(set).collect());
            best_family[child][set] = members(set).map(|it| best_family[child][set ^ 1 << it]).fold(own, f64::max);
        }
        let last = |child: usize| best[set ^ 1 << child] + best_family[child][set ^ 1 << child];
        best[set] = members(set).map(last).reduce(f64::max).unwrap_or(0.0);
    }
    best[sets - 1]
}

#[test]
fn more_effort_never_loses_and_order_search_reaches_the_optimum_far_more_often() {
    let (mut greedy_optima, mut order_optima, mut gains) = (0, 0, [0.0; 3]);
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let table = small_table(rng, 7);
        let (learner, best) = (Learner::new(&table, Score::default(), None), optimum(&table));
        let mut score = |options: LearnOptions| {
            let (found, _) = run(&Shards::random(rng, &table), &options);
            assert!((found.score - learner.score(&graph_of(&table, &found))).abs() < 1e-7 && found.score < best + 1e-7);
            found.score
        };
        let [dag, k2, order] =
            [Algorithm::Dag, Algorithm::K2, Algorithm::OrderSearch].map(|it| score(LearnOptions::new(it)));
        let further = [(Algorithm::Tabu, None, dag), (Algorithm::Dag, Some(9), dag), (Algorithm::K2, Some(9), k2)];
        for (total, (algorithm, restarts, plain)) in gains.iter_mut().zip(further) {
            let gain = score(with_restarts(algorithm, restarts)) - plain;
            assert!(gain >= 0.0 && order >= dag, "seed {seed}, {algorithm:?}");
            *total += gain;
        }
        greedy_optima += usize::from(dag > best - 1e-6);
        order_optima += usize::from(order > best - 1e-6);
    }
    assert!(gains.iter().all(|&gain| gain > 1.0), "{gains:?}");
    assert!(order_optima >= greedy_optima + (30 - greedy_optima) / 2, "{order_optima} against {greedy_optima}");
}

#[test]
fn random_searches_go_by_names_and_their_moves_add_up_to_the_result() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let table = small_table(rng, 25);
        let mixed = table.picked(&shuffled(rng, 25), &shuffled(rng, table.rows()));
        for (algorithm, restarts) in
            [(Algorithm::OrderSearch, Some(9)), (Algorithm::Dag, Some(6)), (Algorithm::Tabu, None)]
        {
            let (found, moves) = run(&Shards::random(rng, &table), &with_restarts(algorithm, restarts));
            let (found_mixed, _) = run(&Shards::random(rng, &mixed), &with_restarts(algorithm, restarts));
            assert_eq!(
                named_arcs(&table, &graph_of(&table, &found)),
                named_arcs(&mixed, &graph_of(&mixed, &found_mixed))
            );
            let mut replayed: Graph = vec![BTreeSet::new(); 25];
            for step in moves {
                let (parent, child) = (step.parent.index(), step.child.index());
                assert!(match step.kind {
                    MoveKind::Add => replayed[child].insert(parent),
                    MoveKind::Remove => replayed[child].remove(&parent),
                    MoveKind::Reverse => replayed[child].remove(&parent) && replayed[parent].insert(child),
                });
            }
            assert_eq!(replayed, graph_of(&table, &found), "seed {seed}, {algorithm:?}");
        }
    }
}

#[test]
fn every_algorithm_keeps_every_constraint() {
    use Algorithm::*;
    for seed in 0..25 {
        let rng = &mut Rng::with_seed(seed);
        let table = small_table(rng, 9);
        let source = Structure::Network(run(&Shards::random(rng, &table), &LearnOptions::new(Dag)).0.network);
        let order: Vec<String> = shuffled(rng, 9).into_iter().map(|column| name(&table, column)).collect();
        let pair = |parent: usize, child: usize| (order[parent].clone(), order[child].clone());
        let required = vec![pair(1, 4), pair(4, 7), pair(0, 2)];
        let mut some = |share: f64| -> Vec<_> {
            (0..81).map(|it| pair(it / 9, it % 9)).filter(|arc| !required.contains(arc) && rng.f64() < share).collect()
        };
        let (forbidden, allowed) = (some(0.2), [some(0.7), required.clone()].concat());
        let tiers = vec![order[..2].to_vec(), order[2..5].to_vec(), order[7..].to_vec()];
        let tier = |name: &String| tiers.iter().position(|tier| tier.contains(name));
        let constraints = Constraints {
            required: required.clone(),
            forbidden: forbidden.clone(),
            allowed: Some(allowed.clone()),
            tiers: tiers.clone(),
        };
        for (index, algorithm) in
            [K2, Dag, K2Transfer, DagTransfer, Tabu, OrderSearch, Tan, Adapt, Dag].into_iter().enumerate()
        {
            let options = LearnOptions {
                constraints: constraints.clone(),
                source: matches!(algorithm, K2Transfer | DagTransfer | Adapt).then(|| source.clone()),
                restarts: matches!(algorithm, K2 | Dag | OrderSearch).then_some(5),
                max_parents: (algorithm != Tan).then_some(2),
                target: Some(order[0].clone()),
                bootstrap: (index == 8).then_some(BootstrapOptions { resamples: 5, threshold: Some(0.1) }),
                ..LearnOptions::new(algorithm)
            };
            let graph = graph_of(&table, &run(&Shards::random(rng, &table), &options).0);
            let arcs = named_arcs(&table, &graph);
            assert!(
                required.iter().all(|arc| arcs.contains(arc)) && graph.iter().all(|it| it.len() <= 2),
                "{algorithm:?}"
            );
            for arc in &arcs {
                let goes_back = tier(&arc.0).zip(tier(&arc.1)).is_some_and(|(from, to)| from > to);
                assert!(
                    allowed.contains(arc) && !forbidden.contains(arc) && !goes_back,
                    "seed {seed}, {algorithm:?}: {arc:?}"
                );
            }
        }
    }
}

#[test]
fn tan_is_the_heaviest_tree_given_the_target() {
    for seed in 0..10 {
        let rng = &mut Rng::with_seed(seed);
        let table = small_table(rng, 6);
        let by_likelihood = Score { kind: ScoreKind::LogLikelihood, ..Score::default() };
        let learner = Learner::new(&table, by_likelihood, None);
        let options = LearnOptions {
            target: Some(name(&table, 5)),
            score: Some(by_likelihood),
            ..LearnOptions::new(Algorithm::Tan)
        };
        let (found, _) = run(&Shards::random(rng, &table), &options);
        // Every way to give variables 1 to 4 a parent among 0 to 4, of which the acyclic ones are the trees.
        let tree = |code: usize| -> Graph {
            let parents = (1..5).map(|child| BTreeSet::from([5, code / 5usize.pow(child - 1) % 5]));
            [BTreeSet::from([5])].into_iter().chain(parents).chain([BTreeSet::new()]).collect()
        };
        let best = (0..625)
            .map(tree)
            .filter(|graph| learner.is_allowed(graph))
            .map(|graph| learner.score(&graph))
            .fold(f64::MIN, f64::max);
        assert!((found.score - best).abs() < 1e-6 && found.network.dag().arcs().count() == 9, "seed {seed}");
    }
}

#[test]
fn an_arcs_strength_is_what_the_score_loses_without_it() {
    let rng = &mut Rng::with_seed(4);
    let table = small_table(rng, 8);
    let (learner, (found, _)) = (
        Learner::new(&table, Score::default(), None),
        run(&Shards::random(rng, &table), &LearnOptions::new(Algorithm::Dag)),
    );
    let graph = graph_of(&table, &found);
    assert!(found.network.dag().arcs().count() > 3);
    for child in table.schema.ids() {
        for (parent, strength) in
            graph[child.index()].iter().zip(found.network.training().unwrap().strengths(child).unwrap())
        {
            let mut without = graph.clone();
            without[child.index()].remove(parent);
            assert!((learner.score(&graph) - learner.score(&without) - strength).abs() < 1e-7);
        }
    }
}

#[test]
fn a_confidence_is_the_share_of_resamples_that_join_the_pair() {
    let rng = &mut Rng::with_seed(6);
    let table = Table::random(rng, &[3; 10], 120);
    let (shards, plain) = (Shards::random(rng, &table), LearnOptions::new(Algorithm::Dag));
    let resampled = |index| shards.in_view(View { resample: Some(keyed_hash(0, index)), ..View::default() }).unwrap();
    let graphs: Vec<Graph> = (0..20).map(|index| graph_of(&table, &run(&resampled(index), &plain).0)).collect();
    let bootstrap = Some(BootstrapOptions { resamples: 20, threshold: None });
    let (found, _) = run(&Shards::random(rng, &table), &LearnOptions { bootstrap, ..plain });
    let (averaged, pairs) = (graph_of(&table, &found), found.bootstrap.unwrap().pairs);
    assert!(pairs.iter().any(|pair| pair.confidence < 0.5) && pairs.iter().any(|pair| pair.confidence > 0.5));
    for pair in pairs {
        let joins = |graph: &Graph| {
            graph[pair.child.index()].contains(&pair.parent.index())
                || graph[pair.parent.index()].contains(&pair.child.index())
        };
        assert_eq!(pair.confidence, graphs.iter().filter(|graph| joins(graph)).count() as f64 / 20.0);
        assert_eq!(joins(&averaged), pair.confidence > 0.5);
        assert!((0.5..=1.0).contains(&pair.direction));
    }
}

#[test]
fn a_deadline_leaves_a_valid_network_and_says_so() {
    let rng = &mut Rng::with_seed(7);
    let table = small_table(rng, 8);
    let required =
        Vec::from_iter(named_arcs(&table, &random_source(rng, &Learner::new(&table, Score::default(), Some(1)))));
    for algorithm in [Algorithm::K2, Algorithm::Dag, Algorithm::Tabu, Algorithm::OrderSearch] {
        let constraints = Constraints { required: required.clone(), ..Constraints::default() };
        let options = LearnOptions { deadline: Some(Instant::now()), constraints, ..LearnOptions::new(algorithm) };
        let (found, moves) = run(&Shards::random(rng, &table), &options);
        assert!(found.was_cut_short && moves.is_empty() && found.network.dag().arcs().count() == required.len());
    }
}
