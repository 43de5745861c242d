//! Posteriors, completions and samples from a model, and judging it on rows.
//!
//! Everything here runs on the calling thread, and an answer depends on its own row alone. So callers may cut a
//! table into batches as they like, and work on them in parallel.

mod blanket;
mod compiled;
mod complete;
mod cost;
mod error;
mod evidence;
mod exact;
mod judge;
mod judgement;
mod message_passing;
mod predict;
mod query;
mod random;
mod redraw;
mod rows;
mod sampling;
mod solver;

pub use compiled::{CompiledModel, DEFAULT_MEMORY_BUDGET};
pub use complete::{Completions, Fill, Imputation, Samples};
pub use error::InferenceError;
pub use evidence::Likelihood;
pub use judge::Judge;
pub use judgement::{Judgement, ScoreBin, TargetJudgement, VariableJudgement};
pub use message_passing::{Contribution, Explanation, Message, MessagePassing, WeightyRow, choose_dilation};
pub use predict::{Posteriors, posterior_layout, posterior_width};
pub use query::{Answer, Completion, Observations, Query};
pub use rows::{Outcome, Rows, most_probable};
