//! How a model is learned.

use std::path::Path;
use std::time::Duration;

use arcwright_model::read_arcs;
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use clap::{Args, ValueEnum};

use super::{ScoreFlags, TableSizeFlags, trimmed};
use crate::backend::Backend;
use crate::files::unreadable;

#[derive(Clone, Copy, ValueEnum)]
enum Algorithm {
    /// Search over the variables' orders, which finds the best graphs
    OrderSearch,
    /// Greedy additions, removals and reversals of arcs
    Dag,
    /// The same, continued through worsening moves
    Tabu,
    /// Greedy parents for each variable, among the earlier ones in --order
    K2,
    /// The tree-augmented naive Bayes classifier for --target
    Tan,
    /// Transfer of the source's tables as well as its graph
    Adapt,
    /// Greedy search from the source's graph, simplest moves first
    DagTransfer,
    /// K2 in the source's order, trying the source's arcs first
    K2Transfer,
    /// No network: messages pass through the training rows, which the model holds
    MessagePassing,
}

#[derive(Clone, Copy, ValueEnum)]
enum Combine {
    /// A row counts for less with each attribute in which it differs from the evidence
    Product,
    /// The article's procedure: each evidence value starts a wave, and the waves are added
    Sum,
}

#[derive(Args)]
#[command(next_help_heading = "Message passing")]
struct MessageFlags {
    /// What a row does with several evidence values [default: product]
    #[arg(long, value_name = "HOW")]
    combine: Option<Combine>,
    /// What a message is multiplied by, above 0 and below 1 [default: 0.5 for sum; chosen from the data for product]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    dilation: Option<f64>,
}

