//! Decides what each column becomes. Nothing here depends on the order of the rows or on their chunks.

mod bins;
mod histogram;
mod ids;
mod notices;
mod passes;
mod states;
mod survey;

use std::sync::Arc;

use arcwright_schema::{Schema, Variable};
pub use passes::ChunkSource;

use self::histogram::{Bucket, Histogram};
use self::ids::ValueSample;
use self::notices::{Notices, Topic};
use self::passes::Table;
use self::states::Labels;
use self::survey::Survey;
use crate::encode::ColumnNames;
use crate::value::{Markers, Meaning};
use crate::{Profile, TableError};

/// A column with more distinct values than this is binned if it holds numbers, and may be an id.
const FEW_VALUES: usize = 20;
const DEFAULT_BINS: usize = 5;
const MAX_BINS: usize = 1000;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SchemaOptions {
    /// The only columns to use, if there are any. They keep the table's order.
    pub columns: Vec<String>,
    pub ignore: Vec<String>,
    /// Columns whose values are their states, however many.
    pub categorical: Vec<String>,
    /// Bins no column.
    pub all_categorical: bool,
    pub bins: Option<usize>,
    pub missing_markers: Vec<String>,
    /// Gives a missing state to each column that has missing cells.
    pub missing_state: bool,
    /// Variables whose states and cuts are reused by the columns of the same names.
    pub source: Option<Arc<Schema>>,
    /// Columns that are kept even if they are ids or empty.
    pub required: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Inferred {
    pub schema: Schema,
    pub notices: Vec<String>,
    /// Whether any variable has a missing cell.
    pub has_missing: bool,
}

/// Reads `chunks` only for columns with too many values for the profile, in a few passes that they all share.
pub fn infer_schema(
    profile: &Profile,
    chunks: &dyn ChunkSource,
    options: &SchemaOptions,
) -> Result<Inferred, TableError> {
    let bins = options.bins.unwrap_or(DEFAULT_BINS);
    if !(2..=MAX_BINS).contains(&bins) {
        return Err(TableError::BadOption { flag: "--bins", cause: format!("{bins} is not from 2 to {MAX_BINS}") });
    }
    let mut markers = options.source.as_ref().map_or_else(Vec::new, |source| source.missing_markers().to_vec());
    for marker in options.missing_markers.iter().map(|marker| marker.trim().to_owned()) {
        if !markers.contains(&marker) {
            markers.push(marker);
        }
    }
    let table = Table { profile, chunks, markers: Markers::new(&markers) };
    let columns = choose_columns(profile.columns(), options)?;
    let mut inference = Inference { table: &table, options, columns, notices: Notices::default() };
    let surveys = inference.survey()?;
    let surveys = inference.reuse_source(surveys)?;
    let surveys = inference.leave_out_ids(surveys)?;
    let surveys = inference.bin_numbers(surveys, bins)?;
    inference.gather_states(surveys)?;

    let notices: Vec<String> = profile.notices().iter().cloned().chain(inference.notices.lines()).collect();
    let has_missing = inference.columns.iter().any(|column| column.variable.is_some() && column.has_missing);
    let variables = inference.columns.into_iter().filter_map(|column| {
        let mut variable = column.variable?;
        if (options.missing_state && column.has_missing) || variable.states.is_empty() {
            variable.add_missing_state();
        }
        Some(variable)
    });
    let schema = Schema::new(variables.collect())?.with_missing_markers(markers);
    if schema.is_empty() {
        return Err(TableError::NoColumns(notices.join("; ")));
    }
    Ok(Inferred { schema, notices, has_missing })
}

/// What the options say about a column, and what has been made of it.
#[derive(Clone, Default)]
struct ColumnState {
    is_used: bool,
    /// Asked for by name, so never left out.
    is_named: bool,
    is_categorical: bool,
    has_missing: bool,
    variable: Option<Variable>,
}

fn choose_columns(columns: &[String], options: &SchemaOptions) -> Result<Vec<ColumnState>, TableError> {
    let names = ColumnNames::new(columns);
    let find = |flag, name: &str| {
        names.require(name).map_err(|error| TableError::BadOption { flag, cause: error.to_string() })
    };
    let initial = ColumnState {
        is_used: options.columns.is_empty(),
        is_named: !options.columns.is_empty(),
        is_categorical: options.all_categorical,
        ..ColumnState::default()
    };
    let mut states = vec![initial; columns.len()];
    for name in &options.columns {
        states[find("--columns", name)?].is_used = true;
    }
    for name in &options.ignore {
        states[find("--ignore", name)?].is_used = false;
    }
    for name in &options.categorical {
        let state = &mut states[find("--categorical", name)?];
        (state.is_categorical, state.is_named) = (true, true);
    }
    for name in &options.required {
        states[names.require(name)?].is_named = true;
    }
    if !states.iter().any(|state| state.is_used) {
        return Err(TableError::BadOption { flag: "--ignore", cause: "no column is left".to_owned() });
    }
    Ok(states)
}

/// The columns that are still undecided.
type Surveys<'a> = Vec<(usize, Survey<'a>)>;

/// Each step settles some columns and hands on the others.
struct Inference<'a> {
    table: &'a Table<'a>,
    options: &'a SchemaOptions,
    columns: Vec<ColumnState>,
    notices: Notices,
}

