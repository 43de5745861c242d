//! Graphs, networks and their files, through the crate's public interface.

mod bif;
mod files;
mod graphs;
mod peers;
mod properties;
mod samples;
mod shared_data;
