//! Graphs, Bayesian networks and their files.

mod dag;
mod error;
mod files;
mod network;
mod structure;

pub use dag::{Cycle, Dag};
pub use error::ModelError;
pub use files::{Format, read_network, read_structure, write_network};
pub use network::Network;
pub use structure::{ArcList, Structure};
