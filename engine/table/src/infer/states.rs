//! Gathers the labels of a column that is not binned, or fits a column to a variable that is given.

use arcwright_schema::{MAX_STATES, Scale, StateCode, Variable, composed, folded};
use foldhash::HashMap;

use super::Treatment;
use super::choice::Choice;
use super::notices::{Notices, Topic};
use super::passes::Table;
use crate::TableError;
use crate::encode::StateLookup;
use crate::error::quoted;
use crate::value::{Cell, Meaning};

/// A column's distinct labels. It stops growing once it has more than a variable can hold.
#[derive(Default)]
pub struct Labels {
    counts: HashMap<String, u64>,
    scale: Option<Scale>,
    merges_case: bool,
}

impl Labels {
    pub fn new(scale: Option<Scale>, merges_case: bool) -> Self {
        Self { counts: HashMap::default(), scale, merges_case }
    }

    pub fn add(&mut self, cell: Cell, count: u64) {
        let text = match cell.meaning {
            Meaning::Missing => return,
            Meaning::MissingNumber(_) if self.scale.is_some() => return,
            Meaning::Scaled(scale, value) if self.scale.is_some() || cell.value.number() != Some(value) => {
                scale.show(value).into()
            }
            _ => cell.value.to_text(),
        };
        let label = composed(&text);
        if let Some(known) = self.counts.get_mut(&*label) {
            *known += count;
        } else if self.counts.len() <= MAX_STATES {
            self.counts.insert(label.into_owned(), count);
        }
    }

    /// Numbers and times by value, text by code point. Of labels that are merged, the commonest stays.
    pub fn sorted(self, column: &str) -> Result<Vec<String>, TableError> {
        if self.counts.len() > MAX_STATES {
            let cause = format!("has more than {MAX_STATES} distinct values, the limit on states; use --ignore");
            return Err(TableError::BadColumn { column: column.to_owned(), cause });
        }
        let mut counts: Vec<(String, u64)> = self.counts.into_iter().collect();
        if self.merges_case {
            counts.sort_by_cached_key(|(label, count)| (folded(label), u64::MAX - count, label.clone()));
            counts.dedup_by_key(|(label, _)| folded(label));
        }
        let value = |label: &str| self.scale.and_then(|scale| scale.parse(label)).unwrap_or(0.0);
        let mut labels: Vec<(f64, String)> = counts.into_iter().map(|(label, _)| (value(&label), label)).collect();
        labels.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        Ok(labels.into_iter().map(|(_, label)| label).collect())
    }
}

pub fn report_look_alikes(column: &str, labels: &[String], notices: &mut Notices) {
    let alike = |key: fn(&str) -> String| {
        let mut seen = HashMap::default();
        labels.iter().find_map(|label| Some((seen.insert(key(label), label.as_str())?, label.as_str())))
    };
    if let Some(pair) = alike(folded) {
        notices.add_pair(Topic::CaseVariants, column, pair);
    } else if let Some(pair) = alike(|label| folded(label.strip_suffix('.').unwrap_or(label))) {
        notices.add_pair(Topic::FullStops, column, pair);
    }
}

/// A variable that is given, and what a column holds beyond it.
pub struct Fit {
    pub variable: Variable,
    pub by: Treatment,
    /// The cells that are missing, or count as such.
    pub missing: u64,
    /// The least value that counts as missing since it is no state.
    pub unknown_example: Option<String>,
    is_closed: bool,
    given_states: usize,
    lookup: StateLookup,
    new_labels: Labels,
}

impl Fit {
    fn add(&mut self, cell: Cell, count: u64) {
        match self.lookup.state(cell) {
            Some(StateCode::MISSING) => self.missing += count,
            Some(_) => {}
            None if self.is_closed || self.variable.bins.is_some() => {
                self.missing += count;
                let text = cell.value.to_text();
                if self.unknown_example.as_deref().is_none_or(|least| *text < *least) {
                    self.unknown_example = Some(text.into_owned());
                }
            }
            None => self.new_labels.add(cell, count),
        }
    }

    fn report(&self, notices: &mut Notices) -> Result<(), TableError> {
        let name = &self.variable.name;
        match (&self.unknown_example, self.variable.states.get(self.given_states)) {
            (Some(example), _) if self.is_closed => notices.add_example(Topic::Unknown, name, example),
            (Some(example), _) => {
                let binner = if self.by == Treatment::FromModel { "the model" } else { "--cuts" };
                let values = if self.lookup.scale() == Some(Scale::Times) { "dates" } else { "numbers" };
                let cause = format!(
                    "holds the text {}, but {binner} bins it as {values}; \
                     if that means a missing cell, give it to --missing-marker",
                    quoted(example)
                );
                return Err(TableError::BadColumn { column: name.clone(), cause });
            }
            (None, Some(added)) => notices.add_example(Topic::NewStates, name, added),
            (None, None) => {}
        }
        Ok(())
    }
}

/// Appends to each column's given variable, unless it is closed, the values that are none of its states.
pub fn fit_variables<'a>(
    table: &Table,
    columns: impl Iterator<Item = (usize, &'a Choice, Option<Scale>)>,
    notices: &mut Notices,
) -> Result<Vec<(usize, Fit)>, TableError> {
    let start = |(column, choice, scale): (usize, &Choice, Option<Scale>)| {
        let given = choice.given.clone()?;
        let lookup = StateLookup::new(&given.variable);
        let fit = Fit {
            given_states: given.variable.state_count(),
            new_labels: Labels::new(scale.filter(|_| scale == lookup.scale()), choice.merges_case),
            variable: given.variable,
            by: given.by,
            is_closed: given.is_closed,
            missing: 0,
            unknown_example: None,
            lookup,
        };
        Some((column, fit))
    };
    let (mut pending, mut finished): (Vec<_>, _) = (columns.filter_map(start).collect(), Vec::new());
    // A text state stops numbers from matching by value, so a variable that grew is checked again.
    while !pending.is_empty() {
        table.visit(&mut pending, Fit::add)?;
        for (column, mut fit) in std::mem::take(&mut pending) {
            let as_text = Labels::new(None, fit.new_labels.merges_case);
            let added = std::mem::replace(&mut fit.new_labels, as_text).sorted(table.name(column))?;
            if added.is_empty() {
                fit.report(notices)?;
                finished.push((column, fit));
            } else {
                fit.variable.states.extend(added);
                fit.variable.check()?;
                pending.push((column, Fit { lookup: StateLookup::new(&fit.variable), missing: 0, ..fit }));
            }
        }
    }
    Ok(finished)
}
