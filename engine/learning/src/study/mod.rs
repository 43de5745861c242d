//! The transfer study: each sub-domain is learned from small samples, with and without a source from the other rows.

mod summary;
mod verdicts;

use std::sync::Arc;
use std::time::Instant;

use arcwright_model::{ArcChanges, Dag, Network, Structure, overlap};
use arcwright_schema::{Variable, VariableId};
use arcwright_stats::{Condition, Sample, StatsError, View, keyed_hash};

pub use summary::{Overlaps, Summary};
pub use verdicts::Verdict;

use crate::{Algorithm, Difference, LearnError, LearnOptions, Statistics, learn};

const LEARNERS: [Algorithm; 5] =
    [Algorithm::K2, Algorithm::K2Transfer, Algorithm::Dag, Algorithm::DagTransfer, Algorithm::Adapt];
const SOURCE: &str = "source";
const MOST_SUBDOMAINS: usize = 100;
/// A quarter of the rows is held out, and about this many of those at most are judged.
const MOST_TEST_ROWS: u64 = 20_000;
const TEST_TICKETS: u64 = Sample::TICKETS / 4;

#[derive(Debug, Clone)]
pub struct StudyOptions {
    pub sizes: Vec<u64>,
    pub repeats: u32,
    /// The score, limits and seed of every learner.
    pub learning: LearnOptions,
}

#[derive(Debug, Clone)]
pub struct Study {
    pub subdomains: Vec<Subdomain>,
    pub summary: Vec<Summary>,
    pub overlaps: Vec<Overlaps>,
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug, Clone)]
pub struct Subdomain {
    pub name: String,
    pub rows: u64,
    pub test_rows: u64,
    pub skipped_sizes: Vec<u64>,
    /// The largest size that it reaches, and how `adapt` changed the source on the first sample of that size.
    pub adapted: Option<(u64, Vec<Difference>, ArcChanges)>,
}

/// One network, learned and judged.
#[derive(Clone)]
struct Trial {
    learner: &'static str,
    subdomain: usize,
    size: u64,
    repeat: u32,
    dag: Dag,
    accuracy: f64,
    general_accuracy: f64,
    log_likelihood: f64,
    source_overlap: f64,
    seconds: f64,
    families_scored: f64,
}

impl StudyOptions {
    pub fn check(&self) -> Result<(), LearnError> {
        StatsError::check_range("--repeats", self.repeats.into(), 1.0, 1000.0)?;
        StatsError::check_range("the number of --sizes", self.sizes.len() as f64, 1.0, 50.0)?;
        self.sizes.iter().try_for_each(|&size| StatsError::check_range("--sizes", size as f64, 1.0, 1e12))?;
        self.learning.check()
    }
}

/// `split` is in the shards' schema, but not among the variables that are learned.
pub fn study<S: Statistics>(
    statistics: &S,
    (split_id, split): (VariableId, &Variable),
    options: &StudyOptions,
) -> Result<Study, S::Error> {
    options.check()?;
    let values: Vec<_> = split.coded_states().filter(|&(state, _)| Some(state) != split.missing_state).collect();
    if !(2..=MOST_SUBDOMAINS).contains(&values.len()) {
        let cause =
            format!("{:?} has {} values, and --split-by needs 2 to {MOST_SUBDOMAINS}", split.name, values.len());
        return Err(LearnError::NoStudy(cause).into());
    }
    let mut sizes = options.sizes.clone();
    sizes.sort_unstable();
    sizes.dedup();
    let mut lab =
        Lab { all: statistics, general_test: test_rows(statistics, options)?, options, sizes, trials: Vec::new() };
    let mut subdomains = Vec::new();
    for (index, (state, name)) in values.into_iter().enumerate() {
        subdomains.push(lab.subdomain(index, name, Condition { variable: split_id, state, equal: true })?);
    }
    if lab.trials.is_empty() {
        let cause = format!("no sub-domain has {} rows beside those that are held out; see --sizes", lab.sizes[0]);
        return Err(LearnError::NoStudy(cause).into());
    }
    Ok(Study {
        summary: summary::summarise(&lab.trials, &lab.sizes),
        overlaps: summary::overlaps(&lab.trials, &lab.sizes, &subdomains),
        verdicts: verdicts::verdicts(&lab.trials, lab.sizes[0]),
        subdomains,
    })
}

struct Lab<'a, S> {
    all: &'a S,
    general_test: S,
    options: &'a StudyOptions,
    sizes: Vec<u64>,
    trials: Vec<Trial>,
}

