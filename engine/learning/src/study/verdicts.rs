//! Sets each transfer learner against its plain version, on the same samples, for the three hypotheses.

use super::Trial;
use super::summary::spread;
use crate::Algorithm;

/// Accuracies closer than this are as good as each other.
const ACCURACY_MARGIN: f64 = 0.01;
/// Overlaps closer than this are as similar as each other.
const OVERLAP_MARGIN: f64 = 0.05;
/// Times within this factor are as fast as each other.
const TIME_MARGIN: f64 = 1.1;

#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub hypothesis: u32,
    pub statement: &'static str,
    pub learner: &'static str,
    pub baseline: &'static str,
    pub holds: bool,
    pub evidence: String,
}

type Pairs<'a> = [(&'a Trial, &'a Trial)];

/// Whether a hypothesis holds, and the evidence.
type Test<'a> = dyn Fn(&Pairs) -> (bool, String) + 'a;

pub(super) fn verdicts(trials: &[Trial], smallest_size: u64) -> Vec<Verdict> {
    use Algorithm::{Adapt, Dag, DagTransfer, K2, K2Transfer};
    let hypotheses: [(&str, &Test); 3] = [
        ("Transfer finds a graph like the source's that is still accurate", &similar_and_accurate),
        ("Transfer finds better models from small samples", &|pairs| better_on_few_rows(pairs, smallest_size)),
        ("Transfer is no slower", &no_slower),
    ];
    let mut verdicts = Vec::new();
    for (hypothesis, (statement, test)) in (1..).zip(hypotheses) {
        for [learner, baseline] in
            [[K2Transfer, K2], [DagTransfer, Dag], [Adapt, Dag]].map(|pair| pair.map(Algorithm::name))
        {
            let of = |name: &'static str| trials.iter().filter(move |trial| trial.learner == name);
            let pairs: Vec<_> = of(learner).zip(of(baseline)).collect();
            debug_assert!(
                pairs.iter().all(|(a, b)| (a.subdomain, a.size, a.repeat) == (b.subdomain, b.size, b.repeat))
            );
            let (holds, evidence) = test(&pairs);
            verdicts.push(Verdict { hypothesis, statement, learner, baseline, holds, evidence });
        }
    }
    verdicts
}

/// The transfer learner's mean, and its baseline's.
fn means(pairs: &Pairs, figure: fn(&Trial) -> f64) -> (f64, f64) {
    (spread(pairs.iter().map(|pair| figure(pair.0))).0, spread(pairs.iter().map(|pair| figure(pair.1))).0)
}

fn similar_and_accurate(pairs: &Pairs) -> (bool, String) {
    let (overlap, accuracy) = (means(pairs, |it| it.source_overlap), means(pairs, |it| it.accuracy));
    let evidence = format!(
        "overlap with the source {:.2} against {:.2}; mean accuracy {:.1}% against {:.1}%",
        overlap.0,
        overlap.1,
        100.0 * accuracy.0,
        100.0 * accuracy.1,
    );
    (overlap.0 > overlap.1 + OVERLAP_MARGIN && accuracy.0 > accuracy.1 - ACCURACY_MARGIN, evidence)
}

/// It must gain more than the margin, and more than twice its standard error across the sub-domains.
fn better_on_few_rows(pairs: &Pairs, size: u64) -> (bool, String) {
    let pairs: Vec<_> = pairs.iter().copied().filter(|pair| pair.0.size == size).collect();
    let by_subdomain =
        pairs.chunk_by(|a, b| a.0.subdomain == b.0.subdomain).map(|pairs| means(pairs, |it| it.accuracy));
    let gains: Vec<f64> = by_subdomain.map(|(transfer, baseline)| transfer - baseline).collect();
    let (gain, deviation) = spread(gains.iter().copied());
    let (error, likelihood) = (deviation / (gains.len() as f64).sqrt(), means(&pairs, |it| it.log_likelihood));
    let evidence = format!(
        "at {size} rows, {:+.1} points of mean accuracy (standard error {:.1}); log-likelihood {:.2} against {:.2}",
        100.0 * gain,
        100.0 * error,
        likelihood.0,
        likelihood.1,
    );
    (gain > ACCURACY_MARGIN.max(2.0 * error), evidence)
}

fn no_slower(pairs: &Pairs) -> (bool, String) {
    let (seconds, families) = (means(pairs, |it| it.seconds), means(pairs, |it| it.families_scored));
    let evidence = format!(
        "{:.2} ms against {:.2} ms for a network; {:.0} families scored against {:.0}",
        1e3 * seconds.0,
        1e3 * seconds.1,
        families.0,
        families.1,
    );
    (seconds.0 <= TIME_MARGIN * seconds.1, evidence)
}
