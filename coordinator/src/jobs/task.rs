//! A job's spec, checked, with what it names looked up.

use std::time::Duration;

use arcwright_learning::{Algorithm, BootstrapOptions, Constraints, FitOptions, LearnOptions, StudyOptions};
use arcwright_model::{ArcList, Model, Structure};
use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::convert::{self, Wire};
use arcwright_rpc::{Failure, Result};
use arcwright_stats::{DEFAULT_MAX_TABLE_CELLS, Score, StatsError};
use arcwright_table::ReadOptions;

use super::data::Data;
use super::instances::InstanceOptions;
use crate::Coordinator;
use crate::sources::Source;

const DEFAULT_SIZES: [u64; 3] = [50, 200, 2000];
const DEFAULT_REPEATS: u32 = 3;

pub(super) enum Task {
    Import { sources: Vec<Source>, options: ReadOptions, min_workers: usize },
    Learn { data: Data, options: LearnOptions, time_limit: Option<Duration> },
    LearnInstances { data: Data, options: InstanceOptions },
    Fit { data: Data, structure: Structure, fit: FitOptions },
    Score { data: Data, structure: Structure, score: Score },
    Evaluate { data: Data, model: Model, target: Option<String>, refuses_unknown: bool },
    CrossValidate { data: Data, options: LearnOptions, folds: u32, target: Option<String> },
    CrossValidateInstances { data: Data, options: InstanceOptions, folds: u32, target: Option<String> },
    Inspect { data: Data, target: Option<String>, first_column: usize },
    Study { data: Data, split_by: String, options: StudyOptions },
}

impl Task {
    pub async fn new(coordinator: &Coordinator, spec: v1::JobSpec) -> Result<Self> {
        let data = |data: Option<v1::Data>| Data::new(coordinator, data.unwrap_or_default());
        Ok(match spec.kind.ok_or_else(|| missing("a spec of one kind"))? {
            Kind::Import(spec) => {
                spec.urls.first().ok_or_else(|| missing("a path or URL to import"))?;
                let sources = spec.urls.iter().map(|url| coordinator.sources.confine(url)).collect::<Result<_>>()?;
                let options = Wire::from_wire(spec.read_options.unwrap_or_default())?;
                Self::Import { sources, options, min_workers: spec.min_workers as usize }
            }
            Kind::Learn(mut spec) => {
                if let Some(options) = InstanceOptions::new(&spec, None)? {
                    return Ok(Self::LearnInstances { options, data: data(spec.data).await? });
                }
                StatsError::check_range("--time-limit", spec.time_limit_seconds.unwrap_or_default(), 0.0, 1e9)?;
                let (time_limit, rows) =
                    (spec.time_limit_seconds.take().map(Duration::from_secs_f64), spec.data.take());
                Self::Learn { options: learn_options(coordinator, spec).await?, data: data(rows).await?, time_limit }
            }
            Kind::Fit(spec) => Self::Fit {
                structure: structure(coordinator, spec.structure).await?,
                fit: fit_options(spec.smoothing, spec.max_table_cells, spec.seed)?,
                data: data(spec.data).await?,
            },
            Kind::Score(spec) => {
                let max_table_cells = spec.max_table_cells.unwrap_or(DEFAULT_MAX_TABLE_CELLS);
                let score = Score { max_table_cells, ..Score::from_wire(spec.score.unwrap_or_default())? };
                score.check()?;
                Self::Score {
                    structure: structure(coordinator, spec.structure).await?,
                    score,
                    data: data(spec.data).await?,
                }
            }
            Kind::Evaluate(mut spec) => Self::evaluate(coordinator, data(spec.data.take()).await?, spec).await?,
            Kind::Inspect(spec) => Self::Inspect {
                data: data(spec.data).await?,
                target: Some(spec.target).filter(|name| !name.is_empty()),
                first_column: spec.first_column as usize,
            },
            Kind::Study(spec) => {
                let learn = v1::LearnSpec {
                    score: spec.score,
                    max_parents: spec.max_parents,
                    seed: spec.seed,
                    ..Default::default()
                };
                let options = StudyOptions {
                    sizes: if spec.sizes.is_empty() { DEFAULT_SIZES.to_vec() } else { spec.sizes },
                    repeats: spec.repeats.unwrap_or(DEFAULT_REPEATS),
                    learning: learn_options(coordinator, learn).await?,
                };
                options.check()?;
                Self::Study { data: data(spec.data).await?, split_by: spec.split_by, options }
            }
        })
    }

