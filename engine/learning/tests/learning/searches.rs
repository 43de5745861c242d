use std::collections::BTreeSet;

use arcwright_learning::{Algorithm, Event, LearnOptions, Learned, Move, learn};
use arcwright_model::{ArcList, Structure};
use arcwright_stats::Score;
use fastrand::Rng;

use crate::data::{SCORES, Shards, Table};
use crate::reference::{Graph, Learner};

const ALGORITHMS: [Algorithm; 4] = [Algorithm::K2, Algorithm::Dag, Algorithm::K2Transfer, Algorithm::DagTransfer];

pub fn name(table: &Table, column: usize) -> String {
    table.schema.variables()[column].name.clone()
}

pub fn named_arcs(table: &Table, graph: &Graph) -> BTreeSet<(String, String)> {
    let arcs = graph.iter().enumerate().flat_map(|(child, parents)| parents.iter().map(move |&parent| (parent, child)));
    arcs.map(|(parent, child)| (name(table, parent), name(table, child))).collect()
}

pub fn graph_of(table: &Table, found: &Learned) -> Graph {
    table
        .schema
        .ids()
        .map(|child| found.network.dag().parents(child).iter().map(|parent| parent.index()).collect())
        .collect()
}

pub fn shuffled(rng: &mut Rng, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    rng.shuffle(&mut order);
    order
}

pub fn random_source(rng: &mut Rng, learner: &Learner) -> Graph {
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

/// The result, and the moves that led to it.
pub fn run(shards: &Shards, options: &LearnOptions) -> (Learned, Vec<Move>) {
    let mut moves = Vec::new();
    let learned = learn(shards, options, &mut |event| {
        if let Event::Move(step) = event {
            moves.push(*step);
        }
    });
    (learned.unwrap(), moves)
}

fn options(table: &Table, algorithm: Algorithm, order: &[usize], source: &Graph) -> LearnOptions {
    let mut options = LearnOptions::new(algorithm);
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
            let mut options =
                LearnOptions { score: Some(score), max_parents, ..options(&table, algorithm, &order, &source) };
            options.fit.max_table_cells = score.max_table_cells;
            let [found, found_mixed] = [&table, &mixed].map(|table| {
                let (found, moves) = run(&Shards::random(rng, table), &options);
                (named_arcs(table, &graph_of(table, &found)), found.score, moves.len())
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
        let mut shards = Shards::random(rng, &table);
        shards.batch = batch;
        let (_, moves) = run(&shards, &LearnOptions::new(Algorithm::Dag));
        (moves, shards.rounds.load(std::sync::atomic::Ordering::Relaxed))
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
        let mut options = LearnOptions { max_parents, ..options(&table, Algorithm::DagTransfer, &[], &source) };
        options.fit.max_table_cells = 256;
        let (found, moves) = run(&Shards::random(rng, &table), &options);
        assert_eq!(graph_of(&table, &found)[70], BTreeSet::from([33]));
        assert!(!moves.iter().any(|step| (step.parent.0, step.child.0) == (33, 70)), "the arc was never lost");
        assert!(found.notices.iter().any(|notice| notice.contains("least useful")));
    }
}
