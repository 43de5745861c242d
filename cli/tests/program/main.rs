//! Drives the real program: its commands, its servers, and clusters of its processes.

mod bad_input;
mod cluster;
mod faults;
mod import;
mod inference;
mod learning;
mod predictor;
mod public_data;
mod service;
mod support;
