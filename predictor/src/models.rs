//! From a model's name to the compiled model. Every request comes through here.

use std::sync::Arc;

use arcwright_model::Network;
use arcwright_rpc::{Result, pool};
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::ServedModel;

/// The most memory for compiled models. One that has been dropped is fetched and compiled again.
const CACHE_BYTES: u64 = 2 << 30;
const EXPECTED_MODELS: usize = 256;

/// Where a predictor's models come from.
#[tonic::async_trait]
pub trait ModelSource: Send + Sync {
    /// The id of the model that a name stands for at this moment.
    async fn resolve(&self, name: &str) -> Result<String>;

    /// The model with this id, which never changes.
    async fn fetch(&self, id: &str) -> Result<Arc<Network>>;
}

pub struct Models {
    source: Box<dyn ModelSource>,
    compiled: Cache<String, Arc<ServedModel>, ByMemory>,
    memory_budget: u64,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<String, Arc<ServedModel>> for ByMemory {
    fn weight(&self, _: &String, model: &Arc<ServedModel>) -> u64 {
        model.compiled.memory_bytes() as u64
    }
}

impl Models {
    /// Answers that would need more than `memory_budget` bytes come from sampling.
    pub fn new(source: impl ModelSource + 'static, memory_budget: u64) -> Self {
        // With one shard, one model may take all the room.
        let mut options = OptionsBuilder::new();
        let options = options.shards(1).estimated_items_capacity(EXPECTED_MODELS).weight_capacity(CACHE_BYTES).build();
        let options = options.expect("both capacities are set");
        let compiled =
            Cache::with_options(options, ByMemory, DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self { source: Box::new(source), compiled, memory_budget }
    }

    /// Takes the name with or without the `model:` that the command line puts before it.
    pub(crate) async fn get(&self, name: &str) -> Result<Arc<ServedModel>> {
        let id = self.source.resolve(name.strip_prefix("model:").unwrap_or(name)).await?;
        let compile = async {
            let (network, id, budget) = (self.source.fetch(&id).await?, id.clone(), self.memory_budget);
            pool::run(move |_| ServedModel::new(id, network, budget).map(Arc::new)).await
        };
        self.compiled.get_or_insert_async(&id, compile).await
    }
}
