//! `arcwright fit`, and the report on a new model that it shares with `learn`.

use std::path::PathBuf;

use arcwright_model::Structure;
use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::Result;
use clap::Args;
use serde_json::json;

use super::show::{graph_json, graph_text};
use crate::backend::{Backend, Finished, Loaded};
use crate::files::ModelOutputs;
use crate::flags::{JobFlags, TableSizeFlags};
use crate::output;

#[derive(Args)]
pub struct FitFlags {
    /// The count added to each cell of a probability table [default: 1 / the variable's states]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    pub smoothing: Option<f64>,
    #[command(flatten)]
    pub size: TableSizeFlags,
}

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright fit arcs.csv deliveries.csv -o model.json")]
pub struct Fit {
    /// A model, or a CSV file of arcs with the header parent,child
    structure: String,
    /// CSV or Parquet files, folders of them, URLs, dataset:ID, or - for standard input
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
        let (smoothing, max_table_cells) = (self.fit.smoothing, self.fit.size.max_table_cells);
        let spec = v1::FitSpec { data: Some(loaded.data.clone()), structure, max_table_cells, smoothing };
        report_model(&backend, &loaded, backend.run(Kind::Fit(spec)).await?, &outputs, self.job.json, "").await
    }
}

/// Writes the model that a job made, and prints it.
pub async fn report_model(
    backend: &Backend,
    loaded: &Loaded,
    Finished { id, mut result, progress }: Finished,
    outputs: &ModelOutputs,
    as_json: bool,
    score_name: &str,
) -> Result<()> {
    let network = backend.network(&result.model_id).await?;
    result.notices.extend(outputs.write(&network)?);
    output::notices(&result.notices);
    let graph = Structure::Network(network);
    if !as_json {
        let score = result.score.map(|score| format!(", {score_name} score {score:.2}")).unwrap_or_default();
        output::print(&format!("{}, from {} rows{score}", graph_text(&graph), result.rows))?;
        if backend.is_remote() {
            output::print(&format!("Stored as model:{}, from dataset:{}", result.model_id, loaded.data.dataset_id))?;
        }
        return Ok(());
    }
    let timing = result.timing.unwrap_or_default();
    let mut report = graph_json(&graph);
    let mut add = |key: &str, value| report[key] = value;
    add("rows", json!(result.rows));
    add("notices", json!(result.notices));
    if let Some(score) = result.score {
        add("score", json!(score));
        add("stop_reason", json!(result.stop_reason));
        add("steps", json!(progress.steps));
        add("families_scored", json!(result.families_scored));
    }
    add("worker_rounds", json!(progress.worker_rounds));
    add("rows_scanned", json!(progress.rows_scanned));
    add("retried_requests", json!(progress.retried_requests));
    add("bytes_received", json!(progress.bytes_received));
    add("workers", json!(progress.workers));
    add("shards", json!(progress.shards));
    add(
        "timing",
        json!({
            "read_seconds": loaded.seconds + timing.read_seconds,
            "search_seconds": timing.search_seconds,
            "load_seconds": timing.load_seconds,
            "fit_seconds": timing.fit_seconds,
        }),
    );
    if backend.is_remote() {
        add("job_id", json!(id));
        add("dataset_id", json!(loaded.data.dataset_id));
        add("model_id", json!(result.model_id));
    }
    output::print_json(&report)
}
