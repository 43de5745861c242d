//! How far sampling alone takes two models of one distribution apart.

use arcwright_inference::InferenceError;
use arcwright_schema::Schema;

use crate::sample::Sample;

/// The rows that a model counts for if it is taken as exact.
pub(super) const EXACT_ROWS: f64 = 1e12;

/// The chance of calling any of a comparison's chance differences real is about this, or less.
const FALSE_ALARMS: f64 = 0.01;

/// One of the two models.
pub(super) struct Side<'a> {
    pub sample: Sample<'a>,
    pub marginals: Vec<Vec<f64>>,
    /// The rows that the marginals are good for.
    pub marginal_rows: f64,
}

impl<'a> Side<'a> {
    pub fn new(sample: Sample<'a>) -> Result<Self, InferenceError> {
        let (marginals, is_exact) = sample.marginals()?;
        let mut side = Self { sample, marginals, marginal_rows: 0.0 };
        side.marginal_rows = if is_exact { side.rows() } else { side.sampled_rows() };
        Ok(side)
    }

    pub fn schema(&self) -> &Schema {
        self.sample.network.schema()
    }

    pub fn training_rows(&self) -> Option<u64> {
        self.sample.network.training().map(|training| training.rows)
    }

    pub fn rows(&self) -> f64 {
        self.training_rows().map_or(EXACT_ROWS, |rows| (rows as f64).clamp(1.0, EXACT_ROWS))
    }

    /// The rows that a figure is good for if it is read from the sample, whose error adds to the model's.
    pub fn sampled_rows(&self) -> f64 {
        in_series(self.rows(), self.sample.rows as f64)
    }
}

/// Variances add, so the error of two estimates together is that of this many rows.
pub(super) fn in_series(a: f64, b: f64) -> f64 {
    a * b / (a + b)
}

/// Bounds that chance passes with a probability of at most `exp(−surprise)`.
#[derive(Clone, Copy)]
pub(super) struct Noise {
    surprise: f64,
}

impl Noise {
    pub fn new(variables: usize) -> Self {
        Self { surprise: -FALSE_ALARMS.ln() }.among(variables)
    }

    /// For the largest of several figures.
    pub fn among(self, count: usize) -> Self {
        Self { surprise: self.surprise + (count.max(1) as f64).ln() }
    }

    /// The most for a chi-square with `k` degrees of freedom: `k + 2√(kt) + 2t` (Laurent and Massart).
    pub fn most(self, degrees: f64) -> f64 {
        degrees + 2.0 * (degrees * self.surprise).sqrt() + 2.0 * self.surprise
    }

    /// The least for a chi-square with noncentrality `λ`: `k + λ − 2√((k + 2λ)t)` (Birgé).
    pub fn least(self, degrees: f64, noncentrality: f64) -> f64 {
        degrees + noncentrality - 2.0 * ((degrees + 2.0 * noncentrality) * self.surprise).sqrt()
    }
}
