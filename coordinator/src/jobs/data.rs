//! From a job's choice of data to a schema and a view.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use arcwright_model::{InstanceGraph, Structure};
use arcwright_proto::v1;
use arcwright_rpc::convert::{Wire, column_report, known};
use arcwright_rpc::{Failure, Result, lock};
use arcwright_schema::{Coded, Schema, StateCode, Variable, unknown_name_hint};
use arcwright_stats::{Condition, StatsError, View};
use arcwright_table::{Chunk, ChunkSource, SchemaOptions, TableError, infer_schema};
use tokio::runtime::Handle;

use super::Job;
use super::instances::meaningless;
use crate::Coordinator;
use crate::cluster::{Demand, Encoding};
use crate::datasets::Dataset;

const MAX_SHARDS: u32 = 4096;

pub(super) struct Data {
    pub dataset: Arc<Dataset>,
    pub demand: Demand,
    spec: v1::Data,
}

/// What else in a job bears on its variables.
#[derive(Default)]
pub(super) struct Needs<'a> {
    /// Its variables' states and cuts are reused.
    pub model: Option<&'a Arc<Schema>>,
    /// Whether the model's variables are the only ones used.
    pub only_the_models: bool,
    /// Columns that must become variables, each with the flag that names it.
    pub required: Vec<(&'static str, &'a str)>,
    /// The column that cuts are chosen to predict.
    pub target: Option<&'a str>,
    /// A column that only selects rows.
    pub selector: Option<&'a str>,
    /// Whether missing cells are summed out, and so need no state and no draws.
    pub only_judges: bool,
    /// Whether the rows go into a model as they are, which limits their number and leaves missing cells missing.
    pub holds_rows: bool,
}

impl<'a> Needs<'a> {
    pub fn of_graph(graph: &'a Structure) -> Self {
        let required = graph.names().into_iter().map(|name| ("the graph", name)).collect();
        Self { model: graph.schema(), only_the_models: true, required, ..Self::default() }
    }
}

pub(super) struct Prepared {
    /// The variables that are learned. The encoding has those, and then the ones that only select rows.
    pub schema: Arc<Schema>,
    pub encoding: Encoding,
    pub view: View,
    pub columns: Vec<v1::ColumnReport>,
    pub notices: Vec<String>,
    /// The variables in which some values are no state and count as missing, each with one such value.
    pub unknown: Vec<(String, String)>,
}

impl Data {
    pub async fn new(coordinator: &Coordinator, spec: v1::Data) -> Result<Self> {
        StatsError::check_range("--shards", spec.shards.unwrap_or(1).into(), 1.0, MAX_SHARDS.into())?;
        known::<v1::Missing>("treatment of missing cells", spec.missing)?;
        let demand = Demand { min_workers: spec.min_workers as usize, shards: spec.shards.map(|count| count as usize) };
        Ok(Self { dataset: coordinator.datasets.get(&spec.dataset_id).await?, demand, spec })
    }

    pub fn prepare(&self, job: &Job, needs: &Needs) -> Result<Prepared> {
        if needs.holds_rows && self.spec.missing() == v1::Missing::Em {
            return Err(meaningless("--missing em", "--algorithm message-passing"));
        }
        // If every row is used, too many are refused before anything is loaded.
        let surely_held = if needs.holds_rows && uses_every_row(&self.spec) { self.dataset.rows() } else { 0 };
        InstanceGraph::check_size(surely_held, 1)?;
        let missing = self.missing(needs);
        let (options, selectors) = self.schema_options(needs, missing)?;
        let chunks =
            DatasetChunks { dataset: &self.dataset, job, runtime: Handle::current(), failure: Mutex::new(None) };
        let cause = |error: TableError| lock(&chunks.failure).take().unwrap_or_else(|| error.into());
        let inferred = infer_schema(&self.dataset.profile, &chunks, &options).map_err(cause)?;

        let (hidden, learned): (Vec<_>, Vec<_>) =
            inferred.schema.variables().iter().cloned().partition(|it| selectors.contains(&it.name));
        if learned.is_empty() {
            return Err(TableError::NoColumns("all are left out".to_owned()).into());
        }
        InstanceGraph::check_size(surely_held, learned.len())?;
        let shard_schema = with_variables(&inferred.schema, [&learned[..], &hidden].concat())?;
        let schema = if hidden.is_empty() { shard_schema.clone() } else { with_variables(&inferred.schema, learned)? };
        let conditions =
            self.spec.filters.iter().map(|filter| condition(&shard_schema, filter).map_err(|it| it.at("--where")));
        let complete_in = if missing == v1::Missing::DropRows { schema.ids().collect() } else { Vec::new() };
        let view = View { conditions: conditions.collect::<Result<_>>()?, complete_in, ..View::default() };
        let draws_missing =
            missing == v1::Missing::Em && inferred.has_missing && !needs.only_judges && !needs.holds_rows;
        let mut columns: Vec<_> = inferred.columns.into_iter().map(column_report).collect();
        for column in columns.iter_mut().filter(|column| selectors.contains(&column.name)) {
            column.set_treatment(v1::Treatment::Ignored);
            "only selects rows".clone_into(&mut column.description);
        }
        let (reading, weighting) = (inferred.reading, inferred.weighting);
        Ok(Prepared {
            schema,
            encoding: Encoding { schema: shard_schema, reading, weighting, draws_missing },
            view,
            columns,
            notices: inferred.notices,
            unknown: inferred.unknown,
        })
    }

