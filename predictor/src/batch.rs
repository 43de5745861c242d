//! Answers a batch of rows, on all threads.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use arcwright_inference::{
    Completions, Imputation, InferenceError, Posteriors, Rows, most_probable, posterior_layout, posterior_width,
};
use arcwright_proto::v1;
use arcwright_proto::v1::batch::Task;
use arcwright_rpc::convert::known;
use arcwright_rpc::pool::Interest;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Coded, Schema, StateCode, VariableId};
use rayon::prelude::*;

use crate::column::{self, packed_bytes};
use crate::notes::outcome_notes;
use crate::served::too_large;
use crate::{ANSWER_BYTES, ServedModel, unknown_state_note};

/// The most that a row adds to the notes on outcomes, or that a filled cell adds to a column: a row and a number.
const NUMBERED_ROW_BYTES: usize = 12;
/// About how long a thread works before it asks whether the caller is still there.
const SLICE_TIME: Duration = Duration::from_millis(20);
const FIRST_SLICE_ROWS: usize = 16;

/// The most rows that a batch like this one may have, so that its answer fits one message. It may be 0.
pub fn batch_rows(schema: &Schema, batch: &v1::Batch) -> Result<usize> {
    let (mut once, mut each_row) = (0, NUMBERED_ROW_BYTES);
    for variable in answered_variables(schema, batch)?.into_iter().map(|id| &schema[id]) {
        let (labels, cell) = packed_bytes(variable, batch.compact);
        let is_imputed = matches!(batch.task, Some(Task::Impute(_)));
        once += 2 * labels;
        each_row += cell + if is_imputed { NUMBERED_ROW_BYTES } else { size_of::<f64>() * variable.state_count() };
    }
    Ok(ANSWER_BYTES.saturating_sub(once) / each_row)
}

/// The targets, or the columns that are filled.
fn answered_variables(schema: &Schema, batch: &v1::Batch) -> Result<Vec<VariableId>> {
    let require = |name: &String| Ok(schema.require(name)?);
    match &batch.task {
        Some(Task::Impute(_)) => batch.columns.iter().map(|column| require(&column.name)).collect(),
        Some(Task::Predict(predict)) if !predict.targets.is_empty() => predict.targets.iter().map(require).collect(),
        _ => Ok(schema.ids().collect()),
    }
}

impl ServedModel {
    pub fn answer_batch(&self, batch: &v1::Batch, interest: &Interest) -> Result<v1::BatchAnswer> {
        let row_count = batch.columns.first().map_or(batch.row_count as usize, column::row_count);
        let limit = batch_rows(self.schema(), batch)?;
        if row_count > limit {
            let remedy =
                if limit == 0 { "ask about fewer variables".into() } else { format!("send at most {limit} rows") };
            return Err(too_large(&remedy));
        }
        let mut answer = v1::BatchAnswer { row_count: row_count as u32, ..v1::BatchAnswer::default() };
        let columns = self.read_columns(batch, row_count, &mut answer.notes)?;
        let rows = Rows::new(self.schema(), &columns, row_count)?;
        let variables = answered_variables(self.schema(), batch)?;
        if let Some(Task::Impute(impute)) = &batch.task {
            let parts = in_slices(rows, interest, |start, rows| {
                let first_row = impute.first_row.wrapping_add(start as u64);
                self.compiled.impute(rows, Imputation { draw: impute.draw, seed: batch.seed, first_row })
            })?;
            answer.fillings = variables.iter().filter_map(|&id| self.filling(id, &parts, batch.compact)).collect();
            answer.notes.extend(outcome_notes(parts.into_iter().flat_map(|part| part.outcomes)));
        } else {
            let parts = in_slices(rows, interest, |_, rows| self.compiled.predict(rows, &variables, batch.seed))?;
            answer.predictions = self.predictions(&variables, &parts, row_count, batch.compact);
            answer.notes.extend(outcome_notes(parts.into_iter().flat_map(|part| part.outcomes)));
        }
        Ok(answer)
    }

