//! The flags that several commands share.

mod data;
mod inference;
mod learning;
mod listening;
mod scoring;

use std::path::PathBuf;

use arcwright_rpc::Result;
use arcwright_worker::WorkerOptions;
use bytesize::ByteSize;
use clap::Args;

pub use data::{DataFlags, ReadFlags};
pub use inference::{BlankMeaning, BudgetFlag, EvidenceFlags, InferenceFlags, OnUnknown, RowFlags};
pub use learning::{FitFlags, LearnFlags};
pub use listening::ListenFlags;
pub use scoring::{ScoreFlags, TableSizeFlags};

use crate::backend::Remote;

#[derive(Args)]
pub struct ServerFlags {
    /// Runs on this server, such as http://host:7450
    #[arg(long, env = "ARCWRIGHT_SERVER", value_name = "URL", help_heading = "Where it runs")]
    pub server: Option<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

/// How a client reaches its server.
#[derive(Args)]
pub struct ConnectionFlags {
    /// The folder with ca.pem and client.token, for a server that has credentials
    #[arg(long, global = true, env = "ARCWRIGHT_CREDENTIALS", value_name = "DIR", help_heading = "Where it runs")]
    pub credentials: Option<PathBuf>,
    /// How long to wait for a server that is away [default: 600 once it has answered, and before that 0]
    #[arg(
        long,
        global = true,
        env = "ARCWRIGHT_RECONNECT_TIME",
        value_name = "SECONDS",
        help_heading = "Where it runs"
    )]
    pub reconnect_time: Option<u64>,
}

impl ServerFlags {
    pub fn remote(&self) -> Result<Option<Remote>> {
        self.server
            .as_deref()
            .filter(|url| !url.is_empty())
            .map(|url| Remote::connect(url, &self.connection))
            .transpose()
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Memory")]
pub struct MemoryFlags {
    /// The most memory that counting may use, such as 2GiB [default: the machine's or the container's]
    #[arg(long, env = "ARCWRIGHT_MEMORY_LIMIT", value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// The most memory for cached statistics, within that limit [default: 512MiB]
    #[arg(long, env = "ARCWRIGHT_CACHE_SIZE", value_name = "SIZE")]
    cache_size: Option<ByteSize>,
}

impl MemoryFlags {
    pub fn worker_options(&self) -> WorkerOptions {
        WorkerOptions { memory_limit: self.memory_limit.map(|it| it.0), cache_bytes: self.cache_size.map(|it| it.0) }
    }
}

/// The flags of every command that runs a job.
#[derive(Args)]
pub struct JobFlags {
    /// Prints one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub data: DataFlags,
    #[command(flatten)]
    pub server: ServerFlags,
    /// Names the job, so that repeating the command attaches to it
    #[arg(long, value_name = "ID", help_heading = "Where it runs", requires = "server")]
    pub request_id: Option<String>,
    #[command(flatten)]
    pub memory: MemoryFlags,
}

/// A name in a list, which may have spaces after its commas.
pub fn trimmed(text: &str) -> Result<String, std::convert::Infallible> {
    Ok(text.trim().to_owned())
}
