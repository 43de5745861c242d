use std::collections::BTreeSet;

use arcwright_learning::{Algorithm, Found, SearchOptions, search};
use arcwright_model::{ArcList, Structure};
use arcwright_stats::Score;
use fastrand::Rng;

use crate::data::{SCORES, Shards, Table};
use crate::reference::{Graph, Learner};

const ALGORITHMS: [Algorithm; 4] = [Algorithm::K2, Algorithm::Dag, Algorithm::K2Transfer, Algorithm::DagTransfer];

fn name(table: &Table, column: usize) -> String {
    table.schema.variables()[column].name.clone()
}

fn named_arcs(table: &Table, graph: &Graph) -> BTreeSet<(String, String)> {
    let arcs = graph.iter().enumerate().flat_map(|(child, parents)| parents.iter().map(move |&parent| (parent, child)));
    arcs.map(|(parent, child)| (name(table, parent), name(table, child))).collect()
}

fn graph_of(table: &Table, found: &Found) -> Graph {
    table.schema.ids().map(|child| found.dag.parents(child).iter().map(|parent| parent.index()).collect()).collect()
}

fn shuffled(rng: &mut Rng, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    rng.shuffle(&mut order);
    order
}

fn random_source(rng: &mut Rng, learner: &Learner) -> Graph {
    let mut graph = learner.empty();
    for _ in 0..25 {
        let mut next = graph.clone();
        next[rng.usize(..graph.len())].insert(rng.usize(..graph.len()));
        if learner.is_allowed(&next) {
            graph = next;
        }
    }
    graph
}

fn options(table: &Table, algorithm: Algorithm, order: &[usize], source: &Graph) -> SearchOptions {
    let mut options = SearchOptions::new(algorithm);
    if matches!(algorithm, Algorithm::K2 | Algorithm::K2Transfer) {
        options.order = order.iter().map(|&column| name(table, column)).collect();
    }
    if matches!(algorithm, Algorithm::K2Transfer | Algorithm::DagTransfer) {
        options.source = Some(Structure::Arcs(ArcList::new(named_arcs(table, source).into_iter().collect()).unwrap()));
    }
    options
}

#[test]
fn each_search_follows_its_slide_whatever_the_order_of_rows_and_columns() {
    for seed in 0..72 {
        let rng = &mut Rng::with_seed(seed);
        let state_counts: Vec<usize> = (0..rng.usize(4..9)).map(|_| [1, 2, 2, 2, 3, 3, 5][rng.usize(..7)]).collect();
        let rows = [25, 300, 1200][rng.usize(..3)];
        let table = Table::random(rng, &state_counts, rows);
        let score =
            Score { kind: SCORES[seed as usize % 6], max_table_cells: [40, 2000][rng.usize(..2)], ..Score::default() };
        let max_parents = [None, Some(1), Some(3)][rng.usize(..3)];
        let learner = Learner::new(&table, score, max_parents);
        let (order, source) = (shuffled(rng, state_counts.len()), random_source(rng, &learner));
        let mixed = table.picked(&shuffled(rng, state_counts.len()), &shuffled(rng, rows));
        let expected =
            [learner.k2(&order), learner.dag(), learner.k2_transfer(&order, &source), learner.dag_transfer(&source)];
        for (algorithm, expected) in ALGORITHMS.into_iter().zip(expected) {
            let options = SearchOptions { score, max_parents, ..options(&table, algorithm, &order, &source) };
            let [found, found_mixed] = [&table, &mixed].map(|table| {
                let found = search(&Shards::random(rng, table), &options, &mut |_| ()).unwrap();
                (named_arcs(table, &graph_of(table, &found)), found.score, found.steps)
            });
            assert_eq!(found.0, named_arcs(&table, &expected), "seed {seed}, {algorithm:?}");
            assert!((found.1 - learner.score(&expected)).abs() < 1e-7, "seed {seed}, {algorithm:?}");
            assert_eq!(found, found_mixed, "seed {seed}, {algorithm:?}");
        }
    }
}

#[test]
fn looking_ahead_saves_rounds_and_changes_no_move() {
    let rng = &mut Rng::with_seed(5);
    let table = Table::random(rng, &[3; 150], 1500);
    let [(moves, rounds), (moves_ahead, rounds_ahead)] = [1, 1000].map(|batch| {
        let (mut shards, mut moves) = (Shards::random(rng, &table), Vec::new());
        shards.batch = batch;
        search(&shards, &SearchOptions::new(Algorithm::Dag), &mut |step| moves.push(*step)).unwrap();
        (moves, shards.rounds.get())
    });
    assert_eq!(moves, moves_ahead);
    assert!(rounds_ahead < rounds && 5 * rounds_ahead < moves.len(), "{rounds_ahead} rounds for {} moves", moves.len());
}

#[test]
fn a_source_family_beyond_a_limit_keeps_its_useful_parent() {
    let rng = &mut Rng::with_seed(2);
    let mut table = Table::random(rng, &[2; 71], 500);
    table.columns = (0..71).map(|_| (0..500).map(|_| rng.u16(..2)).collect()).collect();
    table.columns[70] = table.columns[33].clone();
    for (parents, max_parents) in [(30..36, Some(1)), (0..70, None)] {
        let mut source = vec![BTreeSet::new(); 71];
        source[70] = parents.collect();
        let mut options = SearchOptions { max_parents, ..options(&table, Algorithm::DagTransfer, &[], &source) };
        options.score.max_table_cells = 256;
        let mut moves = Vec::new();
        let found = search(&Shards::random(rng, &table), &options, &mut |step| moves.push(*step)).unwrap();
        assert_eq!(graph_of(&table, &found)[70], BTreeSet::from([33]));
        assert!(!moves.iter().any(|step| (step.parent.0, step.child.0) == (33, 70)), "the arc was never lost");
        assert!(found.notices.iter().any(|notice| notice.contains("least useful")));
    }
}
