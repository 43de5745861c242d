//! Drives the real program: its commands, its servers, and clusters of its processes.

mod aliases;
mod bad_input;
mod cluster;
mod comparing;
mod docs;
mod durability;
mod evaluation;
mod faults;
mod import;
mod incomplete;
mod inference;
mod learning;
mod limits;
mod message_passing;
mod predictor;
mod public_data;
mod released_formats;
mod s3;
mod security;
mod service;
mod store_faults;
mod supervision;
mod support;
mod tables_columns;
mod tables_files;
mod tables_pitfalls;
