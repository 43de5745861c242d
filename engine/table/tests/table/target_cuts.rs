use arcwright_schema::Bins;
use arcwright_table::*;
use fastrand::Rng;

use crate::support::*;

fn bins(rows: &[(f64, bool)], piece_bytes: u64, options: &SchemaOptions) -> Bins {
    let text = rows.iter().fold("x,y\n".to_owned(), |text, (x, y)| text + &format!("{x},{y}\n"));
    let inferred = read_with(text, &ReadOptions::default(), piece_bytes).unwrap().infer(options).unwrap();
    inferred.schema.variables()[0].bins.clone().unwrap()
}

fn for_target(bins: usize) -> SchemaOptions {
    SchemaOptions { target: Some("y".to_owned()), bins: Some(bins), ..SchemaOptions::default() }
}

#[test]
fn steps_are_found_whatever_the_order_and_division_of_the_rows() {
    let rng = &mut Rng::with_seed(5);
    let chance = |x: f64| if (7.0..60.0).contains(&x) { 0.2 } else { 0.7 };
    let mut rows: Vec<_> = (0..40_000)
        .map(|_| 100.0 * rng.f64())
        .collect::<Vec<_>>()
        .into_iter()
        .map(|x| (x, rng.f64() < chance(x)))
        .collect();
    let found = bins(&rows, u64::MAX, &for_target(5));
    for step in [7.0, 60.0] {
        assert!(found.cuts.iter().any(|cut| (cut - step).abs() < 1.0), "{found:?}");
    }
    assert!(found.cuts.iter().all(|cut| (cut - 7.0).abs() < 2.0 || (cut - 60.0).abs() < 2.0), "{found:?}");
    rng.shuffle(&mut rows);
    assert_eq!(bins(&rows, 20_000, &for_target(5)), found);
    assert_eq!(bins(&rows, u64::MAX, &for_target(2)).cuts.len(), 1);
}

#[test]
fn the_cuts_are_the_best_of_all_that_could_be_chosen() {
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let chances = [(); 4].map(|()| rng.f64());
        let rows: Vec<_> =
            (0..480).map(|row| (f64::from(row % 24), rng.f64() < chances[row as usize % 24 / 6])).collect();
        let merit = |cuts: &[f64]| {
            let mut counts = vec![[0.0f64; 2]; cuts.len() + 1];
            rows.iter().for_each(|&(x, y)| counts[cuts.partition_point(|&cut| cut < x)][usize::from(y)] += 1.0);
            let terms =
                counts.iter().flat_map(|bin| bin.map(|n| if n > 0.0 { n * (n / (bin[0] + bin[1])).ln() } else { 0.0 }));
            terms.sum::<f64>() - cuts.len() as f64 * (480f64.ln() / 2.0 + 23f64.ln())
        };
        let pairs = (0..23).flat_map(|high| (0..high).map(move |low| vec![f64::from(low), f64::from(high)]));
        let best =
            pairs.chain((0..23).map(|cut| vec![f64::from(cut)])).map(|cuts| merit(&cuts)).fold(f64::MIN, f64::max);
        let found = bins(&rows, u64::MAX, &for_target(3)).cuts;
        if best > merit(&[]) {
            assert!((merit(&found) - best).abs() < 1e-9, "seed {seed}: {found:?}");
        } else {
            assert_eq!(found, [7.0, 15.0], "seed {seed}");
        }
    }
}

#[test]
fn a_column_that_says_nothing_about_the_target_keeps_its_quantiles() {
    let rng = &mut Rng::with_seed(2);
    let rows: Vec<_> = (0..5000).map(|_| (rng.f64(), rng.bool())).collect();
    assert_eq!(bins(&rows, u64::MAX, &for_target(5)), bins(&rows, u64::MAX, &SchemaOptions::default()));
}