impl<'a> Inference<'a> {
    fn source_variable(&self, column: usize) -> Option<&'a Variable> {
        let source = self.options.source.as_deref()?;
        Some(&source[source.id(self.table.name(column))?])
    }

    /// Looks at every column in use, and leaves out the empty ones.
    fn survey(&mut self) -> Result<Surveys<'a>, TableError> {
        let table = self.table;
        let used: Vec<usize> = (0..self.columns.len()).filter(|&column| self.columns[column].is_used).collect();
        let unprofiled = used.iter().filter(|&&column| table.profile.value_counts(column).is_none()).count();
        let survey = |&column: &usize| {
            let may_be_binned = !self.columns[column].is_categorical
                && self.source_variable(column).is_none()
                && !self.has_few_values(column);
            (column, Survey::new(table.name(column), may_be_binned.then(|| Histogram::new(unprofiled.max(1)))))
        };
        let mut surveys: Surveys = used.iter().map(survey).collect();
        table.visit(&mut surveys, |survey, value, count| survey.add(value, count, &table.markers))?;

        let like_data: Vec<_> = surveys.iter().filter(|(_, survey)| survey.is_named_like_data()).collect();
        if 2 * like_data.len() >= surveys.len() {
            like_data.iter().for_each(|(column, _)| self.notices.add(Topic::NamedLikeData, table.name(*column)));
        }
        surveys.retain(|(column, survey)| {
            self.columns[*column].has_missing = survey.has_missing();
            let is_left_out = survey.is_empty() && !self.columns[*column].is_named;
            if is_left_out {
                self.notices.add(Topic::Empty, table.name(*column));
            }
            !is_left_out
        });
        Ok(surveys)
    }

    fn has_few_values(&self, column: usize) -> bool {
        self.table.profile.value_counts(column).is_some_and(|values| values.len() <= FEW_VALUES)
    }

    fn reuse_source(&mut self, mut surveys: Surveys<'a>) -> Result<Surveys<'a>, TableError> {
        let mut reused = Vec::new();
        surveys.retain(|(column, survey)| {
            let variable = self.source_variable(*column);
            reused.extend(variable.map(|variable| (*column, variable, survey.is_numeric())));
            variable.is_none()
        });
        for (column, reuse) in states::reuse_variables(self.table, reused, &mut self.notices)? {
            self.columns[column].has_missing = reuse.has_missing;
            self.columns[column].variable = Some(reuse.variable);
        }
        Ok(surveys)
    }

    /// Also reports the doubts about columns of text, which may be why one looks like an id.
    fn leave_out_ids(&mut self, mut surveys: Surveys<'a>) -> Result<Surveys<'a>, TableError> {
        let table = self.table;
        let suspects = surveys.iter().filter(|(column, survey)| {
            let may_be_id = !survey.is_numeric() || (!survey.has_fractions && ids::is_id_name(table.name(*column)));
            may_be_id && !self.has_few_values(*column)
        });
        let suspects: Vec<usize> = suspects.map(|(column, _)| *column).collect();
        let mut samples: Vec<_> = suspects.iter().map(|&column| (column, ValueSample::new(suspects.len()))).collect();
        table.visit(&mut samples, |sample, value, count| {
            if !matches!(table.markers.meaning(value), Meaning::Missing) {
                sample.add(&value.to_text(), count);
            }
        })?;
        surveys.retain(|(column, survey)| {
            let sample = suspects.binary_search(column).ok().map(|index| &samples[index].1);
            let is_id =
                sample.is_some_and(if survey.is_numeric() { ValueSample::is_unique } else { ValueSample::is_id });
            if !survey.is_numeric() {
                survey.report_text(sample.is_some_and(ValueSample::has_many_values), &mut self.notices);
            }
            let is_left_out = is_id && !self.columns[*column].is_named;
            if is_left_out {
                self.notices.add(Topic::Id, table.name(*column));
            }
            !is_left_out
        });
        Ok(surveys)
    }

    fn bin_numbers(&mut self, mut surveys: Surveys<'a>, bins: usize) -> Result<Surveys<'a>, TableError> {
        let mut binned: Vec<(usize, Vec<Bucket>)> = Vec::new();
        surveys.retain_mut(|(column, survey)| {
            let buckets = survey.histogram.take().map_or_else(Vec::new, Histogram::finish);
            let has_many_values =
                buckets.len() + survey.infinities.iter().filter(|&&occurs| occurs).count() > FEW_VALUES;
            if has_many_values {
                self.notices.add(Topic::Binned, self.table.name(*column));
                binned.push((*column, buckets));
            }
            !has_many_values
        });
        for (column, bins) in bins::find_bins(self.table, binned, bins)? {
            self.columns[column].variable = Some(Variable::binned(self.table.name(column), bins));
        }
        Ok(surveys)
    }

    fn gather_states(&mut self, surveys: Surveys) -> Result<(), TableError> {
        let table = self.table;
        let mut labels: Vec<_> =
            surveys.iter().map(|(column, survey)| (*column, Labels::new(survey.is_numeric()))).collect();
        table.visit(&mut labels, |labels, value, _| labels.add(value, &table.markers))?;
        for (column, labels) in labels {
            let name = table.name(column);
            let states = labels.sorted(name)?;
            if let Some(variants) = states::look_alikes(&states) {
                self.notices.add_pair(Topic::LookAlikes, name, variants);
            }
            self.columns[column].variable = Some(Variable::labelled(name, states));
        }
        Ok(())
    }
}
