//! `arcwright query`

use arcwright_proto::v1;
use arcwright_rpc::Result;
use clap::Args;
use serde_json::{Map, Value, json};

use super::explanation;
use crate::flags::{EvidenceFlags, InferenceFlags};
use crate::inference::Asker;
use crate::output;

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright query model.json --target late --given weather=snow
  arcwright query model.json --do carrier=express --most-probable --json
  arcwright query rows.json --target late --given weather=snow --explain")]
pub struct Query {
    /// A model's file, or with --server model:ID
    model: String,
    /// A variable whose posterior is wanted; may be repeated [default: every unobserved one]
    #[arg(long, value_name = "X")]
    target: Vec<String>,
    /// Also gives the most probable states of all unobserved variables together
    #[arg(long)]
    most_probable: bool,
    /// Shows why a message-passing model answers so: what each hop brought, or the training rows that weighed most
    #[arg(long)]
    explain: bool,
    /// The seed, if sampling takes over
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    evidence: EvidenceFlags,
    #[command(flatten)]
    inference: InferenceFlags,
}

impl Query {
    pub async fn run(self) -> Result<()> {
        let evidence = Some(self.evidence.spec()?);
        let query = v1::Query {
            targets: self.target,
            evidence,
            most_probable: self.most_probable,
            seed: self.seed,
            explain: self.explain,
        };
        let answer = Asker::open(&self.model, &self.inference).await?.query(query).await?;
        output::notices(&answer.notices);
        if self.json { output::print_json(&as_json(answer)) } else { output::print(&as_text(answer)) }
    }
}

fn as_json(answer: v1::QueryAnswer) -> Value {
    let posterior = |v1::Posterior { variable, states, probabilities, explanation }| {
        let probabilities: Map<_, _> = states.into_iter().zip(probabilities.into_iter().map(Value::from)).collect();
        let mut posterior = json!({ "variable": variable, "probabilities": probabilities });
        explanation.iter().for_each(|why| posterior["explanation"] = explanation::as_json(why));
        posterior
    };
    let exact = answer.exact();
    let posteriors: Vec<_> = answer.posteriors.into_iter().map(posterior).collect();
    let mut report = json!({ "posteriors": posteriors, "exact": exact, "notices": answer.notices });
    for (key, number) in [("log_evidence", answer.log_evidence), ("standard_error", answer.standard_error)] {
        if let Some(number) = number {
            report[key] = json!(number);
        }
    }
    if let Some(completion) = answer.most_probable {
        report["most_probable"] = json!(completion.states);
        report["most_probable_log_probability"] = json!(completion.log_probability);
    }
    if !answer.ambiguous_arcs.is_empty() {
        let arcs = answer.ambiguous_arcs.iter().map(|arc| json!({ "parent": arc.parent, "child": arc.child }));
        report["ambiguous_arcs"] = arcs.collect();
    }
    report
}

fn as_text(answer: v1::QueryAnswer) -> String {
    let mut rows = Vec::new();
    let explanations: Vec<_> = answer.posteriors.iter().filter_map(explanation::as_text).collect();
    for v1::Posterior { mut variable, states, probabilities, .. } in answer.posteriors {
        for (state, probability) in states.into_iter().zip(probabilities) {
            rows.push(vec![std::mem::take(&mut variable), state, shown(probability)]);
        }
    }
    let mut parts = vec![output::aligned(&rows)];
    parts.extend(explanations);
    if let Some(v1::Completion { states, log_probability }) = answer.most_probable {
        let rows: Vec<_> = states.into_iter().map(|(variable, state)| vec![variable, state]).collect();
        let probability = shown_from_log(log_probability);
        parts.push(format!("Most probable together, with probability {probability}:\n{}", output::aligned(&rows)));
    }
    parts.extend(answer.log_evidence.map(|log| format!("Probability of the evidence: {}", shown_from_log(log))));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

/// Four decimals, unless they would hide a probability above 0.
pub(super) fn shown(probability: f64) -> String {
    if probability > 0.0 && probability < 1e-4 { format!("{probability:.2e}") } else { format!("{probability:.4}") }
}

fn shown_from_log(log: f64) -> String {
    if log.exp().is_normal() { shown(log.exp()) } else { format!("exp({log:.2})") }
}
