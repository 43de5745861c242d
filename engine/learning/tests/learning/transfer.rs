//! `adapt`, against its definition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arcwright_learning::{Algorithm, LearnOptions, Learned};
use arcwright_model::{Network, Structure};
use arcwright_schema::VariableId;
use arcwright_stats::{Score, ScoreKind};
use fastrand::Rng;
use libm::lgamma;

use crate::data::{Shards, Table};
use crate::reference::{Learner, family_score, states};
use crate::searches::{graph_of, named_arcs, run, shuffled};

fn adapt(rng: &mut Rng, table: &Table, source: &Arc<Network>) -> Learned {
    let options =
        LearnOptions { source: Some(Structure::Network(source.clone())), ..LearnOptions::new(Algorithm::Adapt) };
    run(&Shards::random(rng, table), &options).0
}

/// The marginal likelihood of a source family under the source's table at weight `s`.
fn under_source(table: &Table, source: &Network, child: usize, s: f64) -> f64 {
    let (id, r) = (VariableId::new(child), states(table, child));
    let mut counts: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for row in 0..table.rows() {
        let j = source
            .dag()
            .parents(id)
            .iter()
            .fold(0, |j, p| j * states(table, p.index()) + usize::from(table.columns[p.index()][row]));
        counts.entry(j).or_insert_with(|| vec![0.0; r])[usize::from(table.columns[child][row])] += 1.0;
    }
    let term = |(j, n): (&usize, &Vec<f64>)| {
        let cells = n.iter().zip(&source.table(id)[j * r..]).map(|(n, p)| lgamma(s * p + n) - lgamma(s * p));
        lgamma(s) - lgamma(s + n.iter().sum::<f64>()) + cells.sum::<f64>()
    };
    counts.iter().map(term).sum()
}

#[test]
fn adapt_climbs_its_score_from_the_source_graph() {
    let mut changed_graphs = 0;
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let state_counts: Vec<usize> = (0..7).map(|_| rng.usize(2..4)).collect();
        let all = Table::random(rng, &state_counts, 3000);
        let source = run(&Shards::random(rng, &all), &LearnOptions::new(Algorithm::Dag)).0.network;
        let (columns, rows) = (Vec::from_iter(0..7), Vec::from_iter(0..[15, 200, 1000][seed as usize % 3]));
        let mut table = all.picked(&columns, &rows);
        rng.shuffle(&mut table.columns[seed as usize % 7]);

        let source_graph: Vec<BTreeSet<usize>> =
            table.schema.ids().map(|id| source.dag().parents(id).iter().map(|it| it.index()).collect()).collect();
        let family = |child: usize, parents: &BTreeSet<usize>| {
            let flat = family_score(&table, &Score { kind: ScoreKind::Flat, ..Score::default() }, child, parents);
            let weights = (0..7).map(|power| 4f64.powi(power)).filter(|_| *parents == source_graph[child]);
            let best = weights.map(|s| under_source(&table, &source, child, s)).fold(flat, f64::max);
            best - 7f64.ln() * parents.difference(&source_graph[child]).count() as f64
        };
        let learner = Learner::new(&table, Score::default(), None).scoring_by(&family);
        let (found, expected) = (adapt(rng, &table, &source), learner.climb(&source_graph));
        assert_eq!(graph_of(&table, &found), expected, "seed {seed}");
        assert!((found.score - learner.score(&expected)).abs() < 1e-6, "seed {seed}");
        changed_graphs += usize::from(expected != source_graph);

        let mixed = table.picked(&shuffled(rng, 7), &rows);
        let found_mixed = adapt(rng, &mixed, &source);
        assert_eq!(named_arcs(&mixed, &graph_of(&mixed, &found_mixed)), named_arcs(&table, &expected), "seed {seed}");
        assert!((found_mixed.score - found.score).abs() < 1e-7, "seed {seed}");
    }
    assert!(changed_graphs > 10);
}

#[test]
fn the_variable_that_changed_ranks_first_and_the_others_lean_on_the_source() {
    let rng = &mut Rng::with_seed(3);
    let all = Table::random(rng, &[3; 6], 20_000);
    let source = run(&Shards::random(rng, &all), &LearnOptions::new(Algorithm::Dag)).0.network;
    let leaf = all.schema.ids().rfind(|&id| source.dag().children(id).is_empty()).unwrap();
    let mut table = all.picked(&Vec::from_iter(0..6), &Vec::from_iter(0..300));
    table.columns[leaf.index()].fill(0);
    let found = adapt(rng, &table, &source);
    assert_eq!((found.differences[0].variable, found.differences[0].rows), (leaf, 300.0));
    assert!(found.differences[0].gain > 100.0 && found.differences[1].gain < 5.0, "{:?}", found.differences);
    for other in &found.differences[1..] {
        let tables = found.network.table(other.variable).iter().zip(source.table(other.variable));
        assert!(other.source_weight.is_some() && tables.into_iter().all(|(new, old)| (new - old).abs() < 0.15));
    }
}
