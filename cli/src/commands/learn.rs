//! `arcwright learn`

use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::{Failure, Result};
use clap::Args;
use tonic::Code;

use super::new_model::NewModel;
use crate::backend::Backend;
use crate::files::ModelOutputs;
use crate::flags::{JobFlags, LearnFlags};

/// The reason of the failure that ends a command whose search was cut short, after its model is written.
pub const TIME_LIMIT: &str = "TIME_LIMIT";

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright learn deliveries.csv -o model.json -o model.html
  arcwright learn deliveries.csv --tiers 'season,depot;weather;late' --bootstrap 200
  arcwright learn this-month.csv --transfer model.json -o updated.json
  arcwright learn deliveries.csv --algorithm message-passing -o rows.json
  arcwright learn file:///data/parts --server http://coordinator:7450 --min-workers 4")]
pub struct Learn {
    /// CSV, xlsx or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// Writes the model, in the format of the file's ending; may be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    learning: LearnFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Learn {
    pub async fn run(self) -> Result<()> {
        let outputs = ModelOutputs::new(&self.output, &self.tables)?;
        let backend = Backend::new(&self.job)?;
        let spec = self.learning.spec(&backend).await?;
        if spec.algorithm() == v1::Algorithm::MessagePassing {
            outputs.require_json()?;
        }
        let loaded = backend.load_for(spec.algorithm(), &self.tables, &self.job).await?;
        let finished = backend.run(Kind::Learn(v1::LearnSpec { data: Some(loaded.data.clone()), ..spec })).await?;
        let was_cut_short = finished.result.stop_reason == "time_limit";
        NewModel::write(&backend, loaded, finished, &outputs)
            .await?
            .print(self.job.json, self.learning.target.as_deref())?;
        if was_cut_short {
            let message = "the time limit cut the search short; the model has the best graph so far";
            return Err(Failure::new(Code::DeadlineExceeded, TIME_LIMIT, message));
        }
        Ok(())
    }
}