    /// A column of state codes for each variable. Those of named targets stay empty.
    fn read_columns(&self, batch: &v1::Batch, rows: usize, notes: &mut Vec<v1::RowNote>) -> Result<Vec<Vec<u16>>> {
        let refuses_unknown = known::<v1::OnUnknown>("on_unknown", batch.on_unknown)? == v1::OnUnknown::Error;
        let mut columns = vec![None; self.schema().len()];
        let ignored = if let Some(Task::Predict(predict)) = &batch.task { &predict.targets[..] } else { &[] };
        for given in batch.columns.iter().filter(|given| !ignored.contains(&given.name)) {
            let variable = self.schema().require(&given.name)?;
            if column::row_count(given) != rows {
                let message = format!("the column {:?} has {} rows, not {rows}", given.name, column::row_count(given));
                return Err(Failure::invalid("BAD_BATCH", message));
            }
            let coded: Vec<Coded> = given.cells.iter().map(|cell| self.code(variable, cell)).collect();
            let state = |coded: &Coded| if let Coded::State(state) = coded { state.0 } else { StateCode::MISSING.0 };
            let states = if given.numbers.is_empty() {
                column::unpack(given, &coded.iter().map(state).collect::<Vec<_>>())?
            } else {
                column::bin(given, &self.schema()[variable], self.schema().missing_markers())?
            };
            if columns[variable.index()].replace(states).is_some() {
                return Err(InferenceError::Repeated(given.name.clone()).into());
            }
            if !coded.contains(&Coded::Unknown) {
                continue;
            }
            let mut rows_by_value: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
            let cells = (0..).zip(column::positions(given)?).map(|(row, position)| (row, position as usize));
            for (row, position) in cells.filter(|&(_, position)| coded[position] == Coded::Unknown) {
                if refuses_unknown {
                    let failure = Failure::from(self.schema()[variable].unknown_state(&given.cells[position]));
                    return Err(failure.at(format!("row {row} of the batch")));
                }
                rows_by_value.entry(&given.cells[position]).or_default().push(row);
            }
            notes.extend(rows_by_value.into_iter().map(|(value, rows)| v1::RowNote {
                kind: v1::RowNoteKind::UnknownState.into(),
                text: unknown_state_note(&given.name, value),
                rows,
                standard_errors: Vec::new(),
            }));
        }
        Ok(columns.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn predictions(
        &self,
        targets: &[VariableId],
        parts: &[Posteriors],
        rows: usize,
        compact: bool,
    ) -> Vec<v1::Prediction> {
        let width = posterior_width(self.schema(), targets);
        let predictions = posterior_layout(self.schema(), targets).map(|(target, cells)| {
            let variable = &self.schema()[target];
            let missing = variable.missing_state.map_or(usize::MAX, StateCode::index);
            let (mut predicted, mut probabilities) = (Vec::with_capacity(rows), Vec::with_capacity(rows * cells.len()));
            for row in parts.iter().flat_map(|part| part.probabilities.chunks_exact(width)) {
                let posterior = &row[cells.clone()];
                let best = most_probable(posterior);
                predicted.push(if posterior[best] > 0.0 { best as u16 } else { StateCode::MISSING.0 });
                probabilities.extend(without(posterior, missing));
            }
            v1::Prediction {
                predicted: Some(column::pack(variable, predicted.into_iter(), compact)),
                states: without(&variable.states, missing).cloned().collect(),
                probabilities,
            }
        });
        predictions.collect()
    }

    fn filling(&self, variable: VariableId, parts: &[Completions], compact: bool) -> Option<v1::Filling> {
        let (mut filling, mut states, mut start) = (v1::Filling::default(), Vec::new(), 0);
        for part in parts {
            for fill in &part.fills[variable.index()] {
                filling.rows.push(start + fill.row);
                filling.numbers.extend(fill.number);
                states.push(fill.state.0);
            }
            start += part.outcomes.len() as u32;
        }
        filling.states = Some(column::pack(&self.schema()[variable], states.into_iter(), compact));
        (!filling.rows.is_empty()).then_some(filling)
    }
}

fn without<T>(items: &[T], position: usize) -> impl Iterator<Item = &T> {
    items.iter().enumerate().filter(move |&(index, _)| index != position).map(|(_, item)| item)
}

/// Works through the rows in parallel, and returns the results in order. `work` also gets its first row's position.
///
/// A row may take nanoseconds or seconds, so the first few are timed to size the slices. No answer depends on that.
fn in_slices<T: Send>(
    rows: Rows,
    interest: &Interest,
    work: impl Fn(usize, Rows) -> Result<T, InferenceError> + Sync,
) -> Result<Vec<T>> {
    let slice = |start: usize, size: usize| {
        interest.check()?;
        Ok::<_, Failure>(work(start, rows.slice(start..start + size))?)
    };
    let started = Instant::now();
    let mut parts = vec![slice(0, FIRST_SLICE_ROWS)?];
    let in_time = SLICE_TIME.div_duration_f64(started.elapsed()) * FIRST_SLICE_ROWS as f64;
    let size = (in_time as usize).clamp(1, rows.count().div_ceil(rayon::current_num_threads()).max(FIRST_SLICE_ROWS));
    let starts = (FIRST_SLICE_ROWS..rows.count()).into_par_iter().step_by(size).with_max_len(1);
    parts.append(&mut starts.map(|start| slice(start, size)).collect::<Result<_>>()?);
    Ok(parts)
}
