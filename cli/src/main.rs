//! The `arcwright` program.

mod backend;
mod commands;
mod files;
mod flags;
mod inference;
mod output;
mod progress;

use std::num::NonZeroUsize;

use arcwright_rpc::{Failure, Result};
use clap::Parser;

use commands::Command;

/// Fresh memory comes in huge pages, which saves much of a short run's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Learns Bayesian networks from tables, and answers questions with them.
#[derive(Parser)]
#[command(name = "arcwright", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The threads that compute in this process [default: one for each core]
    #[arg(long, global = true, env = "ARCWRIGHT_THREADS", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    threads: Option<u16>,
}

fn main() {
    let status = match run(Arguments::parse()) {
        Ok(()) => 0,
        Err(failure) if failure.reason == output::CLOSED_PIPE => 0,
        Err(failure) => {
            output::tell(&format!("error: {failure}"));
            match &*failure.reason {
                commands::TIME_LIMIT => 3,
                _ if failure.is_bad_input() => 2,
                _ => 1,
            }
        }
    };
    std::process::exit(status);
}

fn run(Arguments { command, threads }: Arguments) -> Result<()> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = threads.map_or_else(cores, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().map_err(Failure::internal)?;
    let message_threads = if command.is_server() { threads.clamp(2, 8) } else { 1 };
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(message_threads).enable_all().build();
    let runtime = runtime.map_err(Failure::internal)?;
    let outcome = runtime.block_on(command.run());
    runtime.shutdown_background();
    outcome
}
