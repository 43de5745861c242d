//! What the services share: conversions, errors as statuses, transport, and the worker's trait.

pub mod access;
pub mod calls;
pub mod convert;
mod data_roots;
mod failure;
pub mod paging;
pub mod pool;
mod remote_models;
mod remote_worker;
pub mod transport;
pub mod worker;

pub use data_roots::DataRoots;
pub use failure::{Failure, Result};
pub use remote_models::export_model;
pub use remote_worker::RemoteWorker;

/// A worker and its coordinator must agree on this.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Streams cut their content into parts of this size, well under the 4 MiB that clients accept.
pub const PART_BYTES: usize = 1 << 20;

/// Locks a mutex. Its holders only move values, so a panic elsewhere leaves nothing half-changed.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
