//! Decides what each column becomes. Nothing here depends on the order of the rows or on their chunks.

mod bins;
mod choice;
mod histogram;
mod ids;
mod notices;
mod passes;
mod report;
mod states;
mod survey;
mod target;

use arcwright_schema::{Coder, Scale, Schema, Variable};
pub use choice::SchemaOptions;
pub use passes::ChunkSource;
pub use report::{ColumnReport, Treatment};

use self::bins::Divided;
use self::choice::Choice;
use self::histogram::Histogram;
use self::ids::ValueSample;
use self::notices::{Notices, Topic};
use self::passes::Table;
use self::states::Labels;
use self::survey::Survey;
use crate::notation::{self, Clues};
use crate::value::{Markers, Meaning};
use crate::{Notation, Profile, Reading, TableError, Weighting};

/// A column with more distinct values than this is binned if it holds numbers, and may be an id.
const FEW_VALUES: usize = 20;
const DEFAULT_BINS: usize = 5;
const MAX_BINS: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub struct Inferred {
    pub schema: Schema,
    pub reading: Reading,
    pub weighting: Option<Weighting>,
    /// One for each of the table's columns.
    pub columns: Vec<ColumnReport>,
    pub notices: Vec<String>,
    /// Whether any variable has a missing cell.
    pub has_missing: bool,
    /// The variables in which some values are no state and count as missing, each with the least such value.
    pub unknown: Vec<(String, String)>,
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
    let mut notices = Notices::default();
    let choices = choice::choose(profile.columns(), options, &mut notices)?;
    let (reading, weighting) = (Reading::default(), None);
    let mut rows = Table { profile, chunks, markers: Markers::new(&markers), reading, weighting };
    let surveys;
    (rows.reading, surveys) = first_pass(&rows, &choices, options)?;

    let weight_column = choices.iter().position(|choice| choice.is_weight);
    let weighting = weight_column.map(|column| Weighting::new(profile, chunks, column, &rows.reading)).transpose()?;
    let (weighting, of_weights) = weighting.unzip();
    let weighted = Table { weighting, ..rows.clone() };
    let weighted_profile = weighting.map(|_| weighted.new_profile()).transpose()?;
    let table = Table { profile: weighted_profile.as_ref().unwrap_or(profile), ..weighted };

    let outcome = |choice: &Choice| Outcome::new(choice.left_out.unwrap_or(Treatment::States));
    let outcomes = choices.iter().map(outcome).collect();
    let mut inference = Inference { table: &table, choices: &choices, outcomes, notices, unknown: Vec::new() };
    let surveys = inference.finish_surveys(surveys)?;
    let surveys = inference.fit_given(surveys)?;
    // Whole weights say how often a row occurs. Fractions don't.
    let surveys = inference.leave_out_ids(surveys, if table.rows_of(1) == 1.0 { &table } else { &rows })?;
    let (surveys, binned) = set_aside_binned(surveys);
    inference.gather_states(surveys)?;
    let target = profile.columns().iter().position(|name| Some(name) == options.target.as_ref());
    inference.bin(binned, bins, target)?;
    let mut inferred = inference.finish(profile, markers, options.missing_state)?;
    inferred.notices.extend(of_weights.flatten());
    Ok(inferred)
}

/// Finds the notations. The same pass gives the surveys that neither a notation nor weights would change.
fn first_pass<'a>(
    table: &Table<'a>,
    choices: &[Choice],
    options: &SchemaOptions,
) -> Result<(Reading, Surveys<'a>), TableError> {
    let clues = |choice: &Choice| {
        Some(Clues::new(match (choice.left_out, &choice.given) {
            _ if choice.is_weight => Some(Scale::Numbers),
            (None, Some(given)) => Some(Coder::new(&given.variable, &[]).scale()?),
            (None, None) if !choice.keeps_spelling => None,
            _ => return None,
        }))
    };
    let mut looks: Vec<_> = choices.iter().map(|choice| (clues(choice), None)).enumerate().collect();
    for (column, survey) in start_surveys(table, choices, |_| options.weight.is_none()) {
        looks[column].1.1 = Some(survey);
    }
    looks.retain(|(_, (clues, survey))| clues.is_some() || survey.is_some());
    table.visit(&mut looks, |(clues, survey), cell, count| {
        clues.iter_mut().for_each(|clues| clues.add(cell));
        survey.iter_mut().for_each(|survey| survey.add(cell.meaning, count));
    })?;
    let clues: Vec<_> = looks.iter_mut().filter_map(|(column, (clues, _))| Some((*column, clues.take()?))).collect();
    let reading = notation::settle(&clues, table.profile.columns(), table.profile.origin, options.hints)?;
    let plain = looks.into_iter().filter(|(column, _)| reading.notation(*column) == Notation::Plain);
    let surveys = plain.filter_map(|(column, (_, survey))| Some((column, survey?))).collect();
    Ok((reading, surveys))
}

