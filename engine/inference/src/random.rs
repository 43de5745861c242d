//! Seeded choices.

use fastrand::Rng;

/// A generator of its own for each key, such as a row's number, so that no draw depends on the ones before it.
pub(crate) fn keyed(seed: u64, key: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ key).fork()
}

/// A position drawn by its probability. One of probability zero is never drawn.
pub(crate) fn draw(probabilities: &[f64], rng: &mut Rng) -> u16 {
    let point = rng.f64();
    // Counting has no branch to mispredict.
    let (mut total, mut passed) = (0.0, 0);
    for probability in probabilities {
        total += probability;
        passed += usize::from(total <= point);
    }
    if passed == probabilities.len() {
        passed = probabilities.iter().rposition(|&probability| probability > 0.0).unwrap_or(0);
    }
    passed as u16
}
