//! What every server takes: its address, its credentials, its log and its metrics.

use std::net::SocketAddr;
use std::path::PathBuf;

use arcwright_rpc::access::{Credentials, Gate};
use arcwright_rpc::transport::Listener;
use arcwright_rpc::{Failure, Result};
use clap::{Args, ValueEnum};
use metrics_exporter_prometheus::PrometheusBuilder;
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::files::PendingFile;

const SECONDS_BUCKETS: [f64; 14] =
    [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0, 300.0, 1800.0, 10800.0];

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

#[derive(Args)]
pub struct ListenFlags {
    /// The address to listen on [default: 127.0.0.1:7450, or for a worker any free port]
    #[arg(long, env = "ARCWRIGHT_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// Uses TLS and requires tokens, from a folder that `arcwright credentials` made
    #[arg(long, env = "ARCWRIGHT_CREDENTIALS", value_name = "DIR")]
    credentials: Option<PathBuf>,
    /// Allows an address beyond loopback without credentials, so that anyone who can connect can use the server
    #[arg(long, env = "ARCWRIGHT_INSECURE", value_parser = clap::builder::FalseyValueParser::new())]
    insecure: bool,
    /// Writes the address to this file, for a script that let the system choose the port
    #[arg(long, env = "ARCWRIGHT_ADDRESS_FILE", value_name = "FILE")]
    address_file: Option<PathBuf>,
    /// Also answers gRPC health checks, and nothing else, without TLS at this address
    #[arg(long, env = "ARCWRIGHT_HEALTH_LISTEN", value_name = "IP:PORT")]
    health_listen: Option<SocketAddr>,
    /// Stops when standard input ends, so that the server can't outlive a program that holds the other end
    #[arg(long, env = "ARCWRIGHT_STOP_AT_EOF", value_parser = clap::builder::FalseyValueParser::new())]
    stop_at_eof: bool,
    /// Serves Prometheus metrics over plain HTTP at this address, such as 127.0.0.1:9450
    #[arg(long, env = "ARCWRIGHT_METRICS_LISTEN", value_name = "IP:PORT")]
    metrics_listen: Option<SocketAddr>,
    /// The form of the log on standard error
    #[arg(long, env = "ARCWRIGHT_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// The least that is logged: error, warn, info, or debug for every call
    #[arg(long, env = "ARCWRIGHT_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

impl ListenFlags {
    pub fn credentials(&self) -> Credentials {
        Credentials(self.credentials.clone())
    }

    /// Starts the log and the metrics, and takes the address. The token is cancelled when the process is asked to stop.
    pub async fn start(&self, default_address: &str, gate: Gate) -> Result<(Listener, CancellationToken)> {
        self.start_log();
        let stop = stop_on_signal().map_err(Failure::internal)?;
        if self.stop_at_eof {
            stop_at_eof(stop.clone());
        }
        let address = self.listen.as_deref().unwrap_or(default_address);
        let mut listener = Listener::bind(address, gate, self.insecure).await?;
        if let Some(address) = self.health_listen {
            listener.add_plain_health(address).map_err(|failure| failure.at("--health-listen"))?;
        }
        if let Some(address) = self.metrics_listen {
            let exporter = PrometheusBuilder::new().with_http_listener(address).set_buckets(&SECONDS_BUCKETS);
            let installed = exporter.and_then(PrometheusBuilder::install);
            installed.map_err(|error| Failure::internal(error).at(format!("--metrics-listen {address}")))?;
        }
        if let Some(path) = &self.address_file {
            PendingFile::write_whole(path, &format!("{}\n", listener.address()))?;
        }
        Ok((listener, stop))
    }

    /// Libraries' events and the messages of panics are left out, since they can quote headers and cells.
    fn start_log(&self) {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("arcwright", self.log_level)).init();
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(place = panic.location().map(ToString::to_string), "a thread panicked");
        }));
    }
}

fn stop_at_eof(stop: CancellationToken) {
    std::thread::spawn(move || {
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
        stop.cancel();
    });
}

/// A second signal ends the process at once, which the store allows at any moment.
fn stop_on_signal() -> std::io::Result<CancellationToken> {
    use tokio::signal::unix::{SignalKind, signal};
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() && !stop.is_cancelled() {
                tracing::info!("stopping");
                stop.cancel();
            }
            std::process::exit(1);
        });
    }
    Ok(stop)
}
