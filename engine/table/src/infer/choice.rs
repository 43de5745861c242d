//! What the options say about each column, before any cell is looked at.

use std::sync::Arc;

use arcwright_schema::{Bins, Schema, SchemaError, Variable};
use foldhash::HashSet;

use super::Treatment;
use super::notices::{Notices, Topic};
use crate::encode::ColumnNames;
use crate::error::quoted;
use crate::{NotationHints, TableError};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SchemaOptions {
    /// The only columns to use, if there are any. They keep the table's order.
    pub columns: Vec<String>,
    pub ignore: Vec<String>,
    /// Columns whose values are their states, however many.
    pub categorical: Vec<String>,
    /// Bins no column.
    pub all_categorical: bool,
    /// Columns in which labels that differ only in case are one state.
    pub merge_case: Vec<String>,
    pub all_merge_case: bool,
    pub bins: Option<usize>,
    /// Columns, each with its cuts as the user wrote them.
    pub cuts: Vec<(String, Vec<String>)>,
    /// The column that the others' cuts are chosen to predict.
    pub target: Option<String>,
    pub weight: Option<String>,
    pub hints: NotationHints,
    pub missing_markers: Vec<String>,
    /// Gives a missing state to each column that has missing cells.
    pub missing_state: bool,
    /// If there are any, the variables to make. One with no states and no bins is inferred; the bins' means are found.
    pub pinned: Vec<Variable>,
    /// Variables whose states and cuts are reused by the columns of the same names.
    pub source: Option<Arc<Schema>>,
    /// Whether text in a column that the source bins is a missing cell, rather than an error.
    pub forgives_text: bool,
    /// Columns that are kept even if they are ids or empty, or the pinned variables lack them.
    pub required: Vec<String>,
}

#[derive(Clone)]
pub struct Choice {
    /// Why the column is no variable, if it is not.
    pub left_out: Option<Treatment>,
    /// Asked for by name, so never left out as an id or as empty.
    pub is_named: bool,
    pub is_weight: bool,
    pub is_categorical: bool,
    /// Whether `1,5` and dates stay as they are written.
    pub keeps_spelling: bool,
    pub merges_case: bool,
    pub given: Option<Given>,
}

#[derive(Clone)]
pub struct Given {
    pub variable: Variable,
    pub by: Treatment,
    /// Whether a value that is no state is a missing cell. Otherwise it becomes a state, or among bins an error.
    pub is_closed: bool,
}

pub fn choose(columns: &[String], options: &SchemaOptions, notices: &mut Notices) -> Result<Vec<Choice>, TableError> {
    let names = ColumnNames::new(columns);
    let find = |flag, name: &str| names.require(name).map_err(|error| bad_option(flag, error));
    let initial = Choice {
        left_out: match (options.columns.is_empty(), options.pinned.is_empty()) {
            (false, _) => Some(Treatment::Ignored),
            (true, false) => Some(Treatment::NotInSchema),
            (true, true) => None,
        },
        is_named: !options.columns.is_empty() || !options.pinned.is_empty(),
        is_categorical: options.all_categorical,
        is_weight: false,
        keeps_spelling: false,
        merges_case: options.all_merge_case,
        given: None,
    };
    let mut choices = vec![initial; columns.len()];
    pin(&mut choices, &names, options, notices)?;
    for name in &options.columns {
        choices[find("--columns", name)?].left_out = None;
    }
    for name in &options.categorical {
        let choice = &mut choices[find("--categorical", name)?];
        choice.keep();
        (choice.is_categorical, choice.keeps_spelling) = (true, options.hints == NotationHints::default());
        choice.given.take_if(|given| given.variable.bins.is_some());
    }
    for name in &options.merge_case {
        choices[find("--merge-case", name)?].merges_case = true;
    }
    for (name, cuts) in &options.cuts {
        let choice = &mut choices[find("--cuts", name)?];
        let has_cuts = choice.given.as_ref().is_some_and(|given| given.by == Treatment::GivenCuts);
        if cuts.is_empty() || has_cuts || options.categorical.contains(name) {
            let cause = format!("{} needs one list of cuts, and cannot be --categorical too", quoted(name));
            return Err(bad_option("--cuts", cause));
        }
        let variable = Variable::binned(name, Bins::parse(name, cuts).map_err(|error| bad_option("--cuts", error))?);
        variable.check().map_err(|error| bad_option("--cuts", error))?;
        choice.keep();
        choice.given = Some(Given { variable, by: Treatment::GivenCuts, is_closed: false });
    }
    for name in &options.required {
        choices[names.require(name)?].keep();
    }
    for name in &options.ignore {
        choices[find("--ignore", name)?].left_out = Some(Treatment::Ignored);
    }
    if let Some(name) = &options.weight {
        let choice = &mut choices[find("--weight", name)?];
        choice.is_weight = true;
        if !options.required.contains(name) {
            choice.left_out = Some(Treatment::Weight);
        }
    }
    if choices.iter().all(|choice| choice.left_out.is_some()) {
        let has_stranger = choices.iter().any(|choice| choice.left_out == Some(Treatment::NotInSchema));
        return Err(bad_option(if has_stranger { "--schema" } else { "--ignore" }, "no column is left"));
    }
    for variable in options.source.iter().flat_map(|source| source.variables()) {
        if let Some(choice) = names.position(&variable.name).map(|column| &mut choices[column]) {
            choice.given = Some(lent(variable, choice.given.take(), options.forgives_text)?);
        }
    }
    Ok(choices)
}

