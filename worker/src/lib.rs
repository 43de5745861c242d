//! Holds dataset shards and their cached statistics, and counts and scores on request.
//! It keeps nothing that cannot be rebuilt.

mod drawing;
mod judging;
mod loading;
mod local;
mod membership;
mod merging;
mod rows;
mod service;

pub use local::{LocalWorker, WorkerOptions};
pub use membership::CoordinatorLink;
pub use service::{SERVICE_NAME, routes};
