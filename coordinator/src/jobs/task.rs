//! A job's spec, checked, with what it names looked up.

use arcwright_learning::{Algorithm, FitOptions, SearchOptions};
use arcwright_model::{ArcList, Structure};
use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::convert::{self, Wire};
use arcwright_rpc::{Failure, Result};
use arcwright_stats::{DEFAULT_MAX_TABLE_CELLS, Score};
use arcwright_table::{Input, ReadOptions};

use super::data::Data;
use crate::Coordinator;

pub(super) enum Task {
    Import { inputs: Vec<Input>, options: ReadOptions, min_workers: usize },
    Learn { data: Data, search: SearchOptions, fit: FitOptions },
    Fit { data: Data, structure: Structure, fit: FitOptions },
    Score { data: Data, structure: Structure, score: Score },
}

impl Task {
    pub async fn new(coordinator: &Coordinator, spec: v1::JobSpec) -> Result<Self> {
        let data = |data: Option<v1::Data>| Data::new(coordinator, data.unwrap_or_default());
        Ok(match spec.kind.ok_or_else(|| missing("a spec of one kind"))? {
            Kind::Import(spec) => {
                let input = |url: &String| {
                    let path = coordinator.data_roots.absolute(url)?;
                    coordinator.data_roots.confine(&path)?;
                    Ok(Input { path, name: url.clone() })
                };
                spec.urls.first().ok_or_else(|| missing("a path or URL to import"))?;
                let inputs = spec.urls.iter().map(input).collect::<Result<_>>()?;
                let options = Wire::from_wire(spec.read_options.unwrap_or_default())?;
                Self::Import { inputs, options, min_workers: spec.min_workers as usize }
            }
            Kind::Learn(spec) => {
                let source = match spec.transfer {
                    Some(source) => Some(structure(coordinator, Some(source)).await?),
                    None => None,
                };
                let search = SearchOptions {
                    algorithm: convert::algorithm(spec.algorithm)?.unwrap_or(Algorithm::default_for(source.as_ref())),
                    score: score(spec.score, spec.max_table_cells)?,
                    max_parents: spec.max_parents.map(|limit| limit as usize),
                    order: spec.order,
                    source,
                };
                search.check()?;
                Self::Learn { fit: fit(spec.smoothing, spec.max_table_cells)?, search, data: data(spec.data)? }
            }
            Kind::Evaluate(_) | Kind::Study(_) => return Err(missing("another kind")),
            Kind::Fit(spec) => Self::Fit {
                structure: structure(coordinator, spec.structure).await?,
                fit: fit(spec.smoothing, spec.max_table_cells)?,
                data: data(spec.data)?,
            },
            Kind::Score(spec) => Self::Score {
                structure: structure(coordinator, spec.structure).await?,
                score: score(spec.score, spec.max_table_cells)?,
                data: data(spec.data)?,
            },
        })
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Import { .. } => "import",
            Self::Learn { .. } => "learn",
            Self::Fit { .. } => "fit",
            Self::Score { .. } => "score",
        }
    }
}

pub(super) fn dataset_id(spec: &v1::JobSpec) -> Option<&str> {
    let data = match spec.kind.as_ref()? {
        Kind::Import(_) => &None,
        Kind::Learn(spec) => &spec.data,
        Kind::Evaluate(spec) => &spec.data,
        Kind::Study(spec) => &spec.data,
        Kind::Fit(spec) => &spec.data,
        Kind::Score(spec) => &spec.data,
    };
    Some(&data.as_ref()?.dataset_id)
}

fn missing(what: &str) -> Failure {
    Failure::invalid("BAD_OPTION", format!("the job needs {what}"))
}

fn score(score: Option<v1::Score>, max_table_cells: Option<u64>) -> Result<Score> {
    let max_table_cells = max_table_cells.unwrap_or(DEFAULT_MAX_TABLE_CELLS);
    let score = Score { max_table_cells, ..Score::from_wire(score.unwrap_or_default())? };
    score.check()?;
    Ok(score)
}

fn fit(smoothing: Option<f64>, max_table_cells: Option<u64>) -> Result<FitOptions> {
    let options = FitOptions { smoothing, max_table_cells: max_table_cells.unwrap_or(DEFAULT_MAX_TABLE_CELLS) };
    options.check()?;
    Ok(options)
}

async fn structure(coordinator: &Coordinator, structure: Option<v1::Structure>) -> Result<Structure> {
    let v1::Structure { model_id, arcs, variables } = structure.ok_or_else(|| missing("a structure"))?;
    if model_id.is_empty() {
        let lone = variables.into_iter().map(|name| (None, name));
        Ok(Structure::Arcs(ArcList::from_entries(
            lone.chain(arcs.into_iter().map(|arc| (Some(arc.parent), arc.child))),
        )?))
    } else if arcs.is_empty() && variables.is_empty() {
        Ok(Structure::Network(coordinator.models.get(&model_id).await?.1))
    } else {
        Err(missing("a structure with either a model or arcs, not both"))
    }
}
