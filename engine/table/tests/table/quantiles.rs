use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arcwright_schema::Bins;
use arcwright_table::*;
use fastrand::Rng;

use crate::support::*;

fn table_of(values: &[f64], piece_bytes: u64) -> Table {
    let text = values.iter().fold("x\n".to_owned(), |text, value| text + &format!("{value:e}\n"));
    read_with(text, &ReadOptions::default(), piece_bytes).unwrap()
}

fn bins_of(table: &Table) -> Bins {
    table.infer(&SchemaOptions::default()).unwrap().schema.variables()[0].bins.clone().unwrap()
}

fn quantiles(values: impl IntoIterator<Item = f64>, bins: usize) -> Vec<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    (1..bins).map(|cut| sorted[(cut * sorted.len()).div_ceil(bins) - 1]).collect()
}

#[test]
fn cuts_and_means_are_exact_for_any_order_and_chunking() {
    let draws: [fn(&mut Rng) -> f64; 4] = [
        |rng| rng.f64() - 0.5,
        |rng| (rng.f64() * 1400.0 - 700.0).exp(),
        |rng| if rng.u8(..100) == 0 { -1e300 * rng.f64() } else { 1e9 + rng.f64() },
        |rng| f64::from(rng.u16(..3000)) / 10.0,
    ];
    for (seed, draw) in (0..).zip(draws) {
        for rows in [101, 70_003] {
            let rng = &mut Rng::with_seed(seed);
            let mut values: Vec<f64> = (0..rows).map(|_| draw(rng)).collect();
            let bins = bins_of(&table_of(&values, u64::MAX));
            assert_eq!(bins.cuts, quantiles(values.clone(), 5));
            for (bin, mean) in bins.means.iter().enumerate() {
                let members: Vec<f64> =
                    values.iter().copied().filter(|&value| bins.code(value).index() == bin).collect();
                let expected: f64 = members.iter().map(|value| value / members.len() as f64).sum();
                assert!((mean - expected).abs() <= 1e-11 * expected.abs(), "{mean} against {expected}");
            }
            rng.shuffle(&mut values);
            assert_eq!(bins_of(&table_of(&values, rows)), bins);
        }
    }
}

#[test]
fn a_dominant_value_has_its_own_bin_and_the_rest_is_divided() {
    let rng = &mut Rng::with_seed(1);
    let rest: Vec<f64> = (0..40_000).map(|_| rng.f64()).collect();
    let with = |dominant: f64| bins_of(&table_of(&[vec![dominant; 50_000], rest.clone()].concat(), 1 << 18));
    assert_eq!(with(0.0).cuts, [vec![0.0], quantiles(rest.clone(), 4)].concat());

    let (below, above): (Vec<f64>, Vec<f64>) = rest.iter().partition(|&&value| value < 0.3);
    let bins = with(0.3);
    assert_eq!(bins.cuts, [vec![below.into_iter().fold(0.0, f64::max), 0.3], quantiles(above, 3)].concat());
    assert_eq!(bins.means[1], 0.3);
}

#[test]
fn ties_and_infinities_leave_no_bin_empty() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut values: Vec<f64> = (0..21).map(f64::from).chain([f64::INFINITY, f64::NEG_INFINITY]).collect();
        for _ in 0..3 {
            values.extend(vec![[0.0, 20.0, 1.0, 10.0, 19.0][rng.usize(..5)]; rng.usize(..200)]);
        }
        let table = table_of(&values, u64::MAX);
        let options = SchemaOptions { bins: Some(rng.usize(2..40)), ..SchemaOptions::default() };
        let (variable, codes) = table.encode(&table.infer(&options).unwrap(), "x");
        assert!((2..=options.bins.unwrap().max(3)).contains(&variable.state_count()), "seed {seed}");
        assert!(variable.coded_states().all(|(state, _)| codes.contains(&Some(state.0))), "seed {seed}");
    }
}

struct Counted<'a>(&'a Table, AtomicUsize);

impl ChunkSource for Counted<'_> {
    fn chunk_count(&self) -> usize {
        self.0.chunks.len()
    }

    fn chunk(&self, index: usize) -> Result<Arc<Chunk>, TableError> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.chunks.chunk(index)
    }
}

#[test]
fn wide_tables_share_a_few_passes_and_small_columns_need_none() {
    let passes = |table: &Table| {
        let source = Counted(table, AtomicUsize::new(0));
        let inferred = infer_schema(&table.profile, &source, &SchemaOptions::default()).unwrap();
        (source.1.into_inner() / table.chunks.len(), inferred)
    };
    assert_eq!(passes(&table_of(&(0..500).map(f64::from).collect::<Vec<_>>(), 99)).0, 0);

    let rng = &mut Rng::with_seed(1);
    let rows: Vec<Vec<u16>> = (0..130).map(|_| (0..20_000).map(|_| rng.u16(..9999)).collect()).collect();
    let lines = rows.iter().map(|row| row.iter().map(u16::to_string).collect::<Vec<_>>().join(",") + "\n");
    let options = ReadOptions { no_header: true, ..ReadOptions::default() };
    let (count, inferred) = passes(&read_with(lines.collect::<String>(), &options, u64::MAX).unwrap());
    assert!((1..=3).contains(&count), "{count}");
    assert!(inferred.notices.concat().len() < 200);
    for (column, variable) in inferred.schema.variables().iter().enumerate() {
        assert_eq!(variable.bins.as_ref().unwrap().cuts, quantiles(rows.iter().map(|row| f64::from(row[column])), 5));
    }
}
