//! Averages over a study's trials.

use arcwright_model::overlap;

use super::{LEARNERS, SOURCE, Subdomain, Trial};

/// One learner at one size. Each pair is a mean and a standard deviation over the trials.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub learner: &'static str,
    pub size: u64,
    pub trials: usize,
    pub accuracy: (f64, f64),
    pub general_accuracy: (f64, f64),
    pub log_likelihood: (f64, f64),
    pub source_overlap: f64,
    /// `None` if only one sub-domain reaches the size.
    pub subdomain_overlap: Option<f64>,
    pub seconds: f64,
    pub families_scored: f64,
}

/// The overlap of one learner's graphs between each pair of sub-domains, averaged over repeats.
#[derive(Debug, Clone, PartialEq)]
pub struct Overlaps {
    pub learner: &'static str,
    pub size: u64,
    pub subdomains: Vec<String>,
    /// Row by row.
    pub matrix: Vec<f64>,
}

/// The mean and the sample standard deviation.
pub(super) fn spread(values: impl Iterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.clone().count() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0)).sqrt())
}

fn learners() -> impl Iterator<Item = &'static str> + Clone {
    [SOURCE].into_iter().chain(LEARNERS.map(|algorithm| algorithm.name()))
}

/// They come by sub-domain, and then by repeat.
fn trials_of<'a>(trials: &'a [Trial], learner: &str, size: u64) -> Vec<&'a Trial> {
    trials.iter().filter(|trial| trial.learner == learner && trial.size == size).collect()
}

/// The sub-domains among these trials, and the matrix of their overlaps.
fn overlap_matrix(trials: &[&Trial]) -> (Vec<usize>, Vec<f64>) {
    let by_subdomain: Vec<_> = trials.chunk_by(|a, b| a.subdomain == b.subdomain).collect();
    let between = |a: &[&Trial], b: &[&Trial]| spread(a.iter().zip(b).map(|(a, b)| overlap(&a.dag, &b.dag))).0;
    let matrix = by_subdomain.iter().flat_map(|a| by_subdomain.iter().map(|b| between(a, b))).collect();
    (by_subdomain.iter().map(|trials| trials[0].subdomain).collect(), matrix)
}

pub(super) fn summarise(trials: &[Trial], sizes: &[u64]) -> Vec<Summary> {
    let summary = |(size, learner): (u64, &'static str)| {
        let trials = Some(trials_of(trials, learner, size)).filter(|trials| !trials.is_empty())?;
        let of = |figure: fn(&Trial) -> f64| spread(trials.iter().map(|trial| figure(trial)));
        let (subdomains, matrix) = overlap_matrix(&trials);
        let count = subdomains.len() as f64;
        Some(Summary {
            learner,
            size,
            trials: trials.len(),
            accuracy: of(|trial| trial.accuracy),
            general_accuracy: of(|trial| trial.general_accuracy),
            log_likelihood: of(|trial| trial.log_likelihood),
            source_overlap: of(|trial| trial.source_overlap).0,
            // The diagonal holds ones.
            subdomain_overlap: (count > 1.0).then(|| (matrix.iter().sum::<f64>() - count) / (count * (count - 1.0))),
            seconds: of(|trial| trial.seconds).0,
            families_scored: of(|trial| trial.families_scored).0,
        })
    };
    sizes.iter().flat_map(|&size| learners().map(move |learner| (size, learner))).filter_map(summary).collect()
}

/// For each learner, at the largest size that two sub-domains reach.
pub(super) fn overlaps(trials: &[Trial], sizes: &[u64], subdomains: &[Subdomain]) -> Vec<Overlaps> {
    let at_size = |learner, size| {
        let (indexes, matrix) = overlap_matrix(&trials_of(trials, learner, size));
        let names = indexes.iter().map(|&index| subdomains[index].name.clone()).collect();
        (indexes.len() > 1).then_some(Overlaps { learner, size, subdomains: names, matrix })
    };
    learners().filter_map(|learner| sizes.iter().rev().find_map(|&size| at_size(learner, size))).collect()
}
