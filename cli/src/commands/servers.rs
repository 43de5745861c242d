//! `arcwright serve`, `coordinator` and `worker`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arcwright_coordinator::{Coordinator, CoordinatorOptions, Limits, Sources, Store};
use arcwright_predictor::Models;
use arcwright_rpc::access::{Role, ServerName, random_token};
use arcwright_rpc::{Failure, Result};
use arcwright_worker::{CoordinatorLink, LocalWorker};
use bytesize::ByteSize;
use clap::Args;

use super::predictor::OwnModels;
use crate::backend::coordinator_with_worker;
use crate::flags::{BudgetFlag, ListenFlags, MemoryFlags};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:7450";

#[derive(Args)]
#[command(after_help = "Example:
  arcwright coordinator --listen 0.0.0.0:7450 --credentials secrets --store s3://bucket/arcwright --data-root /data")]
pub struct CoordinatorRole {
    #[command(flatten)]
    listen: ListenFlags,
    /// The folder or s3:// URL for datasets, jobs and models [default: ~/.local/share/arcwright/store]
    #[arg(long, env = "ARCWRIGHT_STORE", value_name = "DIR|URL")]
    store: Option<String>,
    /// Where uploads wait to be read [default: in the store's folder, or with S3 ~/.local/share/arcwright]
    #[arg(long, env = "ARCWRIGHT_SPOOL", value_name = "DIR")]
    spool: Option<PathBuf>,
    /// A folder or s3:// URL under which imports may read; may be repeated
    #[arg(long, env = "ARCWRIGHT_DATA_ROOT", value_name = "DIR|URL")]
    data_root: Vec<String>,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The most jobs that run at once
    #[arg(long, env = "ARCWRIGHT_MAX_RUNNING_JOBS", value_name = "N", default_value_t = Limits::DEFAULT.running_jobs as u16, value_parser = clap::value_parser!(u16).range(1..=256))]
    max_running_jobs: u16,
    /// The most jobs that wait for their turn; further ones are refused
    #[arg(long, env = "ARCWRIGHT_MAX_QUEUED_JOBS", value_name = "N", default_value_t = Limits::DEFAULT.queued_jobs)]
    max_queued_jobs: usize,
    /// The largest upload, before and after unpacking
    #[arg(long, env = "ARCWRIGHT_MAX_UPLOAD", value_name = "SIZE", default_value_t = ByteSize(Limits::DEFAULT.upload_bytes))]
    max_upload: ByteSize,
    /// How long a job waits for the workers that it needs
    #[arg(long, env = "ARCWRIGHT_WORKER_WAIT", value_name = "SECONDS", default_value_t = Limits::DEFAULT.worker_wait.as_secs())]
    worker_wait: u64,
    /// How long running jobs may go on after SIGTERM; the rest run again at the next start
    #[arg(long, env = "ARCWRIGHT_DRAIN_TIME", value_name = "SECONDS", default_value_t = 20)]
    drain_time: u64,
}

impl LimitFlags {
    fn limits(&self) -> Limits {
        Limits {
            running_jobs: self.max_running_jobs.into(),
            queued_jobs: self.max_queued_jobs,
            upload_bytes: self.max_upload.0,
            worker_wait: Duration::from_secs(self.worker_wait),
        }
    }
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
        let (credentials, sources) = (self.listen.credentials(), Sources::new(&self.data_root)?);
        let gate = credentials.gate(ServerName::SERVICE, &[Role::Client, Role::Worker])?;
        let worker_caller = credentials.trusting(ServerName::WORKER)?;
        let (listener, stop) = self.listen.start(DEFAULT_ADDRESS, gate).await?;
        let (store, limits) = (Some(self.open_store().await?), self.limits.limits());
        let coordinator = make(CoordinatorOptions { store, sources, limits, worker_caller });
        let serving = async {
            coordinator.recover().await?;
            let mut routes = arcwright_coordinator::routes(coordinator.clone());
            let mut services = arcwright_coordinator::SERVICE_NAMES.to_vec();
            if let Some(budget) = predictor {
                let models = Models::new(OwnModels(coordinator.clone()), budget.bytes());
                routes = routes.add_service(arcwright_predictor::service(models));
                services.push(arcwright_predictor::SERVICE_NAME);
            }
            // It listens while it drains, since the running jobs need their workers.
            let drained = async {
                stop.cancelled().await;
                coordinator.drain(Duration::from_secs(self.limits.drain_time)).await;
            };
            listener.serve(routes, &services, drained).await
        };
        coordinator.hold_store_during(serving).await
    }

    async fn open_store(&self) -> Result<Store> {
        let location = match &self.store {
            Some(location) => location.clone(),
            None => data_folder("--store")?.join("store").display().to_string(),
        };
        let spool = match &self.spool {
            None if location.starts_with("s3://") => Some(data_folder("--spool")?),
            spool => spool.clone(),
        };
        let store = Store::open(&location, spool.as_deref()).await?;
        tracing::info!(store = location, "opened the store");
        Ok(store)
    }
}

/// The user's folder for this program's data, in which `flag` has its default.
fn data_folder(flag: &str) -> Result<PathBuf> {
    let folder = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let data_home = folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share")));
    let homeless = || Failure::invalid("BAD_OPTION", format!("there is no home folder, so {flag} is needed"));
    Ok(data_home.ok_or_else(homeless)?.join("arcwright"))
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
#[command(after_help = "Example:
  arcwright worker --coordinator head:7450 --listen 0.0.0.0:0 --credentials secrets --memory-limit 8GiB")]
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
        let (credentials, coordinator_token) = (self.listen.credentials(), random_token()?);
        let channel = credentials.caller(Role::Worker)?.connect(&self.coordinator);
        let link = CoordinatorLink::new(channel.map_err(|it| it.at("--coordinator"))?);
        let worker = Arc::new(LocalWorker::new(self.memory.worker_options(), Arc::new(link.clone())));
        let gate = credentials.gate(ServerName::WORKER, &[])?.admitting(Role::Coordinator, &coordinator_token);
        let (listener, stop) = self.listen.start("127.0.0.1:0", gate).await?;
        let address = listener.address();
        let own_url = || if address.ip().is_unspecified() { String::new() } else { address.to_string() };
        let url = self.advertise.unwrap_or_else(own_url);
        let serving = listener.serve(
            arcwright_worker::routes(worker.clone()),
            &[arcwright_worker::SERVICE_NAME],
            stop.cancelled(),
        );
        tokio::try_join!(serving, link.keep_registered(&worker, &url, address.port(), &coordinator_token, &stop))
            .map(drop)
    }
}
