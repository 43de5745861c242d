//! The crate as its callers see it.

mod chunks;
mod columns;
mod csv_files;
mod folders;
mod fuzz;
mod notations;
mod packed_files;
mod parquet_files;
mod profile;
mod quantiles;
mod shared_data;
mod support;
mod target_cuts;
