//! From the entries of a `probability` block to a table.

use arcwright_schema::{Schema, VariableId};
use foldhash::HashMap;

use super::syntax::{Entry, Family, Rows};
use super::{Fault, MAX_REPEATED_CELLS};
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
            let needed = if matches!(entry.rows, Rows::All) { cells } else { states };
            if entry.values.len() != needed {
                return Err(entry
                    .place
                    .fault(format!("expected {needed} probabilities, but found {}", entry.values.len())));
            }
            match &entry.rows {
                Rows::One(labels) => given.push((self.row_of(entry, labels, parents)?, entry)),
                Rows::Others if default.is_none() => default = Some(entry),
                Rows::Others => return Err(entry.place.fault("`default` is given twice")),
                Rows::All if family.entries.len() == 1 => return transposed(entry, states, name_of),
                Rows::All => return Err(entry.place.fault("`table` gives every row, so it must stand alone")),
            }
        }
        given.sort_by_key(|&(row, _)| row);
        if let Some([_, (row, again)]) = given.array_windows().find(|[first, second]| first.0 == second.0) {
            return Err(again.place.fault(format!("{} is given twice", name_of(*row))));
        }

        let missing_cells = cells - given.len() * states;
        let mut filler = vec![0.0; states];
        if let Some(entry) = default {
            self.repeated_cells_left = self.repeated_cells_left.checked_sub(missing_cells).ok_or_else(|| {
                let limit = format!("the limit is {MAX_REPEATED_CELLS} in one file");
                entry.place.fault(format!("`default` stands for {missing_cells} probabilities; {limit}"))
            })?;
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
            let states = &self.states_by_label[parent.index()];
            let state = states.get(label).ok_or_else(|| entry.place.fault(self.schema[parent].unknown_state(label)))?;
            Ok(row * states.len() + state)
        })
    }
}

/// In a `table` entry the child's state varies slowest.
fn transposed(entry: &Entry, states: usize, name_of: impl Fn(usize) -> String) -> Result<Vec<f64>, Fault> {
    let rows = entry.values.len() / states;
    let mut table = Vec::with_capacity(entry.values.len());
    for row in 0..rows {
        table.extend(entry.values[row..].iter().step_by(rows));
        normalise(&mut table[row * states..], entry, || name_of(row))?;
    }
    Ok(table)
}

/// Leaves alone a row that was written in full, so that it keeps its bits.
fn normalise(row: &mut [f64], entry: &Entry, name: impl Fn() -> String) -> Result<(), Fault> {
    let sum =
        checked_sum(row, PRINTED_SUM_TOLERANCE).map_err(|cause| entry.place.fault(format!("{} {cause}", name())))?;
    if (sum - 1.0).abs() > ROW_SUM_TOLERANCE {
        row.iter_mut().for_each(|value| *value /= sum);
    }
    Ok(())
}
