//! `arcwright serve`, `coordinator` and `worker`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arcwright_coordinator::{Coordinator, CoordinatorOptions, DEFAULT_WORKER_WAIT, Store};
use arcwright_predictor::Models;
use arcwright_rpc::transport::{self, Listener};
use arcwright_rpc::{DataRoots, Failure, Result};
use arcwright_worker::{CoordinatorLink, LocalWorker};
use clap::Args;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::predictor::OwnModels;
use crate::backend::coordinator_with_worker;
use crate::flags::{BudgetFlag, MemoryFlags};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7450";

/// What every server takes.
#[derive(Args)]
pub struct ListenFlags {
    /// The address to listen on [default: 127.0.0.1:7450, or for a worker any free port]
    #[arg(long, env = "ARCWRIGHT_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    /// Allows an address beyond loopback, where anyone who can connect can use the server
    #[arg(long, env = "ARCWRIGHT_INSECURE", value_parser = clap::builder::FalseyValueParser::new())]
    insecure: bool,
}

impl ListenFlags {
    /// Starts the log and listens. The token is cancelled when the process is asked to stop.
    pub async fn start(&self, default_address: &str) -> Result<(Listener, CancellationToken)> {
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
        let stop = stop_on_signal().map_err(Failure::internal)?;
        let listener = Listener::bind(self.listen.as_deref().unwrap_or(default_address), self.insecure).await?;
        tracing::info!("listening on {}", listener.address());
        Ok((listener, stop))
    }
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    use tokio::signal::unix::{SignalKind, signal};
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright coordinator --listen 0.0.0.0:7450 --insecure --data-root /data")]
pub struct CoordinatorRole {
    #[command(flatten)]
    listen: ListenFlags,
    /// The folder for datasets [default: a temporary one]
    #[arg(long, env = "ARCWRIGHT_STORE", value_name = "DIR")]
    store: Option<PathBuf>,
    /// A folder under which imports may read; may be repeated
    #[arg(long, env = "ARCWRIGHT_DATA_ROOT", value_name = "DIR|URL")]
    data_root: Vec<String>,
    /// How long a job waits for the workers that it needs
    #[arg(long, env = "ARCWRIGHT_WORKER_WAIT", value_name = "SECONDS", default_value_t = DEFAULT_WORKER_WAIT.as_secs())]
    worker_wait: u64,
}

impl CoordinatorRole {
    pub async fn run(self) -> Result<()> {
        self.serve(Coordinator::new, None).await
    }

    /// With a `predictor`, its memory budget, the coordinator's models are served too.
    async fn serve(
        self,
        make: impl FnOnce(CoordinatorOptions) -> Arc<Coordinator>,
        predictor: Option<&BudgetFlag>,
    ) -> Result<()> {
        let temporary = TempDir::with_prefix("arcwright-store-").map_err(Failure::internal)?;
        let coordinator = make(CoordinatorOptions {
            store: Some(Store::open(self.store.as_deref().unwrap_or(temporary.path()))?),
            data_roots: DataRoots::new(&self.data_root)?,
            worker_wait: Duration::from_secs(self.worker_wait),
        });
        let (listener, stop) = self.listen.start(DEFAULT_ADDRESS).await?;
        let mut routes = arcwright_coordinator::routes(coordinator.clone());
        let mut services = arcwright_coordinator::SERVICE_NAMES.to_vec();
        if let Some(budget) = predictor {
            routes =
                routes.add_service(arcwright_predictor::service(Models::new(OwnModels(coordinator), budget.bytes())));
            services.push(arcwright_predictor::SERVICE_NAME);
        }
        listener.serve(routes, &services, stop.cancelled()).await
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright serve --listen 127.0.0.1:7450")]
pub struct Serve {
    #[command(flatten)]
    coordinator: CoordinatorRole,
    #[command(flatten)]
    budget: BudgetFlag,
    #[command(flatten)]
    memory: MemoryFlags,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        self.coordinator
            .serve(|options| coordinator_with_worker(options, self.memory.worker_options()), Some(&self.budget))
            .await
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  arcwright worker --coordinator http://head:7450 --listen 0.0.0.0:0 --insecure --memory-limit 8GiB"
)]
pub struct WorkerRole {
    /// The coordinator to join
    #[arg(long, env = "ARCWRIGHT_COORDINATOR", value_name = "URL")]
    coordinator: String,
    /// Where the coordinator can reach this worker [default: the address that it connects from]
    #[arg(long, env = "ARCWRIGHT_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,
    #[command(flatten)]
    listen: ListenFlags,
    #[command(flatten)]
    memory: MemoryFlags,
}

impl WorkerRole {
    pub async fn run(self) -> Result<()> {
        let link = CoordinatorLink::new(transport::connect(&self.coordinator).map_err(|it| it.at("--coordinator"))?);
        let worker = Arc::new(LocalWorker::new(self.memory.worker_options(), Arc::new(link.clone())));
        let (listener, stop) = self.listen.start("127.0.0.1:0").await?;
        let address = listener.address();
        let own_url = || if address.ip().is_unspecified() { String::new() } else { format!("http://{address}") };
        let url = self.advertise.unwrap_or_else(own_url);
        let serving = listener.serve(
            arcwright_worker::routes(worker.clone()),
            &[arcwright_worker::SERVICE_NAME],
            stop.cancelled(),
        );
        tokio::try_join!(serving, link.keep_registered(&worker, &url, address.port(), &stop)).map(drop)
    }
}
