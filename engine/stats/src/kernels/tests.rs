//! Each kernel against a plain loop, on every instruction set that this machine has.

use std::cell::Cell;

use fastrand::Rng;
use fearless_simd::{Level, Simd};

use super::*;

thread_local!(static LEVEL: Cell<Level> = Cell::new(Level::new()));

pub(super) fn level() -> Level {
    LEVEL.get()
}

fn on_every_level(test: impl Fn(&mut Rng) + Sync) {
    let best = Level::new();
    let mut levels = vec![Some(best), Some(Level::baseline())];
    #[cfg(target_arch = "x86_64")]
    levels.extend([best.as_avx2().map(Simd::level), best.as_sse4_2().map(Simd::level)]);
    for (seed, level) in levels.into_iter().flatten().enumerate() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).start_handler(move |_| LEVEL.set(level));
        pool.build().unwrap().install(|| test(&mut Rng::with_seed(seed as u64)));
    }
}

fn random_plane(rng: &mut Rng, words: usize) -> Vec<u64> {
    let density = [0.0, 0.002, 0.1, 0.5, 0.97, 1.0][rng.usize(..6)];
    (0..words).map(|_| (0..64).fold(0, |word, bit| word | u64::from(rng.f64() < density) << bit)).collect()
}

fn bit(plane: &[u64], row: usize) -> bool {
    plane[row / 64] >> (row % 64) & 1 == 1
}

#[test]
fn planes_hold_the_codes() {
    on_every_level(|rng| {
        for plane_count in [0, 1, 3, 9, 16] {
            let codes: Vec<u16> = (0..1536).map(|_| rng.u32(..1 << plane_count) as u16).collect();
            let packed = pack_planes(&codes, plane_count);
            let planes = packed.chunks(24).enumerate().map(|(bit, plane)| WeightedPlane { plane, weight: 3 << bit });
            let mut keys: Vec<u32> = (0..1536).collect();
            add_planes(&mut keys, 7, &planes.collect::<Vec<_>>());
            assert!(keys.iter().zip(&codes).zip(0..).all(|((&key, &code), row)| key == 7 * row + 3 * u32::from(code)));
        }
    });
}

#[test]
fn replacing_a_code_marks_its_places() {
    on_every_level(|rng| {
        let before: Vec<u16> = (0..1024).map(|_| rng.u16(..5)).collect();
        let mut after = before.clone();
        assert_eq!(replace_code(&mut after, 9, 1), None);
        let places = replace_code(&mut after, 3, 8).unwrap();
        for (row, &code) in before.iter().enumerate() {
            assert_eq!((bit(&places, row), after[row]), if code == 3 { (true, 8) } else { (false, code) });
        }
    });
}

#[test]
fn selection_lists_the_matching_rows() {
    on_every_level(|rng| {
        let mut buffer = Vec::new();
        for case in 0..90 {
            let words = [8, 72, 1024][case % 3];
            let mask = random_plane(rng, words);
            let planes: Vec<_> = (0..rng.usize(..6)).map(|_| (random_plane(rng, words), rng.bool())).collect();
            let literals: Vec<_> = planes.iter().map(|(plane, value)| Literal::new(plane, *value)).collect();
            let mut selected = vec![0; words];
            conjoin(&mask, &literals, &mut selected);
            let matches = |&row: &usize| bit(&mask, row) && planes.iter().all(|(plane, on)| bit(plane, row) == *on);
            let expected: Vec<u16> = (0..64 * words).filter(matches).map(|row| row as u16).collect();
            assert_eq!(list_rows(&selected, &mut buffer), expected);
        }
    });
}

#[test]
fn a_strip_counts_and_weighs_each_column() {
    on_every_level(|rng| {
        for (columns, words) in [(1, 8), (64, 1024), (65, 16), (130, 520), (257, 8), (512, 136)] {
            let planes: Vec<_> = (0..columns).map(|_| random_plane(rng, words)).collect();
            let literals: Vec<_> = planes.iter().map(|plane| vec![Literal::new(plane, true)]).collect();
            let strip = Strip::build(&literals, words);
            for share in [0.0, 0.002, 0.01, 0.4, 1.0] {
                let rows: Vec<u16> = (0..64 * words).filter(|_| rng.f64() < share).map(|row| row as u16).collect();
                let mut counts = vec![5u32; columns];
                strip.count(&rows, &mut counts, &mut Sums::default());
                let (weights, mut sums): (Vec<u32>, _) =
                    ((0..64 * words).map(|_| rng.u32(..)).collect(), vec![5u64; columns]);
                strip.weigh(&rows, &weights, &mut sums);
                for ((plane, count), sum) in planes.iter().zip(counts).zip(sums) {
                    let chosen = || rows.iter().map(|&row| usize::from(row)).filter(|&row| bit(plane, row));
                    assert_eq!(count as usize, 5 + chosen().count());
                    assert_eq!(sum, 5 + chosen().map(|row| u64::from(weights[row])).sum::<u64>());
                }
            }
        }
    });
}
