//! `arcwright learn`

use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::Result;
use clap::{Args, ValueEnum};

use super::fit::{FitFlags, report_model};
use crate::backend::Backend;
use crate::files::ModelOutputs;
use crate::flags::{JobFlags, ScoreFlags, trimmed};

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    /// Greedy parents for each variable, among the earlier ones in --order
    K2,
    /// Greedy additions, removals and reversals of arcs
    Dag,
    /// K2 in the source's order, trying the source's arcs first
    K2Transfer,
    /// Greedy search from the source's graph, simplest moves first
    DagTransfer,
}

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright learn deliveries.csv -o model.json -o model.bif
  arcwright learn winter.csv --transfer model.json --max-parents 3
  arcwright learn file:///data/parts --server http://coordinator:7450 --min-workers 4")]
pub struct Learn {
    /// CSV or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// Writes the model, in the format of the file's ending; may be repeated
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    job: JobFlags,
}

/// How a network is learned.
#[derive(Args)]
#[command(next_help_heading = "Learning")]
pub struct SearchFlags {
    /// The search [default: dag, or with --transfer dag-transfer]
    #[arg(long)]
    algorithm: Option<Algorithm>,
    /// A model or a CSV file of arcs, from a related table
    #[arg(long, value_name = "SOURCE")]
    transfer: Option<String>,
    /// The most parents of one variable [default: no limit]
    #[arg(long, value_name = "N")]
    max_parents: Option<u32>,
    /// K2's order of the variables [default: the columns' order]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = trimmed)]
    order: Vec<String>,
    /// The seed of whatever is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    fit: FitFlags,
    #[command(flatten)]
    pub score: ScoreFlags,
}

impl SearchFlags {
    /// All but the data.
    pub async fn spec(&self, backend: &Backend) -> Result<v1::LearnSpec> {
        let algorithm = match self.algorithm {
            None => v1::Algorithm::Unspecified,
            Some(Algorithm::K2) => v1::Algorithm::K2,
            Some(Algorithm::Dag) => v1::Algorithm::Dag,
            Some(Algorithm::K2Transfer) => v1::Algorithm::K2Transfer,
            Some(Algorithm::DagTransfer) => v1::Algorithm::DagTransfer,
        };
        let transfer = match &self.transfer {
            Some(source) => Some(backend.structure(source).await?),
            None => None,
        };
        Ok(v1::LearnSpec {
            data: None,
            algorithm: algorithm.into(),
            score: Some(self.score.spec()),
            max_parents: self.max_parents,
            max_table_cells: self.fit.size.max_table_cells,
            smoothing: self.fit.smoothing,
            order: self.order.clone(),
            transfer,
            seed: self.seed,
        })
    }
}

impl Learn {
    pub async fn run(self) -> Result<()> {
        let outputs = ModelOutputs::new(&self.output, &self.tables)?;
        let backend = Backend::new(&self.job)?;
        let spec = self.search.spec(&backend).await?;
        let loaded = backend.load(&self.tables, &self.job).await?;
        let finished = backend.run(Kind::Learn(v1::LearnSpec { data: Some(loaded.data.clone()), ..spec })).await?;
        report_model(&backend, &loaded, finished, &outputs, self.job.json, &self.search.score.name()).await
    }
}
