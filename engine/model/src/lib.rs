//! Graphs, Bayesian networks, instance graphs and their files.

mod dag;
mod difference;
mod equivalence;
mod error;
mod files;
mod instances;
mod model;
mod network;
mod structure;
mod training;
mod weighted_rows;

pub use dag::{Cycle, Dag};
pub use difference::{ArcChanges, overlap, shd};
pub use error::ModelError;
pub use files::{Format, read_arcs, read_model, read_network, read_structure, write_model, write_network};
pub use instances::{Combine, InstanceGraph};
pub use model::Model;
pub use network::Network;
pub use structure::{ArcList, Structure};
pub use training::Training;
pub use weighted_rows::WeightedRows;
