//! `arcwright predictor`, and the predictor inside `serve`.

use std::sync::Arc;

use arcwright_coordinator::Coordinator;
use arcwright_model::Model;
use arcwright_predictor::{AliasChanges, CoordinatorModels, FileModels, ModelSource, Models, SERVICE_NAME};
use arcwright_rpc::access::{Role, ServerName};
use arcwright_rpc::{Failure, Result};
use clap::Args;
use futures_util::StreamExt;
use tonic::service::Routes;

use super::servers::DEFAULT_ADDRESS;
use crate::backend::open_model;
use crate::flags::{BudgetFlag, ListenFlags};

#[derive(Args)]
#[command(after_help = "Examples:
  arcwright predictor --model deliveries.json alarm.bif
  arcwright predictor --coordinator http://head:7450 --listen 127.0.0.1:7451")]
pub struct PredictorRole {
    /// Serves this coordinator's models
    #[arg(long, env = "ARCWRIGHT_COORDINATOR", value_name = "URL")]
    coordinator: Option<String>,
    /// Serves these files, each under its name without the ending
    #[arg(long, env = "ARCWRIGHT_MODEL", value_name = "FILE", num_args = 1..)]
    model: Vec<String>,
    #[command(flatten)]
    listen: ListenFlags,
    #[command(flatten)]
    budget: BudgetFlag,
}

impl PredictorRole {
    pub async fn run(self) -> Result<()> {
        let credentials = self.listen.credentials();
        let gate = credentials.gate(ServerName::SERVICE, &[Role::Client])?;
        let (listener, stop) = self.listen.start(DEFAULT_ADDRESS, gate).await?;
        let models = match (&self.coordinator, &self.model[..]) {
            (Some(url), []) => {
                let channel =
                    credentials.caller(Role::Client)?.connect(url).map_err(|failure| failure.at("--coordinator"))?;
                Models::new(CoordinatorModels::new(channel), self.budget.bytes())
            }
            (None, [_, ..]) => {
                let mut files = FileModels::default();
                for path in &self.model {
                    files.add(path.as_ref(), open_model(path, None).await?)?;
                }
                Models::new(files, self.budget.bytes())
            }
            _ => return Err(Failure::invalid("BAD_OPTION", "give either --coordinator or --model")),
        };
        listener.serve(Routes::new(arcwright_predictor::service(models)), &[SERVICE_NAME], stop.cancelled()).await
    }
}

/// The models of a coordinator in this process.
pub struct OwnModels(pub Arc<Coordinator>);

#[tonic::async_trait]
impl ModelSource for OwnModels {
    async fn resolve(&self, name: &str) -> Result<String> {
        self.0.models.resolve(name)
    }

    async fn fetch(&self, id: &str) -> Result<Model> {
        Ok(self.0.models.get(id).await?.1)
    }

    async fn watch_aliases(&self) -> Result<AliasChanges> {
        Ok(self.0.models.watch_aliases().map(Ok).boxed())
    }
}
