//! `arcwright predict`

use std::path::PathBuf;

use arcwright_inference::most_probable;
use arcwright_predictor::has_answer;
use arcwright_proto::v1;
use arcwright_proto::v1::batch::Task;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{Variable, unknown_name_hint};
use arcwright_table::{Cells, ColumnType, TableError};
use clap::Args;

use crate::flags::{BlankMeaning, InferenceFlags, RowFlags, trimmed};
use crate::inference::{Answered, Asker, TableOutput, TableTask, coded_cells};

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright predict model.json orders.csv --target late --keep order_id -o late.csv
  arcwright predict model.json orders.parquet --all-targets --probabilities -o marginals.parquet")]
pub struct Predict {
    /// A model's file, or with --server model:ID
    model: String,
    /// CSV, xlsx or Parquet files, folders of them, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// The variable to predict, whose own column is ignored; may be repeated
    #[arg(long, value_name = "X", required_unless_present = "all_targets")]
    target: Vec<String>,
    /// Gives every variable's posterior, with every cell of the row as evidence
    #[arg(long, conflicts_with = "target")]
    all_targets: bool,
    /// Writes each state's probability, as is always done for a target of two states
    #[arg(long)]
    probabilities: bool,
    /// Copies these columns, or "all", to the output
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    keep: Vec<String>,
    /// A .csv or .parquet file, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    rows: RowFlags,
    /// What a missing cell means
    #[arg(long, default_value = "unobserved", value_name = "HOW", help_heading = "Reading")]
    missing: BlankMeaning,
    #[command(flatten)]
    inference: InferenceFlags,
}

impl Predict {
    pub async fn run(self) -> Result<()> {
        let output = TableOutput::create(&self.output, &self.tables)?;
        let asker = Asker::open(&self.model, &self.inference).await?;
        let named = self.target.iter().map(|name| asker.schema.require(name)).collect::<Result<Vec<_>, _>>()?;
        let task = Task::Predict(v1::Predict { targets: self.target });
        let mut table = TableTask::open(&self.tables, &self.rows, &asker, &named, task)?;
        table.blank_meaning = self.missing;
        table.copied = kept_columns(&self.keep, table.plan.columns())?;

        let types = table.plan.column_types()?;
        let mut columns: Vec<_> =
            table.copied.iter().map(|&it| (table.plan.columns()[it].clone(), types[it])).collect();
        for target in if self.all_targets { asker.schema.ids().collect() } else { named } {
            columns.extend(target_columns(&asker.schema[target], self.probabilities));
        }
        columns.push(("note".to_owned(), ColumnType::Text));
        let (shape, kept) = (output.shape(columns)?, table.copied.len());
        table.run(&asker, output, shape, move |answered| cells(answered, kept, self.probabilities)).await
    }
}

fn kept_columns(names: &[String], columns: &[String]) -> Result<Vec<usize>> {
    if names == ["all"] && !columns.contains(&names[0]) {
        return Ok((0..columns.len()).collect());
    }
    let position = |name: &String| {
        columns.iter().position(|column| column == name).ok_or_else(|| {
            let hint = unknown_name_hint(name, columns.iter().map(String::as_str));
            Failure::from(TableError::MissingColumn { name: name.clone(), hint }).at("--keep")
        })
    };
    names.iter().map(position).collect()
}

fn lists_states(states: usize, is_asked: bool) -> bool {
    is_asked || states == 2
}

fn target_columns(target: &Variable, probabilities: bool) -> Vec<(String, ColumnType)> {
    let name = &target.name;
    let mut columns =
        vec![(format!("{name}_predicted"), ColumnType::Text), (format!("{name}_confidence"), ColumnType::Float)];
    let states: Vec<_> = target.coded_states().filter(|&(state, _)| Some(state) != target.missing_state).collect();
    if lists_states(states.len(), probabilities) {
        columns.extend(states.iter().map(|(_, label)| (format!("{name}={label}"), ColumnType::Float)));
    }
    columns
}

fn cells(answered: &Answered, kept: usize, probabilities: bool) -> Result<Vec<Cells<'_>>> {
    let mut cells = (0..kept).map(|index| answered.copied(index, std::iter::empty())).collect::<Result<Vec<_>>>()?;
    let unanswered: Vec<_> =
        answered.answer.notes.iter().filter(|it| !has_answer(it)).flat_map(|it| &it.rows).collect();
    for prediction in &answered.answer.predictions {
        let states = prediction.states.len();
        let numbers = |pick: &dyn Fn(&[f64]) -> f64| {
            let mut numbers: Vec<f64> = prediction.probabilities.chunks_exact(states.max(1)).map(pick).collect();
            numbers.resize(answered.row_count(), f64::NAN);
            unanswered.iter().for_each(|&&row| numbers[row as usize] = f64::NAN);
            Cells::Numbers(numbers)
        };
        cells.extend(prediction.predicted.as_ref().map(coded_cells).transpose()?);
        cells.push(numbers(&|posterior| posterior[most_probable(posterior)]));
        if lists_states(states, probabilities) {
            cells.extend((0..states).map(|state| numbers(&|posterior| posterior[state])));
        }
    }
    cells.push(answered.notes());
    Ok(cells)
}
