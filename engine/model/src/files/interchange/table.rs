//! From the entries of a family to a table.

use arcwright_schema::{Schema, VariableId};
use foldhash::HashMap;

use super::{Entry, Family, Fault, MAX_REPEATED_CELLS, Rows};
use crate::network::{ROW_SUM_TOLERANCE, checked_sum, family_cells, row_name};

/// How far from 1 the rounding of printed digits may take the sum of a row: three times `0.33` passes.
const PRINTED_SUM_TOLERANCE: f64 = 0.01 + ROW_SUM_TOLERANCE;

/// Builds the tables of one file.
pub(super) struct Tables<'a> {
    schema: &'a Schema,
    states_by_label: Vec<HashMap<&'a str, usize>>,
    repeated_cells_left: usize,
}

impl<'a> Tables<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        let variables = schema.variables().iter();
        let states_by_label = variables.map(|variable| variable.states.iter().map(String::as_str).zip(0..).collect());
        Self { schema, states_by_label: states_by_label.collect(), repeated_cells_left: MAX_REPEATED_CELLS }
    }

    /// Allocates only once the entries are known to fill the table.
    pub fn build(&mut self, family: &Family, child: VariableId, parents: &[VariableId]) -> Result<Vec<f64>, Fault> {
        let cells = family_cells(self.schema, child, parents).map_err(|cause| family.place.fault(cause))?;
        let states = self.schema[child].state_count();
        let name_of = |row| row_name(self.schema, parents, row);
        let mut default = None;
        let mut given = Vec::with_capacity(family.entries.len());
        for entry in &family.entries {
            let (needed, found, what) = match &entry.rows {
                Rows::One(_) | Rows::Others => (states, entry.values.len(), "probabilities"),
                Rows::Certain(outcomes) => (cells / states, outcomes.len(), "resulting states"),
                _ => (cells, entry.values.len(), "probabilities"),
            };
            if found != needed {
                return Err(entry.place.fault(format!("expected {needed} {what}, but found {found}")));
            }
            match &entry.rows {
                Rows::One(labels) => given.push((self.row_of(entry, labels, parents)?, entry)),
                Rows::Others if default.is_none() => default = Some(entry),
                Rows::Others => return Err(entry.place.fault("`default` is given twice")),
                _ if family.entries.len() > 1 => {
                    return Err(entry.place.fault("`table` gives every row, so it must stand alone"));
                }
                Rows::Certain(outcomes) => return self.certain(entry, child, outcomes),
                _ => return whole(entry, states, name_of),
            }
        }
        given.sort_by_key(|&(row, _)| row);
        if let Some([_, (row, again)]) = given.array_windows().find(|[first, second]| first.0 == second.0) {
            return Err(again.place.fault(format!("{} is given twice", name_of(*row))));
        }

        let missing_cells = cells - given.len() * states;
        let mut filler = vec![0.0; states];
        if let Some(entry) = default {
            self.allow_unlisted(entry, "`default`", missing_cells)?;
            filler.copy_from_slice(&entry.values);
            normalise(&mut filler, entry, || "the default row".to_owned())?;
        } else if missing_cells > 0 {
            let first = given.iter().zip(0..).take_while(|&(&(row, _), index)| row == index).count();
            let count = format!("{} of {} rows are given", given.len(), cells / states);
            return Err(family.place.fault(format!("{} is missing; {count}", name_of(first))));
        }
        let mut table = filler.repeat(cells / states);
        for (row, entry) in given {
            let values = &mut table[row * states..][..states];
            values.copy_from_slice(&entry.values);
            normalise(values, entry, || name_of(row))?;
        }
        Ok(table)
    }

    fn row_of(&self, entry: &Entry, labels: &[&str], parents: &[VariableId]) -> Result<usize, Fault> {
        if labels.len() != parents.len() {
            let cause =
                format!("expected a state for each parent, {} in all, but found {}", parents.len(), labels.len());
            return Err(entry.place.fault(cause));
        }
        labels.iter().zip(parents).try_fold(0, |row, (label, &parent)| {
            Ok(row * self.schema[parent].state_count() + self.state(entry, parent, label)?)
        })
    }

    fn state(&self, entry: &Entry, variable: VariableId, label: &str) -> Result<usize, Fault> {
        let state = self.states_by_label[variable.index()].get(label).copied();
        state.ok_or_else(|| entry.place.fault(self.schema[variable].unknown_state(label)))
    }

    fn certain(&mut self, entry: &Entry, child: VariableId, outcomes: &[&str]) -> Result<Vec<f64>, Fault> {
        let states = self.schema[child].state_count();
        self.allow_unlisted(entry, "the list of resulting states", outcomes.len() * states)?;
        let mut table = vec![0.0; outcomes.len() * states];
        for (row, label) in table.chunks_exact_mut(states).zip(outcomes) {
            row[self.state(entry, child, label)?] = 1.0;
        }
        Ok(table)
    }

    fn allow_unlisted(&mut self, entry: &Entry, what: &str, cells: usize) -> Result<(), Fault> {
        self.repeated_cells_left = self.repeated_cells_left.checked_sub(cells).ok_or_else(|| {
            let limit = format!("the limit is {MAX_REPEATED_CELLS} in one file");
            entry.place.fault(format!("{what} stands for {cells} probabilities; {limit}"))
        })?;
        Ok(())
    }
}

/// The table of an entry that lists every cell.
fn whole(entry: &Entry, states: usize, name_of: impl Fn(usize) -> String) -> Result<Vec<f64>, Fault> {
    let rows = entry.values.len() / states;
    let mut table: Vec<f64> = match entry.rows {
        Rows::Transposed => (0..rows).flat_map(|row| entry.values[row..].iter().step_by(rows)).copied().collect(),
        _ => entry.values.clone(),
    };
    for (index, row) in table.chunks_exact_mut(states).enumerate() {
        normalise(row, entry, || name_of(index))?;
    }
    Ok(table)
}

/// Leaves alone a row that was written in full, so that it keeps its bits.
fn normalise(row: &mut [f64], entry: &Entry, name: impl Fn() -> String) -> Result<(), Fault> {
    let are_weights = matches!(entry.rows, Rows::Weights) && row.iter().any(|&weight| weight > 0.0);
    let tolerance = if are_weights { f64::MAX } else { PRINTED_SUM_TOLERANCE };
    let sum = checked_sum(row, tolerance).map_err(|cause| entry.place.fault(format!("{} {cause}", name())))?;
    if (sum - 1.0).abs() > ROW_SUM_TOLERANCE {
        row.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}