    async fn evaluate(coordinator: &Coordinator, data: Data, spec: v1::EvaluateSpec) -> Result<Self> {
        let target = Some(spec.target).filter(|name| !name.is_empty());
        let model = match &*spec.model_id {
            "" => None,
            id => Some(coordinator.models.get(id).await?.1),
        };
        if spec.folds == 0 && spec.learn.is_none() {
            let model = model.ok_or_else(|| missing("a model, or --folds"))?;
            return Ok(Self::Evaluate { data, model, target, refuses_unknown: spec.refuse_unknown });
        }
        StatsError::check_range("--folds", spec.folds.into(), 2.0, 1000.0)?;
        let learn = spec.learn.unwrap_or_default();
        let template = if let Some(Model::Instances(graph)) = &model { Some(graph.clone()) } else { None };
        if let Some(options) = InstanceOptions::new(&learn, template)? {
            return Ok(Self::CrossValidateInstances { data, options, folds: spec.folds, target });
        }
        let mut options = learn_options(coordinator, learn).await?;
        if let Some(Model::Network(network)) = model {
            // A search that must keep every arc of the model, and may add none, only fits its tables again.
            let model = Structure::Network(network);
            let arcs: Vec<_> =
                model.arcs().into_iter().map(|(parent, child)| (parent.to_owned(), child.to_owned())).collect();
            let constraints = Constraints { required: arcs.clone(), allowed: Some(arcs), ..Constraints::default() };
            options = LearnOptions {
                source: Some(model),
                constraints,
                fit: options.fit,
                ..LearnOptions::new(Algorithm::DagTransfer)
            };
        }
        Ok(Self::CrossValidate { data, options, folds: spec.folds, target })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Import { .. } => "import",
            Self::Learn { .. } | Self::LearnInstances { .. } => "learn",
            Self::Fit { .. } => "fit",
            Self::Score { .. } => "score",
            Self::Evaluate { .. } | Self::CrossValidate { .. } | Self::CrossValidateInstances { .. } => "evaluate",
            Self::Inspect { .. } => "inspect",
            Self::Study { .. } => "study",
        }
    }
}

pub(super) fn dataset_id(spec: &v1::JobSpec) -> Option<&str> {
    let data = match spec.kind.as_ref()? {
        Kind::Import(_) => &None,
        Kind::Learn(spec) => &spec.data,
        Kind::Fit(spec) => &spec.data,
        Kind::Score(spec) => &spec.data,
        Kind::Evaluate(spec) => &spec.data,
        Kind::Inspect(spec) => &spec.data,
        Kind::Study(spec) => &spec.data,
    };
    Some(&data.as_ref()?.dataset_id)
}

fn missing(what: &str) -> Failure {
    Failure::invalid("BAD_OPTION", format!("the job needs {what}"))
}

async fn learn_options(coordinator: &Coordinator, spec: v1::LearnSpec) -> Result<LearnOptions> {
    let source = match spec.transfer {
        Some(source) => Some(structure(coordinator, Some(source)).await?),
        None => None,
    };
    if spec.time_limit_seconds.is_some() {
        return Err(Failure::invalid("BAD_OPTION", "--time-limit means nothing to --folds"));
    }
    if spec.threshold.is_some() && spec.bootstrap.is_none() {
        return Err(missing("--bootstrap, for --threshold to mean anything"));
    }
    let ends = |arcs: Vec<v1::Arc>| arcs.into_iter().map(|arc| (arc.parent, arc.child)).collect();
    let v1::Constraints { required, forbidden, allowed, only_allowed, tiers } = spec.constraints.unwrap_or_default();
    let constraints = Constraints {
        required: ends(required),
        forbidden: ends(forbidden),
        allowed: (only_allowed || !allowed.is_empty()).then(|| ends(allowed)),
        tiers: tiers.into_iter().map(|tier| tier.variables).collect(),
    };
    let options = LearnOptions {
        algorithm: convert::algorithm(spec.algorithm)?.unwrap_or(Algorithm::default_for(source.as_ref())),
        score: spec.score.filter(|score| *score != v1::Score::default()).map(Wire::from_wire).transpose()?,
        fit: fit_options(spec.smoothing, spec.max_table_cells, spec.seed)?,
        max_parents: spec.max_parents.map(|limit| limit as usize),
        order: spec.order,
        source,
        restarts: spec.restarts,
        target: Some(spec.target).filter(|name| !name.is_empty()),
        constraints,
        bootstrap: spec.bootstrap.map(|resamples| BootstrapOptions { resamples, threshold: spec.threshold }),
        deadline: None,
    };
    options.check()?;
    Ok(options)
}

fn fit_options(smoothing: Option<f64>, max_table_cells: Option<u64>, seed: u64) -> Result<FitOptions> {
    let max_table_cells = max_table_cells.unwrap_or(DEFAULT_MAX_TABLE_CELLS);
    let options = FitOptions { smoothing, max_table_cells, seed, ..FitOptions::default() };
    options.check()?;
    Ok(options)
}

pub(crate) async fn structure(coordinator: &Coordinator, structure: Option<v1::Structure>) -> Result<Structure> {
    let v1::Structure { model_id, arcs, variables } = structure.ok_or_else(|| missing("a structure"))?;
    if model_id.is_empty() {
        let lone = variables.into_iter().map(|name| (None, name));
        Ok(Structure::Arcs(ArcList::from_entries(
            lone.chain(arcs.into_iter().map(|arc| (Some(arc.parent), arc.child))),
        )?))
    } else if arcs.is_empty() && variables.is_empty() {
        Ok(Structure::Network(coordinator.models.get(&model_id).await?.1.into_network()?))
    } else {
        Err(missing("a structure with either a model or arcs, not both"))
    }
}
