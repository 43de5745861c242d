//! `arcwright inspect`

use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::Result;
use arcwright_rpc::convert::Wire;
use arcwright_schema::{SchemaFile, Variable};
use clap::Args;
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::files::{PendingFile, refuse_overwriting};
use crate::flags::JobFlags;
use crate::output;

const STATES_SHOWN: usize = 8;

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright inspect deliveries.csv
  arcwright inspect deliveries.csv --target late -o schema.json
  arcwright learn tonight.csv --schema schema.json -o model.json")]
pub struct Inspect {
    /// CSV, xlsx or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// Writes the schema, to be edited and given to --schema
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Chooses the cuts that predict this column, as learn does
    #[arg(long, value_name = "X")]
    target: Option<String>,
    #[command(flatten)]
    job: JobFlags,
}

impl Inspect {
    pub async fn run(self) -> Result<()> {
        if let Some(path) = &self.output {
            refuse_overwriting(path, &self.tables)?;
            PendingFile::create(path)?;
        }
        let backend = Backend::new(&self.job)?;
        let data = backend.load(&self.tables, &self.job).await?.data;
        let page = |first: usize| {
            let target = self.target.clone().unwrap_or_default();
            Kind::Inspect(v1::InspectSpec { data: Some(data.clone()), target, first_column: first as u32 })
        };
        let mut result = backend.run(page(0)).await?.result;
        while let first = result.columns.len()
            && first < result.column_count as usize
        {
            result.columns.extend(backend.run_step(&format!("/{first}"), page(first)).await?.result.columns);
        }
        let variables = result.columns.iter().filter_map(|column| column.variable.clone()).map(Wire::from_wire);
        let file = SchemaFile { variables: variables.collect::<Result<_>>()?, missing_markers: data.missing_markers };
        if let Some(path) = &self.output {
            PendingFile::write_whole(path, &file.to_text())?;
        }
        output::notices(&result.notices);
        if !self.job.json {
            let (columns, rows, variables) = (columns_text(&result.columns), result.rows, file.variables.len());
            return output::print(&format!(
                "{columns}\n\n{rows} rows; {variables} of {} columns become variables.",
                result.column_count
            ));
        }
        output::print_json(&json!({
            "rows": result.rows,
            "columns": columns_json(&result.columns),
            "variables": Value::from_iter(file.variables.iter().map(variable_json)),
            "notices": result.notices,
        }))
    }
}

fn variable_json(variable: &Variable) -> Value {
    let mut entry = json!({"name": variable.name, "states": variable.states});
    if let Some(bins) = &variable.bins {
        entry["cuts"] = bins.cuts_as_json();
    }
    entry
}

pub fn columns_json(columns: &[v1::ColumnReport]) -> Value {
    let entry = |column: &v1::ColumnReport| {
        json!({
            "name": column.name,
            "treatment": column.treatment().as_str_name().trim_start_matches("TREATMENT_").to_lowercase(),
            "description": column.description,
            "missing_share": column.missing_share,
        })
    };
    columns.iter().map(entry).collect()
}

pub fn columns_text(columns: &[v1::ColumnReport]) -> String {
    let row = |column: &v1::ColumnReport| {
        let missing = match column.missing_share {
            0.0 => String::new(),
            ..0.001 => "<0.1%".to_owned(),
            share => format!("{:.1}%", 100.0 * share),
        };
        let states = column.variable.as_ref().map_or(&[][..], |variable| &variable.states);
        let (shown, more) = states.split_at(states.len().min(STATES_SHOWN));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        vec![column.name.clone(), missing, column.description.clone(), shown.join(" | ") + &more]
    };
    let has_states = columns.iter().any(|column| column.variable.is_some());
    let heading = ["COLUMN", "MISSING", "RESULT", if has_states { "STATES" } else { "" }].map(String::from).to_vec();
    output::aligned(&[heading].into_iter().chain(columns.iter().map(row)).collect::<Vec<_>>())
}