impl Choice {
    fn keep(&mut self) {
        self.is_named = true;
        self.left_out.take_if(|why| *why == Treatment::NotInSchema);
    }
}

fn bad_option(flag: &'static str, cause: impl ToString) -> TableError {
    TableError::BadOption { flag, cause: cause.to_string() }
}

fn pin(
    choices: &mut [Choice],
    names: &ColumnNames,
    options: &SchemaOptions,
    notices: &mut Notices,
) -> Result<(), TableError> {
    let mut seen = HashSet::default();
    for mut variable in options.pinned.iter().cloned() {
        if !seen.insert(variable.name.clone()) {
            return Err(bad_option("--schema", SchemaError::RepeatedVariable(variable.name)));
        }
        let Some(choice) = names.position(&variable.name).map(|column| &mut choices[column]) else {
            notices.add(Topic::Absent, &variable.name);
            continue;
        };
        choice.keep();
        variable.bins = variable.bins.map(|bins| Bins::new(bins.scale, bins.cuts));
        if variable.states.is_empty() {
            let Some(bins) = &variable.bins else { continue };
            variable.states = bins.labels();
        }
        variable.check().map_err(|error| bad_option("--schema", error))?;
        choice.given = Some(Given { variable, by: Treatment::Pinned, is_closed: true });
    }
    Ok(())
}

/// A source's tables follow its own states, so those come first. Pinned ones that it lacks follow them.
fn lent(source: &Variable, asked: Option<Given>, forgives_text: bool) -> Result<Given, TableError> {
    let mut variable = source.clone();
    let mut is_closed = forgives_text && source.bins.is_some();
    if let Some(asked) = asked {
        let cuts = |variable: &Variable| variable.bins.as_ref().map(|bins| (bins.scale, bins.cuts.clone()));
        if cuts(source) != cuts(&asked.variable) {
            let cause = format!(
                "the model divides {} differently; to change its cuts, give only the model's arcs, as a .csv file",
                quoted(&source.name)
            );
            return Err(bad_option(if asked.by == Treatment::Pinned { "--schema" } else { "--cuts" }, cause));
        }
        let known: HashSet<&str> = source.states.iter().map(String::as_str).collect();
        let states = asked.variable.coded_states().filter(|&(state, label)| {
            source.bins.is_none() && Some(state) != asked.variable.missing_state && !known.contains(label)
        });
        variable.states.extend(states.map(|(_, label)| label.to_owned()));
        variable.check()?;
        is_closed |= asked.is_closed;
    }
    Ok(Given { variable, by: Treatment::FromModel, is_closed })
}
