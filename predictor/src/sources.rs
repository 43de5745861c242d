//! The models of a predictor that runs on its own: from files, or from a coordinator.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use arcwright_model::Model;
use arcwright_proto::v1;
use arcwright_proto::v1::model_service_client::ModelServiceClient;
use arcwright_rpc::transport::Channel;
use arcwright_rpc::{Failure, Result, export_model};
use arcwright_schema::unknown_name_hint;
use futures_util::{StreamExt, TryStreamExt};
use quick_cache::sync::Cache;

use crate::{AliasChanges, ModelSource};

/// How long the coordinator's word on a name holds.
const NAME_LIFE: Duration = Duration::from_secs(1);
const REMEMBERED_NAMES: usize = 4096;

/// Each model's id is its file's name without the ending.
#[derive(Default)]
pub struct FileModels(BTreeMap<String, Model>);

impl FileModels {
    pub fn add(&mut self, path: &Path, model: Model) -> Result<()> {
        let id = stem(path);
        let clash = Failure::invalid("BAD_OPTION", format!("two model files would both be called {id:?}"));
        self.0.insert(id, model).map_or(Ok(()), |_| Err(clash))
    }

    fn not_found(&self, name: &str) -> Failure {
        let mut failure = Failure::not_found("model", name);
        failure.message += &format!("; {}", unknown_name_hint(name, self.0.keys().map(String::as_str)));
        failure
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

#[tonic::async_trait]
impl ModelSource for FileModels {
    async fn resolve(&self, name: &str) -> Result<String> {
        let only = self.0.first_key_value().filter(|_| name.is_empty() && self.0.len() == 1);
        let found = only.or_else(|| self.0.get_key_value(name)).or_else(|| self.0.get_key_value(&stem(name.as_ref())));
        found.map(|(id, _)| id.clone()).ok_or_else(|| self.not_found(name))
    }

    async fn fetch(&self, id: &str) -> Result<Model> {
        self.0.get(id).cloned().ok_or_else(|| self.not_found(id))
    }

    async fn watch_aliases(&self) -> Result<AliasChanges> {
        Ok(futures_util::stream::pending().boxed())
    }
}

/// While the coordinator cannot be reached, a name keeps the meaning that it last had.
pub struct CoordinatorModels {
    channel: Channel,
    /// Each name's id, and when the coordinator was last asked.
    names: Cache<String, (String, Instant)>,
}

impl CoordinatorModels {
    pub fn new(channel: Channel) -> Self {
        Self { channel, names: Cache::new(REMEMBERED_NAMES) }
    }
}

#[tonic::async_trait]
impl ModelSource for CoordinatorModels {
    async fn resolve(&self, name: &str) -> Result<String> {
        let remember = |id: String| {
            self.names.insert(name.to_owned(), (id.clone(), Instant::now()));
            id
        };
        let known = match self.names.get(name) {
            Some((id, asked)) if asked.elapsed() < NAME_LIFE => return Ok(id),
            // Renewing it first spares other requests the wait.
            known => known.map(|(id, _)| remember(id)),
        };
        let mut request = tonic::Request::new(v1::ModelServiceGetRequest { id: name.to_owned(), ..Default::default() });
        if known.is_some() {
            request.set_timeout(NAME_LIFE / 4);
        }
        match ModelServiceClient::new(self.channel.clone()).get(request).await.map_err(Failure::from) {
            Ok(found) => Ok(remember(found.into_inner().model.unwrap_or_default().id)),
            Err(failure) if failure.is_transport() => known.ok_or_else(|| failure.at("cannot reach the coordinator")),
            Err(failure) => {
                self.names.remove(name);
                Err(failure)
            }
        }
    }

    async fn fetch(&self, id: &str) -> Result<Model> {
        export_model(self.channel.clone(), id).await
    }

    async fn watch_aliases(&self) -> Result<AliasChanges> {
        let mut client = ModelServiceClient::new(self.channel.clone());
        let changes = client.watch_aliases(v1::ModelServiceWatchAliasesRequest {}).await?.into_inner();
        Ok(changes.map_ok(|change| change.aliases).err_into().boxed())
    }
}
