//! The inference service. A command that runs without a server calls the same [`ServedModel`] in its own process.

mod batch;
pub mod column;
mod compiled;
mod evidence;
mod messages;
mod models;
mod notes;
mod query;
mod sample;
mod served;
mod service;
mod sources;

pub use batch::batch_rows;
pub use models::{AliasChanges, ModelSource, Models};
pub use notes::{has_answer, unknown_state_note};
pub use served::ServedModel;
pub use service::{SERVICE_NAME, service};
pub use sources::{CoordinatorModels, FileModels};

/// What an answer may take of the 4 MiB that clients accept. The rest is for the id and the model's name.
const ANSWER_BYTES: usize = (4 << 20) - (8 << 10);

/// How many requests, or blocks of a table, are worked on at once for one caller.
pub fn work_ahead() -> usize {
    2 * rayon::current_num_threads()
}