    /// By default a model's or a schema's own treatment goes on.
    fn missing(&self, needs: &Needs) -> v1::Missing {
        let has_missing_state = |model: &Arc<Schema>| model.variables().iter().any(|it| it.missing_state.is_some());
        match self.spec.missing() {
            v1::Missing::Unspecified if needs.model.is_some_and(has_missing_state) => v1::Missing::State,
            v1::Missing::Unspecified if self.spec.schema.iter().any(|it| it.missing_state.is_some()) => {
                v1::Missing::State
            }
            v1::Missing::Unspecified => v1::Missing::Em,
            chosen => chosen,
        }
    }

    /// Also returns the columns that are in the shards only to select rows.
    fn schema_options(&self, needs: &Needs, missing: v1::Missing) -> Result<(SchemaOptions, Vec<String>)> {
        let (spec, columns) = (&self.spec, self.dataset.profile.columns());
        let present: HashSet<&str> = columns.iter().map(String::as_str).collect();
        let filtered = || spec.filters.iter().map(|filter| filter.variable.as_str());
        let named = needs.required.iter().copied().chain(filtered().map(|name| ("--where", name)));
        let require = |(place, name): (&str, &str)| {
            let hint = || unknown_name_hint(name, columns.iter().map(String::as_str));
            let unknown = || {
                Failure::invalid("UNKNOWN_VARIABLE", format!("{place}: the table has no column {name:?}; {}", hint()))
            };
            present.contains(name).then(|| name.to_owned()).ok_or_else(unknown)
        };
        let keeps_missing_states = missing == v1::Missing::State || needs.only_judges;
        let source = needs
            .model
            .map(|model| if keeps_missing_states { Ok(model.clone()) } else { without_missing_states(model) });
        let mut pinned: Vec<Variable> = spec.schema.iter().cloned().map(Wire::from_wire).collect::<Result<_>>()?;
        pinned.iter_mut().filter(|_| !keeps_missing_states).for_each(drop_missing_state);
        let weight = Some(spec.weight.clone()).filter(|name| !name.is_empty());
        let mut options = SchemaOptions {
            columns: spec.columns.clone(),
            ignore: spec.ignore.clone(),
            merge_case: spec.merge_case.clone(),
            all_merge_case: spec.all_merge_case,
            cuts: spec.cuts.iter().map(|it| (it.column.clone(), it.cuts.clone())).collect(),
            target: needs.target.map(str::to_owned),
            hints: Wire::from_wire((spec.decimal_mark, spec.date_order))?,
            forgives_text: needs.only_judges,
            pinned,
            weight,
            categorical: spec.categorical.clone(),
            all_categorical: spec.all_categorical,
            bins: spec.bins.map(|bins| bins as usize),
            missing_markers: spec.missing_markers.clone(),
            missing_state: missing == v1::Missing::State && !needs.only_judges,
            source: source.transpose()?,
            required: named.map(require).collect::<Result<_>>()?,
        };
        if let Some(model) = needs.model.filter(|_| needs.only_the_models && spec.columns.is_empty()) {
            let names = || model.variables().iter().map(|variable| &variable.name);
            options.columns = names()
                .filter(|name| {
                    present.contains(name.as_str()) && !options.ignore.contains(name) && **name != spec.weight
                })
                .cloned()
                .collect();
            if options.columns.is_empty() {
                names().try_for_each(|name| require(("the model", name)).map(drop))?;
            }
        }
        let is_left_out = |name: &&str| {
            let is_unpinned = !options.pinned.is_empty() && options.pinned.iter().all(|it| it.name != *name);
            options.ignore.iter().chain(&options.weight).any(|it| it == name)
                || (is_unpinned && options.columns.is_empty() && needs.required.iter().all(|it| it.1 != *name))
                || !(options.columns.is_empty() || options.columns.iter().any(|it| it == name))
        };
        let selectors: Vec<String> = filtered().filter(is_left_out).chain(needs.selector).map(str::to_owned).collect();
        options.ignore.retain(|name| !selectors.contains(name));
        options.categorical.extend_from_slice(&selectors);
        if !options.columns.is_empty() {
            options.columns.extend_from_slice(&selectors);
        }
        Ok((options, selectors))
    }
}

pub fn uses_every_row(data: &v1::Data) -> bool {
    data.filters.is_empty() && data.missing() != v1::Missing::DropRows
}

fn with_variables(schema: &Schema, variables: Vec<Variable>) -> Result<Arc<Schema>> {
    Ok(Arc::new(Schema::new(variables)?.with_missing_markers(schema.missing_markers().to_vec())))
}

fn without_missing_states(schema: &Schema) -> Result<Arc<Schema>> {
    let mut variables = schema.variables().to_vec();
    variables.iter_mut().for_each(drop_missing_state);
    with_variables(schema, variables)
}

fn drop_missing_state(variable: &mut Variable) {
    let states = variable.state_count();
    if let Some(state) = variable.missing_state.take_if(|state| states > 1 && state.index() < states) {
        variable.states.remove(state.index());
    }
}

fn condition(schema: &Schema, filter: &v1::RowFilter) -> Result<Condition> {
    let (id, label) = (schema.require(&filter.variable)?, filter.state.trim());
    if schema[id].bins.as_ref().is_some_and(|bins| bins.scale.parse(label).is_some())
        && !schema[id].states.iter().any(|it| it == label)
    {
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