/// For the columns in use that are `wanted`.
fn start_surveys<'a>(table: &Table<'a>, choices: &[Choice], wanted: impl Fn(usize) -> bool) -> Surveys<'a> {
    let used = (0..choices.len()).filter(|&column| choices[column].left_out.is_none());
    let unprofiled = used.clone().filter(|&column| table.profile.value_counts(column).is_none()).count();
    let survey = |column: usize| {
        let choice = &choices[column];
        let may_be_binned = !choice.is_categorical && choice.given.is_none() && !table.has_few_values(column);
        (column, Survey::new(table.name(column), may_be_binned.then(|| Histogram::new(unprofiled.max(1)))))
    };
    used.filter(|&column| wanted(column)).map(survey).collect()
}

/// What has been made of a column.
struct Outcome {
    treatment: Treatment,
    variable: Option<Variable>,
    cells: u64,
    missing: u64,
}

impl Outcome {
    fn new(treatment: Treatment) -> Self {
        Self { treatment, variable: None, cells: 0, missing: 0 }
    }
}

/// The columns that are still undecided.
type Surveys<'a> = Vec<(usize, Survey<'a>)>;

/// Each step settles some columns and hands on the others.
struct Inference<'a> {
    table: &'a Table<'a>,
    choices: &'a [Choice],
    outcomes: Vec<Outcome>,
    notices: Notices,
    unknown: Vec<(String, String)>,
}