#[derive(Args)]
pub struct FitFlags {
    /// The count added to each cell of a probability table [default: 1 / the variable's states]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    pub smoothing: Option<f64>,
    #[command(flatten)]
    pub size: TableSizeFlags,
    /// The seed of whatever is random
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Learning")]
pub struct LearnFlags {
    /// The search [default: order-search; with --transfer adapt, or dag-transfer from a list of arcs]
    #[arg(long)]
    algorithm: Option<Algorithm>,
    /// A model or a CSV file of arcs, from a related table
    #[arg(long, value_name = "SOURCE")]
    transfer: Option<String>,
    /// The variable that matters most
    #[arg(long, value_name = "X")]
    pub target: Option<String>,
    /// The most parents of one variable [default: no limit]
    #[arg(long, value_name = "N")]
    max_parents: Option<u32>,
    /// K2's order of the variables [default: the columns' order]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = trimmed)]
    order: Vec<String>,
    /// Further tries from random starts [default: none, or for order-search until they stop paying]
    #[arg(long, value_name = "N")]
    restarts: Option<u32>,
    /// Repeats the search on N resamples, and keeps the arcs that most of them have
    #[arg(long, value_name = "N")]
    bootstrap: Option<u32>,
    /// The confidence that an arc must pass [default: estimated from the confidences]
    #[arg(long, value_name = "SHARE", requires = "bootstrap")]
    threshold: Option<f64>,
    /// Settles for the best graph so far after this long, in seconds or like 5m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    time_limit: Option<f64>,
    #[command(flatten)]
    fit: FitFlags,
    #[command(flatten)]
    pub score: ScoreFlags,
    #[command(flatten)]
    knowledge: KnowledgeFlags,
    #[command(flatten)]
    messages: MessageFlags,
}

#[derive(Args)]
#[command(next_help_heading = "What is already known")]
struct KnowledgeFlags {
    /// An arc from A to B that must be there, or a CSV file of them; may be repeated
    #[arg(long, value_name = "A:B")]
    require: Vec<String>,
    /// An arc from A to B that may not be there, or a CSV file of them; may be repeated
    #[arg(long, value_name = "A:B")]
    forbid: Vec<String>,
    /// The only arcs that may be there, each as A:B or in a CSV file; may be repeated
    #[arg(long, value_name = "A:B")]
    allow: Vec<String>,
    /// Groups of variables, earliest first; no arc leads to an earlier one; may be repeated
    #[arg(long, value_name = "A,B;C,D", value_delimiter = ';')]
    tiers: Vec<String>,
}

impl LearnFlags {
    /// All but the data.
    pub async fn spec(&self, backend: &Backend) -> Result<v1::LearnSpec> {
        let algorithm = match self.algorithm {
            None => v1::Algorithm::Unspecified,
            Some(Algorithm::OrderSearch) => v1::Algorithm::OrderSearch,
            Some(Algorithm::Dag) => v1::Algorithm::Dag,
            Some(Algorithm::Tabu) => v1::Algorithm::Tabu,
            Some(Algorithm::K2) => v1::Algorithm::K2,
            Some(Algorithm::Tan) => v1::Algorithm::Tan,
            Some(Algorithm::Adapt) => v1::Algorithm::Adapt,
            Some(Algorithm::DagTransfer) => v1::Algorithm::DagTransfer,
            Some(Algorithm::K2Transfer) => v1::Algorithm::K2Transfer,
            Some(Algorithm::MessagePassing) => v1::Algorithm::MessagePassing,
        };
        let combine = match self.messages.combine {
            None => v1::Combine::Unspecified,
            Some(Combine::Product) => v1::Combine::Product,
            Some(Combine::Sum) => v1::Combine::Sum,
        };
        let transfer = match &self.transfer {
            Some(source) => Some(backend.structure(source).await?),
            None => None,
        };
        Ok(v1::LearnSpec {
            data: None,
            algorithm: algorithm.into(),
            score: Some(self.score.spec()).filter(|score| *score != v1::Score::default()),
            max_parents: self.max_parents,
            max_table_cells: self.fit.size.max_table_cells,
            smoothing: self.fit.smoothing,
            order: self.order.clone(),
            transfer,
            seed: self.fit.seed,
            restarts: self.restarts,
            target: self.target.clone().unwrap_or_default(),
            constraints: Some(self.knowledge.spec()?).filter(|constraints| *constraints != v1::Constraints::default()),
            bootstrap: self.bootstrap,
            threshold: self.threshold,
            time_limit_seconds: self.time_limit,
            combine: combine.into(),
            dilation: self.messages.dilation,
        })
    }
}

impl KnowledgeFlags {
    fn spec(&self) -> Result<v1::Constraints> {
        let names =
            |tier: &String| tier.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Ok(v1::Constraints {
            required: arcs("--require", &self.require)?,
            forbidden: arcs("--forbid", &self.forbid)?,
            allowed: arcs("--allow", &self.allow)?,
            only_allowed: !self.allow.is_empty(),
            tiers: self.tiers.iter().map(|tier| v1::constraints::Tier { variables: names(tier) }).collect(),
        })
    }
}

/// Each value is a CSV file, or arcs like `A:B` with commas between them.
fn arcs(flag: &str, values: &[String]) -> Result<Vec<v1::Arc>> {
    let mut arcs = Vec::new();
    for value in values {
        if Path::new(value).is_file() || value.to_lowercase().ends_with(".csv") {
            let bytes = std::fs::read(value).map_err(|error| unreadable(value, &error))?;
            arcs.extend(read_arcs(&bytes).map_err(|error| Failure::from(error).at(value))?);
            continue;
        }
        for arc in value.split(',') {
            let [parent, child] = arc.split(':').collect::<Vec<_>>()[..] else {
                return Err(Failure::invalid(
                    "BAD_OPTION",
                    format!("{flag}: {arc:?} is neither like A:B nor a CSV file of arcs"),
                ));
            };
            arcs.push((parent.trim().to_owned(), child.trim().to_owned()));
        }
    }
    Ok(arcs.into_iter().map(|(parent, child)| v1::Arc { parent, child }).collect())
}

fn seconds(text: &str) -> Result<f64, humantime::DurationError> {
    text.parse().or_else(|_| humantime::parse_duration(text).map(|duration: Duration| duration.as_secs_f64()))
}
