use std::collections::BTreeSet;

use arcwright_learning::{FitOptions, Statistics, fit};
use arcwright_model::Dag;
use arcwright_schema::{StateCode, VariableId};
use arcwright_stats::{Additions, Condition, CountRequest, Family, FamilyQuery, Sample, Score, View, resample_count};
use fastrand::Rng;

use crate::data::{SCORES, Shards, Table};
use crate::reference::{family_score, states};

/// Walks from family to family as a search would, so that tables are refined from cached ones.
fn check_neighbourhoods(rng: &mut Rng, table: &Table, shards: &Shards, score: &Score, families: usize) {
    let width = table.columns.len();
    let tolerance = 1e-10 * table.rows().max(1000) as f64;
    let (child, mut parents) = (rng.usize(..width), BTreeSet::new());
    let cells =
        |parents: &BTreeSet<usize>| parents.iter().chain([&child]).map(|&v| states(table, v) as u64).product::<u64>();
    let toggled = |parents: &BTreeSet<usize>, other: usize| parents ^ &BTreeSet::from([other]);
    for _ in 0..families {
        let family = Family::new(VariableId::new(child), parents.iter().map(|&parent| VariableId::new(parent)));
        let answer =
            shards.neighbourhoods(score, &[FamilyQuery { family, additions: Additions::Gaining }]).unwrap().remove(0);
        let expected = family_score(table, score, child, &parents);
        assert!((answer.score - expected).abs() < tolerance, "{score:?}: {} is not {expected}", answer.score);
        assert!(answer.additions.is_sorted_by(|a, b| a.gain >= b.gain));
        for other in (0..width).filter(|&other| other != child) {
            let neighbour = toggled(&parents, other);
            let gain = || family_score(table, score, child, &neighbour) - expected;
            let listed = answer.additions.iter().find(|it| it.parent.index() == other).map(|it| it.gain);
            match parents.iter().position(|&parent| parent == other) {
                Some(place) => assert!(listed.is_none() && (answer.removal_gains[place] - gain()).abs() < tolerance),
                None if cells(&neighbour) > score.max_table_cells => {
                    assert!(listed.is_none() && (answer.held_back || gain() < tolerance));
                }
                None => assert!((listed.unwrap_or(0.0) - gain().max(0.0)).abs() < tolerance, "{score:?}: {listed:?}"),
            }
        }
        let other = rng.usize(..width);
        if other != child && cells(&toggled(&parents, other)) <= score.max_table_cells {
            parents = toggled(&parents, other);
        }
    }
}

#[test]
fn every_score_matches_its_formula() {
    for seed in 0..90 {
        let rng = &mut Rng::with_seed(seed);
        let state_counts: Vec<usize> = (0..7).map(|_| [1, 2, 2, 3, 4, 5, 9, 40, 300][rng.usize(..9)]).collect();
        let rows = [1, 30, 700, 3000][rng.usize(..4)];
        let table = Table::random(rng, &state_counts, rows);
        let score = Score {
            kind: SCORES[seed as usize % 6],
            penalty: [1.0, 0.05][rng.usize(..2)],
            equivalent_sample_size: [1.0, 12.5][rng.usize(..2)],
            max_table_cells: [500, 200_000][rng.usize(..2)],
        };
        let shards = Shards::random(rng, &table);
        check_neighbourhoods(rng, &table, &shards, &score, 8);
    }
}

#[test]
fn tall_wide_and_many_celled_tables_match_too() {
    let shapes = [(vec![2, 3, 2, 4], 150_000), (vec![4; 400], 300), (vec![30; 40], 6000)];
    for (seed, (state_counts, rows)) in shapes.iter().enumerate() {
        let rng = &mut Rng::with_seed(seed as u64);
        let table = Table::random(rng, state_counts, *rows);
        let shards = Shards::random(rng, &table);
        check_neighbourhoods(rng, &table, &shards, &Score { kind: SCORES[0], ..Score::default() }, 4);
    }
}