impl<'a> Inference<'a> {
    /// Surveys the other columns in use, and leaves out the empty ones.
    fn finish_surveys(&mut self, done: Surveys<'a>) -> Result<Surveys<'a>, TableError> {
        let table = self.table;
        let mut surveys =
            start_surveys(table, self.choices, |column| done.binary_search_by_key(&column, |it| it.0).is_err());
        table.visit(&mut surveys, |survey, cell, count| survey.add(cell.meaning, count))?;
        surveys.extend(done);
        surveys.sort_by_key(|(column, _)| *column);

        let like_data: Vec<_> = surveys.iter().filter(|(_, survey)| survey.is_named_like_data()).collect();
        if 2 * like_data.len() >= surveys.len() {
            like_data.iter().for_each(|(column, _)| self.notices.add(Topic::NamedLikeData, table.name(*column)));
        }
        surveys.retain(|(column, survey)| {
            let outcome = &mut self.outcomes[*column];
            (outcome.cells, outcome.missing) = (survey.cells(), survey.missing_cells());
            if survey.is_empty() && !self.choices[*column].is_named {
                outcome.treatment = Treatment::Empty;
            }
            outcome.treatment != Treatment::Empty
        });
        Ok(surveys)
    }

    /// Settles the columns whose variables come from a model, a schema or the user's cuts.
    fn fit_given(&mut self, surveys: Surveys<'a>) -> Result<Surveys<'a>, TableError> {
        let (given, others): (Vec<_>, _) = surveys.into_iter().partition(|it| self.choices[it.0].given.is_some());
        let given = given.iter().map(|(column, survey)| (*column, &self.choices[*column], survey.scale()));
        let mut meanless = Vec::new();
        for (column, fit) in states::fit_variables(self.table, given, &mut self.notices)? {
            self.unknown.extend(fit.unknown_example.map(|value| (fit.variable.name.clone(), value)));
            meanless
                .extend(fit.variable.bins.clone().filter(|_| fit.by != Treatment::FromModel).map(|it| (column, it)));
            let outcome = &mut self.outcomes[column];
            (outcome.treatment, outcome.missing, outcome.variable) = (fit.by, fit.missing, Some(fit.variable));
        }
        for (column, bins) in bins::with_means(self.table, bins::at_given_cuts(self.table, meanless)?)? {
            if let Some(variable) = &mut self.outcomes[column].variable {
                variable.bins = Some(bins);
            }
        }
        Ok(others)
    }

    /// Also reports the doubts about columns of text, which may be why one looks like an id.
    fn leave_out_ids(&mut self, mut surveys: Surveys<'a>, table: &Table) -> Result<Surveys<'a>, TableError> {
        let suspects = surveys.iter().filter(|(column, survey)| {
            let is_serial =
                |scale| scale == Scale::Numbers && !survey.has_fractions && ids::is_id_name(table.name(*column));
            survey.scale().is_none_or(is_serial) && !self.table.has_few_values(*column)
        });
        let suspects: Vec<usize> = suspects.map(|(column, _)| *column).collect();
        let mut samples: Vec<_> = suspects.iter().map(|&column| (column, ValueSample::new(suspects.len()))).collect();
        table.visit(&mut samples, |sample, cell, count| {
            if !matches!(cell.meaning, Meaning::Missing) {
                sample.add(&cell.value.to_text(), count);
            }
        })?;
        surveys.retain(|(column, survey)| {
            let sample = suspects.binary_search(column).ok().map(|index| &samples[index].1);
            let is_text = survey.scale().is_none();
            let is_id = sample.is_some_and(if is_text { ValueSample::is_id } else { ValueSample::is_unique });
            if is_text && !self.choices[*column].keeps_spelling {
                survey.report_text(sample.is_some_and(ValueSample::has_many_values), &mut self.notices);
            } else if is_text {
                survey.report_marker(&mut self.notices);
            }
            let is_left_out = is_id && !self.choices[*column].is_named;
            if is_left_out {
                self.outcomes[*column].treatment = Treatment::Id;
            }
            !is_left_out
        });
        Ok(surveys)
    }

    fn gather_states(&mut self, surveys: Surveys) -> Result<(), TableError> {
        let table = self.table;
        let start = |(column, survey): &(usize, Survey)| {
            (*column, Labels::new(survey.scale(), self.choices[*column].merges_case))
        };
        let mut labels: Vec<_> = surveys.iter().map(start).collect();
        table.visit(&mut labels, |labels, cell, count| labels.add(cell, count))?;
        for (column, labels) in labels {
            let name = table.name(column);
            let states = labels.sorted(name)?;
            states::report_look_alikes(name, &states, &mut self.notices);
            self.outcomes[column].variable = Some(Variable::labelled(name, states));
        }
        Ok(())
    }

    fn bin(&mut self, columns: Vec<Divided>, bins: usize, target: Option<usize>) -> Result<(), TableError> {
        let (own, mut others): (Vec<_>, Vec<_>) = columns.into_iter().partition(|it| Some(it.column) == target);
        self.keep_binned(bins::at_quantiles(self.table, own, bins)?, Treatment::Quantiles)?;
        let target = target.and_then(|column| Some((column, self.outcomes[column].variable.as_ref()?)));
        if let Some(target) = target.filter(|(_, it)| (2..=target::MOST_TARGET_STATES).contains(&it.state_count())) {
            others = bins::at_quantiles(self.table, others, target::FINE_BINS)?;
            let candidates: Vec<_> = others.iter().map(|it| (it.column, &it.cuts[..])).collect();
            let chosen = target::choose_cuts(self.table, target, &candidates, bins)?;
            others.iter_mut().zip(chosen).for_each(|(column, cuts)| column.cuts = cuts);
            let telling = others.extract_if(.., |column| !column.cuts.is_empty()).collect();
            self.keep_binned(telling, Treatment::TargetCuts)?;
        }
        self.keep_binned(bins::at_quantiles(self.table, others, bins)?, Treatment::Quantiles)
    }

    fn keep_binned(&mut self, columns: Vec<Divided>, treatment: Treatment) -> Result<(), TableError> {
        for (column, bins) in bins::with_means(self.table, columns)? {
            let outcome = &mut self.outcomes[column];
            (outcome.treatment, outcome.variable) = (treatment, Some(Variable::binned(self.table.name(column), bins)));
        }
        Ok(())
    }

    fn finish(mut self, profile: &Profile, markers: Vec<String>, adds_state: bool) -> Result<Inferred, TableError> {
        let (mut variables, mut columns, mut has_missing) = (Vec::new(), Vec::new(), false);
        let mut reading = self.table.reading.clone();
        for (column, Outcome { treatment, mut variable, cells, missing }) in self.outcomes.into_iter().enumerate() {
            let name = self.table.name(column).to_owned();
            self.notices.add_treatment(treatment, &name);
            if let Some(variable) = &mut variable {
                has_missing |= missing > 0;
                if (adds_state && missing > 0) || variable.states.is_empty() {
                    variable.add_missing_state();
                }
            } else if treatment != Treatment::Weight {
                reading.notations.remove(&column);
            }
            let description = report::describe(treatment, variable.as_ref(), reading.notation(column));
            columns.push(ColumnReport {
                name,
                treatment,
                description,
                missing_share: missing as f64 / cells.max(1) as f64,
            });
            variables.extend(variable);
        }
        let of_notations = reading.notices(profile.columns());
        let notices: Vec<_> = profile.notices.iter().cloned().chain(of_notations).chain(self.notices.lines()).collect();
        if variables.is_empty() {
            return Err(TableError::NoColumns(notices.join("; ")));
        }
        let (schema, weighting) = (Schema::new(variables)?.with_missing_markers(markers), self.table.weighting);
        // A row of no weight may hold any value.
        reading.forgives_unknown = !self.unknown.is_empty() || weighting.is_some();
        Ok(Inferred { schema, reading, weighting, columns, notices, has_missing, unknown: self.unknown })
    }
}

fn set_aside_binned(mut surveys: Surveys) -> (Surveys, Vec<Divided>) {
    let mut binned = Vec::new();
    surveys.retain_mut(|(column, survey)| {
        let buckets = survey.histogram.take().map_or_else(Vec::new, Histogram::finish);
        let has_many_values = buckets.len() + survey.infinities.iter().filter(|&&occurs| occurs).count() > FEW_VALUES;
        let scale = survey.scale().filter(|_| has_many_values);
        binned.extend(scale.map(|scale| Divided { column: *column, scale, cuts: Vec::new(), buckets }));
        scale.is_none()
    });
    (surveys, binned)
}
