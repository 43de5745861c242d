//! The report on a model that `learn` or `fit` has made.

use arcwright_model::Structure;
use arcwright_proto::v1;
use arcwright_rpc::Result;
use arcwright_rpc::convert::results::arc_details;
use serde_json::{Value, json};

use super::inspect::{columns_json, columns_text};
use super::show::{arc_json, outline_json, outline_text};
use crate::backend::{Backend, Finished, Loaded, Outline};
use crate::files::ModelOutputs;
use crate::output;

const COLUMNS_SHOWN: usize = 50;
const DIFFERENCES_SHOWN: usize = 10;

pub struct NewModel {
    outline: Outline,
    loaded: Loaded,
    job: Finished,
    is_stored: bool,
}

impl NewModel {
    pub async fn write(backend: &Backend, loaded: Loaded, mut job: Finished, outputs: &ModelOutputs) -> Result<Self> {
        let outline = if outputs.is_empty() {
            backend.outline(&job.result.model_id).await?
        } else {
            let model = backend.model(&job.result.model_id).await?;
            job.result.notices.extend(outputs.write(&model)?);
            Outline::of(&model)
        };
        output::notices(&job.result.notices);
        Ok(Self { outline, loaded, job, is_stored: backend.is_remote() })
    }

    pub fn print(&self, as_json: bool, target: Option<&str>) -> Result<()> {
        let target = target.filter(|_| matches!(self.outline, Outline::Graph(_)));
        if as_json { output::print_json(&self.json(target)) } else { output::print(&self.text(target).join("\n")) }
    }

    fn pairs(&self) -> &[v1::ArcDetail] {
        self.job.result.bootstrap.as_ref().map_or(&[], |bootstrap| &bootstrap.pairs)
    }

    fn text(&self, target: Option<&str>) -> Vec<String> {
        let result = &self.job.result;
        let shown = &result.columns[..result.columns.len().min(COLUMNS_SHOWN)];
        let more = (result.column_count as usize).saturating_sub(shown.len());
        let more = if more == 0 { String::new() } else { format!("and {more} more columns, which inspect lists\n") };
        let mut lines = vec![columns_text(shown), more, outline_text(&self.outline, self.pairs())];
        let weight = result.weight.map(|weight| format!(" of total weight {weight:.2}")).unwrap_or_default();
        let score = result.score.map(|score| format!(", with a score of {score:.2}")).unwrap_or_default();
        lines.push(format!("From {} rows{weight}{score}.", result.rows));
        if let Some(v1::Bootstrap { resamples, threshold, .. }) = &result.bootstrap {
            lines.push(format!("The arcs are those with a confidence above {threshold:.3} in {resamples} resamples."));
        }
        lines.extend(result.inference_cost.map(|cost| {
            match cost.clique_cells {
                Some(cells) => format!("Exact inference works through at most {cells:.0} cells for a query."),
                None => "Exact inference would pass the default memory budget for some queries, which will be sampled."
                    .to_owned(),
            }
        }));
        if let Some(target) = target {
            let blanket =
                if result.markov_blanket.is_empty() { "empty".to_owned() } else { result.markov_blanket.join(", ") };
            lines.push(output::printable(&format!("The Markov blanket of {target} is {blanket}.")).into_owned());
        }
        if !result.differences.is_empty() {
            let row =
                |it: &v1::SourceDifference| vec![it.variable.clone(), format!("{:.1}", it.gain), it.rows.to_string()];
            let heading = ["DIFFERS FROM THE SOURCE", "GAIN", "ROWS"].map(String::from).to_vec();
            let rows: Vec<_> =
                [heading].into_iter().chain(result.differences.iter().take(DIFFERENCES_SHOWN).map(row)).collect();
            lines.push(format!("\n{}", output::aligned(&rows)));
        }
        if self.is_stored {
            lines.push(format!("Stored as model:{}, from dataset:{}", result.model_id, self.loaded.data.dataset_id));
        }
        lines
    }

    fn json(&self, target: Option<&str>) -> Value {
        let Finished { id, result, progress } = &self.job;
        let timing = result.timing.unwrap_or_default();
        let mut report = outline_json(&self.outline);
        let mut add = |key: &str, value: Value| report[key] = value;
        if let Some(v1::Bootstrap { resamples, threshold, pairs }) = &result.bootstrap
            && let Outline::Graph(Structure::Network(network)) = &self.outline
        {
            add("arcs", arc_details(network, pairs).iter().map(arc_json).collect());
            let pair = |it: &v1::ArcDetail| json!({"parent": it.parent, "child": it.child, "confidence": it.confidence, "direction_confidence": it.direction_confidence});
            add(
                "bootstrap",
                json!({"resamples": resamples, "threshold": threshold, "pairs": Value::from_iter(pairs.iter().map(pair))}),
            );
        }
        add("rows", json!(result.rows));
        result.weight.into_iter().for_each(|weight| add("weight", json!(weight)));
        add("columns", columns_json(&result.columns));
        add("notices", json!(result.notices));
        if let Some(cost) = result.inference_cost {
            add("inference", json!({"exact": cost.exact, "clique_cells": cost.clique_cells}));
        }
        target.into_iter().for_each(|_| add("markov_blanket", json!(result.markov_blanket)));
        if !result.differences.is_empty() {
            let difference = |it: &v1::SourceDifference| json!({"variable": it.variable, "gain": it.gain, "rows": it.rows, "source_weight": it.source_weight});
            add("differences", result.differences.iter().map(difference).collect());
        }
        if !result.stop_reason.is_empty() {
            add("score", json!(result.score));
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
        let v1::Timing { search_seconds, load_seconds, fit_seconds, .. } = timing;
        let read_seconds = self.loaded.seconds + timing.read_seconds;
        add(
            "timing",
            json!({"read_seconds": read_seconds, "search_seconds": search_seconds, "load_seconds": load_seconds, "fit_seconds": fit_seconds}),
        );
        if self.is_stored {
            add("job_id", json!(id));
            add("dataset_id", json!(self.loaded.data.dataset_id));
            add("model_id", json!(result.model_id));
        }
        report
    }
}