#[test]
fn a_view_counts_as_a_copy_of_its_rows_would() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let mut table = Table::random(rng, &[2, 3, 5, 40, 2], 2000);
        let missing = StateCode::MISSING.0;
        (0..200).for_each(|_| table.columns[1][rng.usize(..2000)] = missing);
        let (state, equal) = (rng.u16(..3), rng.bool());
        let fold = Sample { inside: rng.bool(), ..Sample::fold(seed, rng.u32(..3), 3) };
        let mut shards = Shards::random(rng, &table);
        shards.selection.view = View {
            conditions: vec![Condition { variable: VariableId(2), state: StateCode(state), equal }],
            complete_in: vec![VariableId(1)],
            samples: vec![fold.clone()],
            ..View::default()
        };
        let kept = |&row: &usize| {
            (table.columns[2][row] == state) == equal && table.columns[1][row] != missing && fold.contains(row as u64)
        };
        let copy = table.picked(&[0, 1, 2, 3, 4], &(0..2000).filter(kept).collect::<Vec<_>>());
        assert_eq!(shards.rows(), copy.rows() as u64);
        check_neighbourhoods(rng, &copy, &shards, &Score { kind: SCORES[seed as usize % 6], ..Score::default() }, 5);
    }
}

#[test]
fn tables_are_smoothed_relative_frequencies() {
    let rng = &mut Rng::with_seed(1);
    let table = Table::random(rng, &[2, 3, 4], 40);
    let dag = Dag::from_parents(vec![vec![], vec![VariableId(2), VariableId(0)], vec![]]).unwrap();
    for (smoothing, added) in [(None, 1.0 / 3.0), (Some(2.0), 2.0)] {
        let network =
            fit(&Shards::random(rng, &table), &dag, &FitOptions { smoothing, ..FitOptions::default() }).unwrap();
        assert_eq!(network.dag().parents(VariableId(1)), [VariableId(0), VariableId(2)]);
        for (cell, &probability) in (0u16..).zip(network.table(VariableId(1))) {
            let rows =
                || (0..40).filter(|&row| (table.columns[0][row], table.columns[2][row]) == (cell / 12, cell / 3 % 4));
            let matching = rows().filter(|&row| table.columns[1][row] == cell % 3).count();
            assert!((probability - (matching as f64 + added) / (rows().count() as f64 + 3.0 * added)).abs() < 1e-15);
        }
    }
}

#[test]
fn weights_and_resamples_count_as_repeated_rows_would() {
    for seed in 0..24 {
        let rng = &mut Rng::with_seed(seed);
        let table = Table::random(rng, &[2, 3, 5, 40, 2, 200], 300);
        let heaviest = [1, 4, 90][seed as usize % 3];
        let weights: Vec<u32> = (0..300).map(|_| if heaviest == 1 { 1 } else { rng.u32(..heaviest) }).collect();
        let mut shards = Shards::weighted(rng, &table, (heaviest > 1).then_some(&weights));
        shards.selection.view.resample = (seed % 2 == 0).then_some(seed);
        let times =
            |row: usize| weights[row] * shards.view().resample.map_or(1, |seed| resample_count(seed, row as u64));
        let rows: Vec<usize> = (0..300).flat_map(|row| vec![row; times(row) as usize]).collect();
        let score = Score { kind: SCORES[seed as usize / 4], ..Score::default() };
        check_neighbourhoods(rng, &table.picked(&[0, 1, 2, 3, 4, 5], &rows), &shards, &score, 4);
    }
}

#[test]
fn a_resample_takes_each_row_a_poisson_number_of_times() {
    let counts: Vec<f64> = (0..200_000).map(|row| resample_count(3, row).into()).collect();
    let mean = |term: fn(&f64) -> f64| counts.iter().map(term).sum::<f64>() / 200_000.0;
    assert!((mean(|count| *count) - 1.0).abs() < 0.01 && (mean(|count| (count - 1.0).powi(2)) - 1.0).abs() < 0.02);
    assert!((mean(|count| f64::from(*count == 0.0)) - (-1f64).exp()).abs() < 0.005);
}

