//! Graphs, networks and their files, through the crate's public interface.

mod bif;
mod differences;
mod files;
mod fuzz;
mod graphs;
mod instances;
mod other_formats;
mod peers;
mod properties;
mod samples;
mod shared_data;
