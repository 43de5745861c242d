//! The flags of the commands that ask a model.

use std::collections::BTreeMap;

use arcwright_inference::DEFAULT_MEMORY_BUDGET;
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use bytesize::ByteSize;
use clap::{Args, ValueEnum};

use super::{ReadFlags, ServerFlags, trimmed};
use crate::output;

#[derive(Args)]
pub struct BudgetFlag {
    /// The most memory for one exact answer; beyond it, sampling takes over [default: 1GiB]
    #[arg(long, env = "ARCWRIGHT_MEMORY_BUDGET", value_name = "SIZE", help_heading = "Memory")]
    memory_budget: Option<ByteSize>,
}

impl BudgetFlag {
    pub fn bytes(&self) -> u64 {
        self.memory_budget.map_or(DEFAULT_MEMORY_BUDGET, |size| size.0)
    }

    pub fn note_that_server_decides(&self) {
        if self.memory_budget.is_some() {
            output::notices(&["with --server, the server's own --memory-budget holds".to_owned()]);
        }
    }
}

#[derive(Args)]
pub struct InferenceFlags {
    #[command(flatten)]
    pub server: ServerFlags,
    #[command(flatten)]
    pub budget: BudgetFlag,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OnUnknown {
    /// The command fails
    Error,
    /// The variable is unobserved, and a note names the value
    Missing,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BlankMeaning {
    /// It says nothing
    Unobserved,
    /// It is evidence of the variable's missing state, where the model has one
    State,
}

/// How the rows of a table become evidence.
#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct RowFlags {
    #[command(flatten)]
    pub read: ReadFlags,
    /// Takes no evidence from these variables' columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    pub ignore: Vec<String>,
    /// A text that means a missing cell, besides the model's own; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub missing_marker: Vec<String>,
    /// What becomes of a state that the model has not seen
    #[arg(long, default_value = "missing", value_name = "HOW")]
    pub on_unknown: OnUnknown,
    /// The seed of whatever is random
    #[arg(long, default_value_t = 0, value_name = "N", help_heading = None)]
    pub seed: u64,
}

#[derive(Args)]
#[command(next_help_heading = "Evidence")]
pub struct EvidenceFlags {
    /// An observed state, or a number for a binned variable; may be repeated
    #[arg(long, value_name = "X=x", value_parser = assignment)]
    given: Vec<(String, String)>,
    /// Sets a variable, so that it no longer depends on its parents; may be repeated
    #[arg(long = "do", value_name = "X=x", value_parser = assignment)]
    interventions: Vec<(String, String)>,
    /// Soft evidence: how likely what was seen is under each state; may be repeated
    #[arg(long, value_name = "X=a:0.8,b:0.2", value_parser = likelihood)]
    likelihood: Vec<(String, v1::Likelihood)>,
    /// What becomes of a given state that the model has not seen
    #[arg(long, default_value = "error", value_name = "HOW")]
    on_unknown: OnUnknown,
}

impl EvidenceFlags {
    pub fn spec(self) -> Result<v1::Evidence> {
        let on_unknown = match self.on_unknown {
            OnUnknown::Error => v1::OnUnknown::Error,
            OnUnknown::Missing => v1::OnUnknown::Missing,
        };
        let refuse = |message| Failure::invalid("BAD_OPTION", message);
        Ok(v1::Evidence {
            given: once_each(self.given).map_err(refuse)?,
            interventions: once_each(self.interventions).map_err(refuse)?,
            likelihoods: once_each(self.likelihood).map_err(refuse)?,
            on_unknown: on_unknown.into(),
        })
    }
}

/// Refuses a name that comes with two different values.
fn once_each<T: PartialEq>(pairs: Vec<(String, T)>) -> Result<BTreeMap<String, T>, String> {
    let mut map = BTreeMap::new();
    for (name, value) in pairs {
        if map.get(&name).is_some_and(|earlier| *earlier != value) {
            return Err(format!("{name:?} is given twice, with different values"));
        }
        map.insert(name, value);
    }
    Ok(map)
}

/// Splits at the first `=`, since states such as `<=50K` have one of their own.
fn assignment(text: &str) -> Result<(String, String), String> {
    let (variable, state) = text.split_once('=').ok_or("write it as X=x")?;
    Ok((variable.trim().to_owned(), state.to_owned()))
}

/// A comma ends a state's weight only after `:number`, since states such as `(1,5]` have one of their own.
fn likelihood(text: &str) -> Result<(String, v1::Likelihood), String> {
    const FORM: &str = "write it as X=a:0.8,b:0.2";
    let (variable, list) = assignment(text).map_err(|_| FORM)?;
    let (mut weights, mut pending) = (Vec::new(), String::new());
    for piece in list.split(',') {
        pending.push_str(piece);
        match pending.rsplit_once(':').and_then(|(state, weight)| Some((state, weight.trim().parse::<f64>().ok()?))) {
            Some((state, weight)) => {
                weights.push((state.trim().to_owned(), weight));
                pending.clear();
            }
            None => pending.push(','),
        }
    }
    if pending.is_empty() { Ok((variable, v1::Likelihood { weights: once_each(weights)? })) } else { Err(FORM.into()) }
}
