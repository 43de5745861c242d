//! `arcwright fit`

use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::Result;
use clap::Args;

use super::new_model::NewModel;
use crate::backend::Backend;
use crate::files::ModelOutputs;
use crate::flags::{FitFlags, JobFlags};

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright fit arcs.csv deliveries.csv -o model.json")]
pub struct Fit {
    /// A model, or a CSV file of arcs with the header parent,child
    structure: String,
    /// CSV, xlsx or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// Writes the model, in the format of the file's ending; may be repeated
    #[arg(short, long, value_name = "FILE", required_unless_present = "server")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    fit: FitFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Fit {
    pub async fn run(self) -> Result<()> {
        let outputs = ModelOutputs::new(&self.output, &self.tables)?;
        let backend = Backend::new(&self.job)?;
        let structure = Some(backend.structure(&self.structure).await?);
        let loaded = backend.load(&self.tables, &self.job).await?;
        let FitFlags { smoothing, size, seed } = self.fit;
        let spec = v1::FitSpec {
            data: Some(loaded.data.clone()),
            structure,
            max_table_cells: size.max_table_cells,
            smoothing,
            seed,
        };
        NewModel::write(&backend, loaded, backend.run(Kind::Fit(spec)).await?, &outputs)
            .await?
            .print(self.job.json, None)
    }
}
