//! From a job's choice of data to a schema and a view.

use std::sync::{Arc, Mutex};

use arcwright_model::Structure;
use arcwright_proto::v1;
use arcwright_rpc::convert::known;
use arcwright_rpc::{Failure, Result, lock};
use arcwright_schema::{Coded, Schema, StateCode, parse_number};
use arcwright_stats::{Condition, StatsError, View};
use arcwright_table::{Chunk, ChunkSource, Inferred, SchemaOptions, TableError, infer_schema};
use tokio::runtime::Handle;

use super::Job;
use crate::Coordinator;
use crate::cluster::Demand;
use crate::datasets::Dataset;

const MAX_SHARDS: u32 = 4096;

pub(super) struct Data {
    pub dataset: Arc<Dataset>,
    pub demand: Demand,
    drops_incomplete_rows: bool,
    spec: v1::Data,
}

/// How a given graph bears on the choice of variables.
#[derive(Clone, Copy)]
pub(super) enum Given<'a> {
    Nothing,
    /// Its variables are used where the table has them.
    Source(&'a Structure),
    /// The table must have its variables, and a model's are the only ones used.
    Graph(&'a Structure),
}

pub(super) struct Prepared {
    /// The variables that are learned.
    pub schema: Arc<Schema>,
    /// Those, and then the ones that only select rows.
    pub shard_schema: Arc<Schema>,
    pub view: View,
    pub notices: Vec<String>,
}

impl Data {
    pub fn new(coordinator: &Coordinator, spec: v1::Data) -> Result<Self> {
        StatsError::check_range("--shards", spec.shards.unwrap_or(1).into(), 1.0, MAX_SHARDS.into())?;
        Ok(Self {
            dataset: coordinator.datasets.get(&spec.dataset_id)?,
            demand: Demand { min_workers: spec.min_workers as usize, shards: spec.shards.map(|count| count as usize) },
            drops_incomplete_rows: known::<v1::Missing>("treatment of missing cells", spec.missing)?
                == v1::Missing::DropRows,
            spec,
        })
    }

    pub fn prepare(&self, job: &Job, given: Given) -> Result<Prepared> {
        let mut options = self.schema_options(given)?;
        // A column that is left out can still select rows.
        let is_left_out = |name: &String| {
            options.ignore.contains(name) || !(options.columns.is_empty() || options.columns.contains(name))
        };
        let selectors: Vec<String> =
            self.spec.filters.iter().map(|it| it.variable.clone()).filter(is_left_out).collect();
        options.ignore.retain(|name| !selectors.contains(name));
        options.categorical.extend_from_slice(&selectors);
        if !options.columns.is_empty() {
            options.columns.extend_from_slice(&selectors);
        }
        let Inferred { schema, notices } = self.infer(job, &options)?;
        let (hidden, learned): (Vec<_>, Vec<_>) =
            schema.variables().iter().cloned().partition(|it| selectors.contains(&it.name));
        if learned.is_empty() {
            return Err(TableError::NoColumns("all are left out".to_owned()).into());
        }
        let with_markers = |variables| {
            Ok::<_, Failure>(Arc::new(Schema::new(variables)?.with_missing_markers(schema.missing_markers().to_vec())))
        };
        let shard_schema = with_markers([&learned[..], &hidden].concat())?;
        let schema = if hidden.is_empty() { shard_schema.clone() } else { with_markers(learned)? };
        let conditions =
            self.spec.filters.iter().map(|filter| condition(&shard_schema, filter).map_err(|it| it.at("--where")));
        let complete_in = if self.drops_incomplete_rows { schema.ids().collect() } else { Vec::new() };
        let view = View { conditions: conditions.collect::<Result<_>>()?, complete_in, fold: None };
        Ok(Prepared { schema, shard_schema, view, notices })
    }

    fn schema_options(&self, given: Given) -> Result<SchemaOptions> {
        let spec = &self.spec;
        let columns = self.dataset.profile.columns();
        let known: std::collections::HashSet<&str> = columns.iter().map(String::as_str).collect();
        let require = |place: &str, name: &str| {
            let hint = || arcwright_schema::unknown_name_hint(name, columns.iter().map(String::as_str));
            let unknown = || {
                Failure::invalid("UNKNOWN_VARIABLE", format!("{place}: the table has no column {name:?}; {}", hint()))
            };
            known.contains(name).then(|| name.to_owned()).ok_or_else(unknown)
        };
        let mut options = SchemaOptions {
            columns: spec.columns.clone(),
            ignore: spec.ignore.clone(),
            categorical: spec.categorical.clone(),
            all_categorical: spec.all_categorical,
            bins: spec.bins.map(|bins| bins as usize),
            missing_markers: spec.missing_markers.clone(),
            missing_state: !self.drops_incomplete_rows,
            source: None,
            required: spec.filters.iter().map(|filter| require("--where", &filter.variable)).collect::<Result<_>>()?,
        };
        match given {
            Given::Nothing => {}
            Given::Source(source) => options.source = source.schema().cloned(),
            Given::Graph(graph) => {
                let names: Vec<String> =
                    graph.names().into_iter().map(|name| require("the graph", name)).collect::<Result<_>>()?;
                options.source = graph.schema().cloned();
                if options.source.is_some() && options.columns.is_empty() {
                    options.columns.clone_from(&names);
                }
                options.required.extend(names);
            }
        }
        Ok(options)
    }

    fn infer(&self, job: &Job, options: &SchemaOptions) -> Result<Inferred> {
        let chunks =
            DatasetChunks { dataset: &self.dataset, job, runtime: Handle::current(), failure: Mutex::new(None) };
        let inferred = infer_schema(&self.dataset.profile, &chunks, options);
        inferred.map_err(|error| lock(&chunks.failure).take().unwrap_or_else(|| error.into()))
    }
}

fn condition(schema: &Schema, filter: &v1::RowFilter) -> Result<Condition> {
    let (id, label) = (schema.require(&filter.variable)?, filter.state.trim());
    if schema[id].bins.is_some() && parse_number(label).is_some() {
        let message = format!(
            "{0:?} is binned, so {label} would select its whole bin; name a bin, such as {1:?}, or add --ignore {0} or --categorical {0}",
            filter.variable, schema[id].states[0],
        );
        return Err(Failure::invalid("BAD_OPTION", message));
    }
    let state = match schema.coder(id).code(label) {
        Coded::State(state) if Some(state) != schema[id].missing_state => state,
        Coded::State(_) | Coded::Missing => StateCode::MISSING,
        Coded::Unknown => return Err(schema[id].unknown_state(label).into()),
    };
    Ok(Condition { variable: id, state, equal: !filter.negate })
}

/// A dataset's chunks for the threads that infer a schema.
struct DatasetChunks<'a> {
    dataset: &'a Dataset,
    job: &'a Job,
    runtime: Handle,
    /// What really went wrong, which a table error can't carry.
    failure: Mutex<Option<Failure>>,
}

impl ChunkSource for DatasetChunks<'_> {
    fn chunk_count(&self) -> usize {
        self.dataset.chunk_count()
    }

    fn chunk(&self, index: usize) -> Result<Arc<Chunk>, TableError> {
        let _inside = self.runtime.enter();
        self.job.block_on(self.dataset.chunk(index)).map_err(|failure| {
            *lock(&self.failure) = Some(failure);
            TableError::Damaged("a chunk could not be read")
        })
    }
}