#[test]
fn a_table_too_large_to_keep_whole_is_counted_in_runs_of_strips() {
    let rng = &mut Rng::with_seed(9);
    let mut table = Table::random(rng, &[32; 140], 9000);
    (0..2).for_each(|column| table.columns[column] = (0..9000).map(|_| rng.u16(..32)).collect());
    let score = Score { kind: SCORES[0], ..Score::default() };
    let query = FamilyQuery { family: Family::new(VariableId(0), [VariableId(1)]), additions: Additions::All };
    let answer = Shards::whole(&table).neighbourhoods(&score, &[query]).unwrap().remove(0);
    assert_eq!(answer.additions.len(), 138);
    for addition in &answer.additions {
        let expected = family_score(&table, &score, 0, &BTreeSet::from([1, addition.parent.index()]));
        assert!((answer.score + addition.gain - expected).abs() < 1e-6);
    }
}

#[test]
fn a_large_shard_counts_a_batch_in_tiles_to_the_same_bits() {
    // Tiles of several blocks, and of some of one block's strips.
    for (width, rows) in [(20, 150_000), (200, 30_000)] {
        let table = Table::random(&mut Rng::with_seed(10), &vec![25; width], rows);
        let query = |child: u32, parents: u32| FamilyQuery {
            family: Family::new(VariableId(child), (1..=parents).map(|step| VariableId((child + step) % 20))),
            additions: Additions::Gaining,
        };
        let (together, apart, score) =
            (Shards::whole(&table), Shards::whole(&table), Score { kind: SCORES[3], ..Score::default() });
        for queries in [0, 1].map(|parents| (0..20).map(|child| query(child, parents)).collect::<Vec<_>>()) {
            let one_by_one = queries.chunks(1).flat_map(|query| apart.neighbourhoods(&score, query).unwrap());
            assert!(together.neighbourhoods(&score, &queries).unwrap().into_iter().eq(one_by_one));
        }
    }
}

#[test]
fn counts_are_exact_on_both_sides_of_each_width() {
    for (seed, total) in [255u64, 256, 65_535, 65_536, (1 << 32) - 1, 1 << 32].into_iter().enumerate() {
        let rng = &mut Rng::with_seed(seed as u64);
        let mut table = Table::random(rng, &[2, 2, 200], 40);
        table.columns.fill(vec![0; 40]);
        let weights: Vec<u32> = (0..40).map(|row| ((total + row) / 40) as u32).collect();
        let shards = Shards::weighted(rng, &table, Some(&weights));
        for candidates in [0..2, 2..3] {
            let counted = shards.summed(&CountRequest { variables: vec![VariableId(0)], candidates }).unwrap();
            assert_eq!((&counted.totals[..], counted.counts[0]), (&[total][..], total));
        }
    }
}

#[test]
fn rows_out_of_view_may_outnumber_what_a_narrow_count_holds() {
    let rng = &mut Rng::with_seed(11);
    let mut table = Table::random(rng, &[2, 2, 200], 140_000);
    table.columns[0] = (0..140_000).map(|row| u16::from(row % 100 == 0)).collect();
    table.columns[2] = (0..140_000).map(|row| if row % 100 == 0 { rng.u16(..200) } else { 0 }).collect();
    let mut shards = Shards::whole(&table);
    shards.selection.view.conditions.push(Condition { variable: VariableId(0), state: StateCode(1), equal: true });
    let copy = table.picked(&[0, 1, 2], &(0..140_000).step_by(100).collect::<Vec<_>>());
    check_neighbourhoods(rng, &copy, &shards, &Score { kind: SCORES[0], ..Score::default() }, 6);
}

#[test]
fn a_batch_that_is_given_up_leaves_nothing_unfinished_in_the_cache() {
    let table = Table::random(&mut Rng::with_seed(12), &[25; 20], 150_000);
    let (expected, shards) = (Shards::whole(&table).singles(usize::MAX).unwrap(), Shards::whole(&table));
    let (patience, tables) = (0..).find_map(|patience| Some((patience, shards.singles(patience).ok()?))).unwrap();
    assert!(patience > 20 && tables == expected);
}
