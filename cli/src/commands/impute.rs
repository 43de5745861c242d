//! `arcwright impute`

use std::collections::HashMap;
use std::path::PathBuf;

use arcwright_predictor::column;
use arcwright_proto::v1;
use arcwright_proto::v1::batch::Task;
use arcwright_rpc::Result;
use arcwright_schema::{Scale, Variable};
use arcwright_table::{Cells, ColumnType, Value};
use clap::Args;

use crate::flags::{InferenceFlags, RowFlags};
use crate::inference::{Answered, Asker, TableOutput, TableTask};

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright impute model.json survey.csv --mark -o filled.csv
  arcwright impute model.json survey.parquet --draw --seed 3 -o draw-3.parquet")]
pub struct Impute {
    /// A model's file, or with --server model:ID
    model: String,
    /// CSV, xlsx or Parquet files, folders of them, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// Fills each row with a joint draw, in place of its most probable completion
    #[arg(long)]
    draw: bool,
    /// Adds a column X_imputed for each variable, true where its cell was filled, and a column imputation_note
    #[arg(long)]
    mark: bool,
    /// A .csv or .parquet file, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    inference: InferenceFlags,
}

/// How the model's variables lie among the table's columns.
struct Layout {
    /// For each variable's name, its number among the encoded columns, and its column.
    variables: HashMap<String, (usize, usize)>,
    columns: usize,
    mark: bool,
}

impl Impute {
    pub async fn run(self) -> Result<()> {
        let output = TableOutput::create(&self.output, &self.tables)?;
        let asker = Asker::open(&self.model, &self.inference).await?;
        let task = Task::Impute(v1::Impute { draw: self.draw, first_row: 0 });
        let mut table = TableTask::open(&self.tables, &self.rows, &asker, &[], task)?;
        table.copied = (0..table.plan.columns().len()).collect();

        let mut columns: Vec<_> = table.plan.columns().iter().cloned().zip(table.plan.column_types()?).collect();
        let mut layout = Layout { variables: HashMap::new(), columns: columns.len(), mark: self.mark };
        for (index, (variable, column)) in table.encoder.variables().enumerate() {
            let variable = &asker.schema[variable];
            layout.variables.insert(variable.name.clone(), (index, column));
            columns[column].1 = filled_type(columns[column].1, variable);
            columns.extend(self.mark.then(|| (format!("{}_imputed", variable.name), ColumnType::Boolean)));
        }
        columns.extend(self.mark.then(|| ("imputation_note".to_owned(), ColumnType::Text)));
        let shape = output.shape(columns)?;
        table.run(&asker, output, shape, move |answered| layout.cells(answered)).await
    }
}

/// The column's own type, if that can hold whatever may fill it.
fn filled_type(own: ColumnType, variable: &Variable) -> ColumnType {
    let mut states = variable.coded_states().filter(|&(state, _)| Some(state) != variable.missing_state);
    match own {
        ColumnType::Integer | ColumnType::Float
            if variable.bins.as_ref().is_some_and(|bins| bins.scale == Scale::Numbers) =>
        {
            ColumnType::Float
        }
        _ if states.all(|(_, label)| own.holds(label)) => own,
        _ => ColumnType::Text,
    }
}

impl Layout {
    fn cells<'a>(&self, answered: &'a Answered) -> Result<Vec<Cells<'a>>> {
        let mut fills = vec![Vec::new(); self.columns];
        let mut marks = vec![vec![0; answered.row_count()]; if self.mark { self.variables.len() } else { 0 }];
        for (v1::Filling { rows, states, numbers }, texts) in answered.answer.fillings.iter().zip(&answered.spelled) {
            let Some(states) = states else { continue };
            let (index, column) = self.variables[&states.name];
            for (fill, (&row, state)) in rows.iter().zip(column::positions(states)?).enumerate() {
                // A value that the model does not know is no evidence, but it is not missing either.
                if answered.is_unknown(index, row as usize) {
                    continue;
                }
                let label = Value::Text(&states.cells[state as usize]);
                let plain = numbers.get(fill).copied().map_or(label, Value::Number);
                fills[column].push((row as usize, texts.get(fill).map_or(plain, |text| Value::Text(text))));
                if self.mark {
                    marks[index][row as usize] = 1;
                }
            }
        }
        let copied = fills.into_iter().enumerate().map(|(column, fills)| answered.copied(column, fills.into_iter()));
        let mut cells = copied.collect::<Result<Vec<_>>>()?;
        let values = [Value::Text("false"), Value::Text("true")];
        cells.extend(marks.into_iter().map(|codes| Cells::Coded { values: values.to_vec(), codes }));
        cells.extend(self.mark.then(|| answered.notes()));
        Ok(cells)
    }
}