impl<S: Statistics> Lab<'_, S> {
    fn subdomain(&mut self, subdomain: usize, name: &str, inside: Condition) -> Result<Subdomain, S::Error> {
        let (seed, view) = (self.options.learning.fit.seed, self.all.view());
        let training = view.with_sample(Sample { seed, tickets: 0..TEST_TICKETS, inside: false });
        let own = self.all.in_view(view.with_condition(inside))?;
        let (test, pool) = (test_rows(&own, self.options)?, self.all.in_view(training.with_condition(inside))?);
        let others = self.all.in_view(training.with_condition(Condition { equal: false, ..inside }))?;
        let is_reached = |&size: &u64| size <= pool.rows() && test.rows() > 0 && others.rows() > 0;
        let (sizes, skipped_sizes): (Vec<u64>, _) = self.sizes.iter().copied().partition(is_reached);
        let mut report =
            Subdomain { name: name.to_owned(), rows: own.rows(), test_rows: test.rows(), skipped_sizes, adapted: None };
        if sizes.is_empty() {
            return Ok(report);
        }

        let (source, _, source_trial) = self.trial(Algorithm::Dag, others.view(), None, &test)?;
        for (size, repeat) in
            sizes.into_iter().flat_map(|size| (0..self.options.repeats).map(move |repeat| (size, repeat)))
        {
            let sample = sample_of(&pool, size, keyed_hash(seed, repeat.into()))?;
            self.trials.push(Trial { learner: SOURCE, subdomain, size, repeat, ..source_trial.clone() });
            for algorithm in LEARNERS {
                let (network, differences, trial) = self.trial(algorithm, &sample, Some(&source), &test)?;
                if algorithm == Algorithm::Adapt && repeat == 0 {
                    report.adapted = Some((size, differences, ArcChanges::new(source.dag(), network.dag())));
                }
                self.trials.push(Trial { subdomain, size, repeat, ..trial });
            }
        }
        Ok(report)
    }

    fn trial(
        &self,
        algorithm: Algorithm,
        rows: &View,
        source: Option<&Arc<Network>>,
        test: &S,
    ) -> Result<(Arc<Network>, Vec<Difference>, Trial), S::Error> {
        let common = &self.options.learning;
        let options = LearnOptions {
            algorithm,
            score: common.score.filter(|_| algorithm != Algorithm::Adapt),
            source: source.filter(|_| algorithm.transfers()).cloned().map(Structure::Network),
            ..common.clone()
        };
        let cold = self.all.in_view(View { cache_tag: fastrand::u64(1..), ..rows.clone() })?;
        let started = Instant::now();
        let learned = learn(&cold, &options, &mut |_| ())?;
        let (seconds, network) = (started.elapsed().as_secs_f64(), learned.network);
        let (own, general) = (test.judge(&network, None)?, self.general_test.judge(&network, None)?);
        let trial = Trial {
            learner: algorithm.name(),
            subdomain: 0,
            size: 0,
            repeat: 0,
            dag: network.dag().clone(),
            accuracy: own.mean_accuracy().unwrap_or_default(),
            general_accuracy: general.mean_accuracy().unwrap_or_default(),
            log_likelihood: own.log_likelihood().unwrap_or_default(),
            source_overlap: overlap(source.unwrap_or(&network).dag(), network.dag()),
            seconds,
            families_scored: learned.families_scored as f64,
        };
        Ok((network, learned.differences, trial))
    }
}

/// The held-out rows among these, or a part of them if they are very many.
fn test_rows<S: Statistics>(rows: &S, options: &StudyOptions) -> Result<S, S::Error> {
    let end = (Sample::TICKETS / rows.rows().max(1)).saturating_mul(MOST_TEST_ROWS).min(TEST_TICKETS);
    rows.in_view(rows.view().with_sample(Sample { seed: options.learning.fit.seed, tickets: 0..end, inside: true }))
}

/// The view of the `size` rows with the lowest tickets. Tickets are even, so interpolation finds the cut in few rounds.
fn sample_of<S: Statistics>(pool: &S, size: u64, seed: u64) -> Result<View, S::Error> {
    let below = |end: u64| pool.view().with_sample(Sample { seed, tickets: 0..end, inside: true });
    let ((mut low, mut low_rows), (mut high, mut high_rows)) = ((0, 0), (Sample::TICKETS, pool.rows()));
    while high_rows > size && high - low > 1 {
        let share = (size - low_rows) as f64 / (high_rows - low_rows) as f64;
        let middle = (low + ((high - low) as f64 * share) as u64).clamp(low + 1, high - 1);
        match pool.in_view(below(middle))?.rows() {
            rows if rows < size => (low, low_rows) = (middle, rows),
            rows => (high, high_rows) = (middle, rows),
        }
    }
    Ok(below(high))
}
