//! From rows to a network: the search, inside EM and the bootstrap where those apply, and then the tables.

use std::sync::Arc;

use arcwright_inference::Judgement;
use arcwright_model::{Dag, Network, Structure, Training};
use arcwright_schema::VariableId;
use arcwright_stats::{Additions, Family, FamilyQuery, Neighbourhood, Sample, Score, StatsError};

use crate::bootstrap::{self, Bootstrapped};
use crate::knowledge::Knowledge;
use crate::search::{self, Effort, Found, total_score};
use crate::source_prior::SourcePrior;
use crate::statistics::in_parallel;
use crate::{Algorithm, Difference, FitOptions, LearnError, LearnOptions, Move, Statistics, em, tables};

pub enum Event<'a> {
    Move(&'a Move),
    /// The graph is final, and its tables are next.
    Fitting,
}

#[derive(Debug, Clone)]
pub struct Learned {
    pub network: Arc<Network>,
    pub score: f64,
    pub families_scored: u64,
    /// Whether the deadline ended the search.
    pub was_cut_short: bool,
    pub notices: Vec<String>,
    /// Only from `adapt`.
    pub differences: Vec<Difference>,
    pub bootstrap: Option<Bootstrapped>,
}

pub fn learn<S: Statistics>(
    statistics: &S,
    options: &LearnOptions,
    observer: &mut dyn FnMut(Event),
) -> Result<Learned, S::Error> {
    options.check()?;
    require_rows(statistics)?;
    let (schema, score) = (statistics.schema(), options.effective_score());
    let knowledge = Knowledge::new(schema, &options.constraints)?;
    tables::checked_families(schema, &knowledge.required, score.max_table_cells)?;
    let (mut found, completed, bootstrap) = match options.bootstrap {
        None => find(statistics, options, &knowledge, &mut |step| observer(Event::Move(step)))
            .map(|it| (it.0, it.1, None))?,
        Some(resampling) => {
            let (found, bootstrapped) = bootstrap::average(statistics, options, resampling, &knowledge)?;
            let completed = complete_for(statistics, &found.families, &options.fit)?;
            (found, completed, Some(bootstrapped))
        }
    };
    observer(Event::Fitting);
    let rows = completed.as_ref().unwrap_or(statistics);
    let prior = source_prior(rows, options)?;
    let mut measured = measure(rows, &found.families, &score)?;
    if let Some(prior) = &prior {
        found.families.iter().zip(&mut measured).for_each(|(family, it)| prior.adjust(family, it, false));
    }
    let scores: Vec<f64> = measured.iter().map(|it| it.score).collect();
    let confidences = bootstrap.as_ref().map(|it| it.arc_confidences(&found.families)).unwrap_or_default();
    let network = tables::network(rows, &found.families, &options.fit, prior.as_ref())?;
    found.notices.extend(completed.as_ref().map(|_| DRAWN_NOTICE.to_owned()));
    Ok(Learned {
        network: Arc::new(with_training(network, statistics, &measured, confidences)?),
        score: total_score(schema, &scores),
        families_scored: found.families_scored,
        was_cut_short: found.was_cut_short,
        notices: found.notices,
        differences: prior.map(|prior| prior.differences(schema, &found.families, &scores)).unwrap_or_default(),
        bootstrap,
    })
}

const DRAWN_NOTICE: &str = "missing cells were drawn by EM, and the score is that of the completed rows; see --missing";

/// Searches, and returns with the graph the completed rows that it was found on, if any cells had to be drawn.
pub(crate) fn find<S: Statistics>(
    statistics: &S,
    options: &LearnOptions,
    knowledge: &Knowledge,
    observer: &mut dyn FnMut(&Move),
) -> Result<(Found, Option<S>), S::Error> {
    let (mut latest, mut families_scored) = (None::<Found>, 0);
    let mut run = |rows: &S, latest: &Option<Found>, effort, observer: &mut dyn FnMut(&Move)| {
        let prior = source_prior(rows, options)?;
        let start = latest.as_ref().map(|found| &found.families[..]);
        let found = search::run(rows, options, knowledge, prior.as_ref(), start, effort, observer)?;
        families_scored += found.families_scored;
        Ok::<_, S::Error>((Found { families_scored, ..found }, prior))
    };
    let completed = em::complete(statistics, &options.fit, |rows| {
        if options.is_late() {
            return Ok(None);
        }
        let effort = if latest.is_some() { Effort::Light } else { Effort::Greedy };
        let (found, prior) = run(rows, &latest, effort, &mut |_| ())?;
        let network = tables::network(rows, &found.families, &drawable(&options.fit), prior.as_ref())?;
        latest = Some(found);
        Ok(Some(network))
    })?;
    let found = match latest {
        Some(found) if options.is_late() => Found { was_cut_short: true, ..found },
        _ => run(completed.as_ref().unwrap_or(statistics), &latest, Effort::Full, observer)?.0,
    };
    Ok((found, completed))
}

