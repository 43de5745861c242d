//! `arcwright sample`

use std::path::PathBuf;
use std::sync::Arc;

use arcwright_predictor::{column, work_ahead};
use arcwright_proto::v1;
use arcwright_rpc::{Result, pool};
use arcwright_table::ColumnType;
use clap::Args;
use futures_util::TryStreamExt;

use crate::flags::{EvidenceFlags, InferenceFlags};
use crate::inference::{Asker, TableOutput, coded_cells};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright sample model.json --rows 1000 --given weather=snow -o snow.csv")]
pub struct Sample {
    /// A model's file, or with --server model:ID
    model: String,
    /// How many rows to draw
    #[arg(long, value_name = "N")]
    rows: u64,
    /// The same seed gives the same rows
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// A .csv or .parquet file, or - for CSV on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    evidence: EvidenceFlags,
    #[command(flatten)]
    inference: InferenceFlags,
}

impl Sample {
    pub async fn run(self) -> Result<()> {
        let (output, evidence) = (TableOutput::create(&self.output, &[])?, Some(self.evidence.spec()?));
        let asker = Asker::open(&self.model, &self.inference).await?;
        let columns = asker.schema.variables().iter().map(|variable| (variable.name.clone(), ColumnType::Text));
        let shape = Arc::new(output.shape(columns.collect())?);
        let (model, rows, seed) = (String::new(), self.rows, self.seed);
        let parts =
            asker.sample(v1::InferenceServiceSampleRequest { model, rows, evidence, seed, compact: true }).await?;
        let blocks = parts.map_ok(|part| {
            output::notices(&part.notices);
            let shape = shape.clone();
            pool::run(move |_| {
                let cells = part.columns.iter().map(coded_cells).collect::<Result<_>>()?;
                Ok(shape.encode(part.columns.first().map_or(0, column::row_count), cells))
            })
        });
        output.write(&shape, blocks.try_buffered(work_ahead())).await
    }
}
