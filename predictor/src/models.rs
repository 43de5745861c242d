//! From a model's name to the compiled model. Every request comes through here.

use std::sync::Arc;
use std::time::Duration;

use arcwright_model::Model;
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result, pool};
use dashmap::DashMap;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::ServedModel;

/// The most memory for compiled models. One that has been dropped is fetched and compiled again.
const CACHE_BYTES: u64 = 2 << 30;
const EXPECTED_MODELS: usize = 256;
const RECONNECT_INTERVAL: Duration = Duration::from_millis(250);
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

/// All the aliases, now and after each change.
pub type AliasChanges = BoxStream<'static, Result<Vec<v1::Alias>>>;

/// Where a predictor's models come from.
#[tonic::async_trait]
pub trait ModelSource: Send + Sync {
    /// The id of the model that a name stands for at this moment.
    async fn resolve(&self, name: &str) -> Result<String>;

    /// The model with this id, which never changes.
    async fn fetch(&self, id: &str) -> Result<Model>;

    async fn watch_aliases(&self) -> Result<AliasChanges>;
}

pub struct Models {
    source: Box<dyn ModelSource>,
    compiled: Cache<String, Arc<ServedModel>, ByMemory>,
    /// Outside the cache, so that they stay whatever becomes of the source.
    aliased: DashMap<String, Arc<ServedModel>>,
    memory_budget: u64,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<String, Arc<ServedModel>> for ByMemory {
    fn weight(&self, _: &String, model: &Arc<ServedModel>) -> u64 {
        // One that the cache turned away would be fetched again for every request.
        (model.compiled.memory_bytes() as u64).min(CACHE_BYTES / 4 * 3)
    }
}

impl Models {
    /// Answers that would need more than `memory_budget` bytes come from sampling. It follows the source's aliases for
    /// as long as the runtime lives.
    pub fn new(source: impl ModelSource + 'static, memory_budget: u64) -> Arc<Self> {
        // With one shard, one model may take all the room.
        let mut options = OptionsBuilder::new();
        let options = options.shards(1).estimated_items_capacity(EXPECTED_MODELS).weight_capacity(CACHE_BYTES).build();
        let options = options.expect("both capacities are set");
        let compiled =
            Cache::with_options(options, ByMemory, DefaultHashBuilder::default(), DefaultLifecycle::default());
        let models = Arc::new(Self { source: Box::new(source), compiled, aliased: DashMap::new(), memory_budget });
        tokio::spawn(models.clone().follow_aliases());
        models
    }

    /// Takes the name with or without the `model:` that the command line puts before it.
    pub(crate) async fn get(&self, name: &str) -> Result<Arc<ServedModel>> {
        let name = name.strip_prefix("model:").unwrap_or(name);
        match self.aliased.get(name).map(|model| model.clone()) {
            Some(model) => Ok(model),
            None => self.load(self.source.resolve(name).await?).await,
        }
    }

    async fn follow_aliases(self: Arc<Self>) {
        let mut has_complained = false;
        loop {
            let Err(failure) = self.follow_until_broken(&mut has_complained).await;
            if !std::mem::replace(&mut has_complained, true) {
                tracing::warn!("the aliases stay as they are until the coordinator answers: {failure}");
            }
            tokio::time::sleep(RECONNECT_INTERVAL).await;
        }
    }

    async fn follow_until_broken(&self, has_complained: &mut bool) -> Result<std::convert::Infallible> {
        let (mut changes, mut aliases, mut is_behind) = (self.source.watch_aliases().await?, Vec::new(), false);
        loop {
            tokio::select! {
                changed = changes.try_next() => aliases = changed?.ok_or_else(|| Failure::transport("its news ended"))?,
                () = tokio::time::sleep(RELOAD_INTERVAL), if is_behind => {}
            }
            (*has_complained, is_behind) = (false, !self.switch_to(&aliases).await);
        }
    }

    /// An alias keeps its old model until the new one is ready. Returns whether all have switched.
    async fn switch_to(&self, aliases: &[v1::Alias]) -> bool {
        self.aliased.retain(|name, _| aliases.iter().any(|alias| alias.name == *name));
        let mut have_all_switched = true;
        for v1::Alias { name, model_id, .. } in aliases.iter().filter(|alias| alias.damage.is_empty()) {
            if self.aliased.get(name).is_some_and(|model| model.id == *model_id) {
                continue;
            }
            match self.load(model_id.clone()).await {
                Ok(model) => {
                    self.aliased.insert(name.clone(), model);
                    tracing::info!(alias = name, model = model_id, "serving a promoted model");
                }
                Err(failure) => {
                    tracing::warn!(alias = name, model = model_id, reason = failure.reason, "cannot load a model");
                    metrics::counter!("arcwright_alias_load_failures_total").increment(1);
                    have_all_switched = false;
                }
            }
        }
        have_all_switched
    }

    async fn load(&self, id: String) -> Result<Arc<ServedModel>> {
        let compile = async {
            let (model, id, budget) = (self.source.fetch(&id).await?, id.clone(), self.memory_budget);
            pool::run(move |_| ServedModel::new(id, model, budget).map(Arc::new)).await
        };
        self.compiled.get_or_insert_async(&id, compile).await
    }
}
