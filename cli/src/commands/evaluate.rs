//! `arcwright evaluate`

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use arcwright_model::Format;
use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_rpc::{Failure, Result};
use clap::Args;
use serde_json::{Value, json};

use crate::backend::{Backend, stored_model};
use crate::flags::{JobFlags, LearnFlags, OnUnknown};
use crate::output;

#[derive(Args)]
#[command(
    override_usage = "arcwright evaluate [OPTIONS] MODEL TABLE...\n       arcwright evaluate [OPTIONS] --folds N [MODEL] TABLE...",
    after_help = "Examples:
  arcwright evaluate model.json next-month.csv --target late
  arcwright evaluate deliveries.csv --folds 5 --algorithm tan --target late"
)]
pub struct Evaluate {
    /// A model's file or model:ID, and then the tables. With --folds the model may be left out
    #[arg(required = true, value_name = "MODEL TABLE")]
    operands: Vec<String>,
    /// Judges each of N random parts by a model that is learned, or with MODEL fitted, from the others
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    folds: Option<u32>,
    /// What becomes of a state that the model has not seen
    #[arg(long, default_value = "missing", value_name = "HOW")]
    on_unknown: OnUnknown,
    #[command(flatten)]
    learning: LearnFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Evaluate {
    pub async fn run(self) -> Result<()> {
        let refuse = |message: &str| Err(Failure::invalid("BAD_OPTION", message));
        let names_a_model = |name: &str| {
            stored_model(name).is_some()
                || Format::from_path(Path::new(name)).is_ok_and(|format| format != Format::Arcs)
        };
        let (model, tables) = match &self.operands[..] {
            [model, tables @ ..] if self.folds.is_none() || names_a_model(model) => (Some(model), tables),
            tables => (None, tables),
        };
        if tables.is_empty() {
            return refuse("give a model and then a table, or --folds and a table");
        }
        let backend = Backend::new(&self.job)?;
        let learn = self.learning.spec(&backend).await?;
        let (target, seed) = (learn.target.clone(), learn.seed);
        let smoothing = learn.smoothing.filter(|_| self.folds.is_some());
        if model.is_some() && learn != (v1::LearnSpec { target: target.clone(), seed, smoothing, ..Default::default() })
        {
            return refuse("the flags for learning mean nothing to a given model; leave it out and add --folds");
        }
        let model_id = match model {
            Some(model) => backend.model_id(model).await?,
            None => String::new(),
        };
        let spec = v1::EvaluateSpec {
            data: Some(backend.load_for(learn.algorithm(), tables, &self.job).await?.data),
            model_id,
            learn: self.folds.map(|_| learn),
            folds: self.folds.unwrap_or_default(),
            target: target.clone(),
            refuse_unknown: self.on_unknown == OnUnknown::Error,
        };
        let result = backend.run(Kind::Evaluate(spec)).await?.result;
        output::notices(&result.notices);
        let evaluation = result.evaluation.clone().unwrap_or_default();
        if self.job.json {
            output::print_json(&as_json(&result, &evaluation, &target))
        } else {
            output::print(&as_text(&result, &evaluation, &target))
        }
    }
}

fn as_json(result: &v1::JobResult, evaluation: &v1::Evaluation, target: &str) -> Value {
    let by_variable = |figure: fn(&v1::evaluation::Accuracy) -> f64| {
        Value::from_iter(evaluation.accuracies.iter().map(|it| (it.variable.clone(), figure(it))))
    };
    let mut report = json!({
        "rows": result.rows,
        "log_likelihood": evaluation.log_likelihood,
        "impossible_rows": evaluation.impossible_rows,
        "accuracy": by_variable(|it| it.accuracy),
        "mean_accuracy": evaluation.mean_accuracy,
        "baseline": by_variable(|it| it.baseline),
        "notices": result.notices,
    });
    if !target.is_empty() {
        let mut confusion = json!({});
        evaluation.confusion.iter().for_each(|cell| confusion[&cell.actual][&cell.predicted] = json!(cell.rows));
        report["target"] =
            json!({"variable": target, "confusion": confusion, "log_loss": evaluation.log_loss, "auc": evaluation.auc});
    }
    report
}

fn as_text(result: &v1::JobResult, evaluation: &v1::Evaluation, target: &str) -> String {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let figure = |value: Option<f64>| value.map_or_else(|| "none".to_owned(), |value| format!("{value:.4}"));
    let mut rows = vec![["VARIABLE", "ACCURACY", "COMMONEST STATE"].map(String::from).to_vec()];
    rows.extend(
        evaluation.accuracies.iter().map(|it| vec![it.variable.clone(), percent(it.accuracy), percent(it.baseline)]),
    );
    let mut text = format!(
        "{}\n\n{} rows; mean accuracy {}",
        output::aligned(&rows),
        result.rows,
        percent(evaluation.mean_accuracy())
    );
    text.extend(evaluation.log_likelihood.map(|mean| format!("; log-likelihood {mean:.4} a row")));
    if evaluation.impossible_rows > 0.0 {
        text += &format!(", without {} rows that the model rules out", evaluation.impossible_rows);
    }
    if !target.is_empty() {
        let counts: HashMap<_, _> =
            evaluation.confusion.iter().map(|it| ((&it.actual, &it.predicted), it.rows)).collect();
        let states: BTreeSet<&String> = counts.keys().flat_map(|&(actual, predicted)| [actual, predicted]).collect();
        let count = |actual, predicted| {
            counts.get(&(actual, predicted)).map_or(0.0, |rows| (rows * 100.0).round() / 100.0).to_string()
        };
        let mut rows =
            vec![[format!("{target} \\ PREDICTED")].into_iter().chain(states.iter().copied().cloned()).collect()];
        rows.extend(
            states.iter().map(|&actual| {
                [actual.clone()].into_iter().chain(states.iter().map(|&it| count(actual, it))).collect()
            }),
        );
        text += &format!(
            "\n\n{}\n\nlog-loss {}; AUC {}",
            output::aligned(&rows),
            figure(evaluation.log_loss),
            figure(evaluation.auc)
        );
    }
    text
}
