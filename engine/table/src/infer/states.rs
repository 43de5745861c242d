//! Gathers the labels of a column that is not binned, or fits a column to a source's variable.

use arcwright_schema::{MAX_STATES, Schema, StateCode, Variable, VariableId, parse_number};
use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::notices::{Notices, Topic};
use super::passes::Table;
use crate::encode::StateLookup;
use crate::error::quoted;
use crate::value::{Markers, Meaning};
use crate::{TableError, Value};

/// A column's distinct labels. It stops growing once it has more than a variable can hold.
#[derive(Default)]
pub struct Labels {
    labels: HashSet<String>,
    is_numeric: bool,
}

impl Labels {
    pub fn new(is_numeric: bool) -> Self {
        Self { is_numeric, ..Self::default() }
    }

    pub fn add(&mut self, value: Value, markers: &Markers) {
        let label = match markers.meaning(value) {
            Meaning::Missing => return,
            Meaning::MissingNumber(_) if self.is_numeric => return,
            Meaning::Number(number) if self.is_numeric => Value::Number(number).to_text(),
            _ => value.to_text(),
        };
        if self.labels.len() <= MAX_STATES && !self.labels.contains(&*label) {
            self.labels.insert(label.into_owned());
        }
    }

    /// Numbers by value, text by code point.
    pub fn sorted(self, column: &str) -> Result<Vec<String>, TableError> {
        if self.labels.len() > MAX_STATES {
            let cause = format!("has more than {MAX_STATES} distinct values, the limit on states; use --ignore");
            return Err(TableError::BadColumn { column: column.to_owned(), cause });
        }
        let value = |label: &str| self.is_numeric.then(|| parse_number(label)).flatten().unwrap_or(0.0);
        let mut labels: Vec<(f64, String)> = self.labels.into_iter().map(|label| (value(&label), label)).collect();
        labels.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        Ok(labels.into_iter().map(|(_, label)| label).collect())
    }
}

/// Two labels that differ only in case, in their Unicode form or by a final full stop.
pub fn look_alikes(labels: &[String]) -> Option<(&str, &str)> {
    let folded = |label: &str| {
        let label = label.strip_suffix('.').unwrap_or(label);
        if label.is_ascii() { label.to_ascii_lowercase() } else { label.nfkc().collect::<String>().to_lowercase() }
    };
    let mut seen = HashMap::default();
    labels.iter().find_map(|label| Some((seen.insert(folded(label), label.as_str())?, label.as_str())))
}

/// A source's variable, and what a column holds beyond it.
pub struct Reuse {
    pub variable: Variable,
    pub has_missing: bool,
    source_states: usize,
    lookup: StateLookup,
    unknown: Labels,
}

impl Reuse {
    fn new(variable: Variable, source_states: usize, is_numeric: bool) -> Result<Self, TableError> {
        let lookup = StateLookup::new(&Schema::new(vec![variable.clone()])?, VariableId(0));
        Ok(Self { variable, has_missing: false, source_states, lookup, unknown: Labels::new(is_numeric) })
    }
}

/// Appends to each `(column, variable, is_numeric)` the column's values that are none of its states.
pub fn reuse_variables(
    table: &Table,
    columns: Vec<(usize, &Variable, bool)>,
    notices: &mut Notices,
) -> Result<Vec<(usize, Reuse)>, TableError> {
    let start = |(column, variable, is_numeric): (usize, &Variable, bool)| {
        let mut value_states = variable.coded_states().filter(|&(state, _)| Some(state) != variable.missing_state);
        let is_numeric = is_numeric && value_states.all(|(_, label)| parse_number(label).is_some());
        Ok((column, Reuse::new(variable.clone(), variable.state_count(), is_numeric)?))
    };
    let mut pending = columns.into_iter().map(start).collect::<Result<Vec<_>, TableError>>()?;
    let mut finished = Vec::new();
    // A text state stops numbers from matching by value, so a variable that grew is checked again.
    while !pending.is_empty() {
        table.visit(&mut pending, |reuse, value, _| match reuse.lookup.state(value, &table.markers) {
            Some(state) => reuse.has_missing |= state == StateCode::MISSING,
            None => reuse.unknown.add(value, &table.markers),
        })?;
        for (column, mut reuse) in std::mem::take(&mut pending) {
            let name = table.name(column);
            let unknown = std::mem::take(&mut reuse.unknown).sorted(name)?;
            let Some(example) = unknown.first() else {
                if let Some(added) = reuse.variable.states.get(reuse.source_states) {
                    notices.add_example(Topic::NewStates, name, added);
                }
                finished.push((column, reuse));
                continue;
            };
            if reuse.variable.bins.is_some() {
                let cause = format!(
                    "holds the text {}, but the source model bins it as numbers; \
                     if that means a missing cell, give it to --missing-marker",
                    quoted(example)
                );
                return Err(TableError::BadColumn { column: name.to_owned(), cause });
            }
            reuse.variable.states.extend(unknown);
            pending.push((column, Reuse::new(reuse.variable, reuse.source_states, false)?));
        }
    }
    Ok(finished)
}
