//! Graphs, Bayesian networks and their files.

mod dag;
mod error;
mod network;
mod structure;

pub use dag::{Cycle, Dag};
pub use error::ModelError;
pub use network::Network;
pub use structure::{ArcList, Structure};
