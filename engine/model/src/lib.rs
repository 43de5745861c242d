//! Graphs, Bayesian networks and their files.

mod dag;
mod difference;
mod equivalence;
mod error;
mod files;
mod network;
mod structure;
mod training;

pub use dag::{Cycle, Dag};
pub use difference::{ArcChanges, overlap, shd};
pub use error::ModelError;
pub use files::{Format, read_arcs, read_network, read_structure, write_network};
pub use network::Network;
pub use structure::{ArcList, Structure};
pub use training::Training;
