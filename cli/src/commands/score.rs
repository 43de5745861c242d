//! `arcwright score`

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::Result;
use clap::Args;
use serde_json::json;

use crate::backend::Backend;
use crate::flags::{JobFlags, ScoreFlags, TableSizeFlags};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright score model.json deliveries.csv --score bdeu --ess 10")]
pub struct Score {
    /// A model, or a CSV file of arcs with the header parent,child
    structure: String,
    /// CSV, xlsx or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    #[command(flatten)]
    size: TableSizeFlags,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Score {
    pub async fn run(self) -> Result<()> {
        let backend = Backend::new(&self.job)?;
        let structure = Some(backend.structure(&self.structure).await?);
        let data = Some(backend.load(&self.tables, &self.job).await?.data);
        let spec = v1::ScoreSpec {
            data,
            structure,
            score: Some(self.score.spec()),
            max_table_cells: self.size.max_table_cells,
        };
        let result = backend.run(Kind::Score(spec)).await?.result;
        output::notices(&result.notices);
        if self.job.json {
            output::print_json(&json!({"score": result.score, "rows": result.rows, "notices": result.notices}))
        } else {
            output::print(&result.score().to_string())
        }
    }
}