/// The probability tables for a given graph.
pub fn fit<S: Statistics>(statistics: &S, dag: &Dag, options: &FitOptions) -> Result<Network, S::Error> {
    let families = given_families(statistics, dag, options)?;
    let completed = complete_for(statistics, &families, options)?;
    let rows = completed.as_ref().unwrap_or(statistics);
    let measured = measure(rows, &families, &Score::default())?;
    Ok(with_training(tables::network(rows, &families, options, None)?, statistics, &measured, Vec::new())?)
}

/// The score of a given graph, and its notices.
pub fn score_graph<S: Statistics>(
    statistics: &S,
    dag: &Dag,
    score: &Score,
    options: &FitOptions,
) -> Result<(f64, Vec<String>), S::Error> {
    let families = given_families(statistics, dag, options)?;
    let completed = complete_for(statistics, &families, options)?;
    let scores: Vec<f64> =
        measure(completed.as_ref().unwrap_or(statistics), &families, score)?.iter().map(|it| it.score).collect();
    Ok((total_score(statistics.schema(), &scores), completed.iter().map(|_| DRAWN_NOTICE.to_owned()).collect()))
}

/// Judges each of `folds` random parts by a network that was learned from the others.
pub fn cross_validate<S: Statistics>(
    statistics: &S,
    options: &LearnOptions,
    folds: u32,
    target: Option<VariableId>,
) -> Result<Judgement, S::Error> {
    judge_folds(statistics, options.fit.seed, folds, statistics.concurrency(), |training, test| {
        test.judge(&learn(training, options, &mut |_| ())?.network, target)
    })
}

/// Adds up what `judge` finds for each of `folds` random parts, given the other parts and that one.
pub fn judge_folds<S: Statistics>(
    statistics: &S,
    seed: u64,
    folds: u32,
    at_once: usize,
    judge: impl Fn(&S, &S) -> Result<Judgement, S::Error> + Sync,
) -> Result<Judgement, S::Error> {
    StatsError::check_range("--folds", folds.into(), 2.0, 1000.0).map_err(LearnError::from)?;
    let judgements = in_parallel(at_once, folds as usize, |index| {
        let fold = Sample::fold(seed, index as u32, folds);
        let training = statistics.in_view(statistics.view().with_sample(fold.complement()))?;
        judge(&training, &statistics.in_view(statistics.view().with_sample(fold))?)
    })?;
    let mut merged = Judgement::default();
    judgements.iter().for_each(|judgement| merged.merge(judgement));
    Ok(merged)
}

fn require_rows(statistics: &impl Statistics) -> Result<(), LearnError> {
    if statistics.weight() > 0.0 { Ok(()) } else { Err(LearnError::NoRows) }
}

fn given_families(statistics: &impl Statistics, dag: &Dag, options: &FitOptions) -> Result<Vec<Family>, LearnError> {
    options.check()?;
    require_rows(statistics)?;
    tables::checked_families(statistics.schema(), dag, options.max_table_cells)
}

/// EM with the graph held fixed.
fn complete_for<S: Statistics>(
    statistics: &S,
    families: &[Family],
    options: &FitOptions,
) -> Result<Option<S>, S::Error> {
    em::complete(statistics, options, |rows| tables::network(rows, families, &drawable(options), None).map(Some))
}

/// A network that is drawn from must hold no zero, or a row could be impossible.
fn drawable(options: &FitOptions) -> FitOptions {
    FitOptions { smoothing: None, ..*options }
}

fn source_prior<S: Statistics>(statistics: &S, options: &LearnOptions) -> Result<Option<SourcePrior>, S::Error> {
    match (options.algorithm, &options.source) {
        (Algorithm::Adapt, Some(Structure::Network(source))) => {
            SourcePrior::new(statistics, source, options.fit.max_table_cells).map(Some)
        }
        _ => Ok(None),
    }
}

fn measure<S: Statistics>(statistics: &S, families: &[Family], score: &Score) -> Result<Vec<Neighbourhood>, S::Error> {
    let query = |family: &Family| FamilyQuery { family: family.clone(), additions: Additions::None };
    statistics.neighbourhoods(score, &families.iter().map(query).collect::<Vec<_>>())
}

/// An arc's strength is what the score loses without it.
fn with_training(
    network: Network,
    statistics: &impl Statistics,
    measured: &[Neighbourhood],
    arc_confidences: Vec<Vec<f64>>,
) -> Result<Network, LearnError> {
    let arc_strengths = measured.iter().map(|it| it.removal_gains.iter().map(|gain| 0.0 - gain).collect()).collect();
    let rows = statistics.weight().ceil() as u64;
    Ok(network.with_training(Training { rows, arc_strengths, arc_confidences })?)
}
