//! The models. The store holds each as its JSON file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use arcwright_model::{Format, Model, read_model, write_model};
use arcwright_proto::v1;
use arcwright_rpc::convert::instance_summary;
use arcwright_rpc::{Result, pool};
use futures_util::stream::BoxStream;

use crate::aliases::Aliases;
use crate::store::{Catalog, Draft, Kept, RecordCache};
use crate::{Coordinator, Store, now_seconds, random_id};

const FILE_RECORD: &str = "model";

/// The id for which each name of a model stood.
pub(crate) type Pins = BTreeMap<String, String>;

tokio::task_local! {
    static PINS: RefCell<Pins>;
}

/// Within the future these names keep their meaning, and any others are added. So a job learns from the model that
/// an alias named when the job was made, whenever it runs.
pub(crate) async fn pinning<T>(pins: Pins, future: impl Future<Output = Result<T>>) -> Result<(T, Pins)> {
    PINS.scope(RefCell::new(pins), async { Ok((future.await?, PINS.with(RefCell::take))) }).await
}

#[derive(Clone)]
pub(crate) struct Listed {
    summary: v1::Model,
    content: Kept<Arc<Model>>,
}

pub struct Models {
    pub(crate) catalog: Arc<Catalog<Listed>>,
    pub(crate) aliases: Aliases,
    cache: RecordCache<Model>,
}

/// A model that is not shown yet.
pub(crate) struct NewModel {
    draft: Draft<Listed>,
    summary: v1::Model,
    content: Model,
}

impl Models {
    pub(crate) fn new(store: Option<Arc<Store>>) -> Self {
        let catalog = Catalog::new("model", "models", store.clone());
        Self { catalog, aliases: Aliases::new(store), cache: RecordCache::new() }
    }

    pub(crate) async fn recover(&self) -> Result<()> {
        self.catalog.recover(|summary, folder| async { Ok(Listed { summary, content: Kept::Stored(folder) }) }).await?;
        self.aliases.recover().await
    }

    pub async fn add(&self, content: Model) -> Result<v1::Model> {
        self.add_as(random_id(), content).await
    }

    pub(crate) async fn add_as(&self, id: String, content: Model) -> Result<v1::Model> {
        if let Some(earlier) = self.catalog.sound(&id) {
            return Ok(earlier.summary);
        }
        let model = self.draft(id, content);
        model.write_file().await?;
        let listed = model.listed();
        Ok(model.draft.commit(&model.summary, listed).await?.summary)
    }

    pub(crate) fn draft(&self, id: String, content: Model) -> NewModel {
        let draft = self.catalog.draft(&id);
        let (arc_count, instances) = match &content {
            Model::Network(network) => (network.dag().arcs().count() as u32, None),
            Model::Instances(graph) => (0, Some(instance_summary(graph))),
        };
        let summary = v1::Model {
            id,
            variable_count: content.schema().len() as u32,
            arc_count,
            instances,
            create_time_seconds: now_seconds(),
        };
        NewModel { draft, summary, content }
    }

    /// `name` is an id or an alias.
    pub async fn get(&self, name: &str) -> Result<(v1::Model, Model)> {
        let Listed { summary, content } = self.catalog.get(&self.resolve(name)?)?;
        let read = |file: bytes::Bytes, _| Ok(read_model(&file, Format::Json)?);
        Ok((summary, Model::clone(&*self.cache.load(content, FILE_RECORD, read).await?)))
    }

    /// The id of the model that an id or an alias names.
    pub fn resolve(&self, name: &str) -> Result<String> {
        let id = match PINS.try_with(|pins| pins.borrow().get(name).cloned()) {
            Ok(Some(pinned)) => pinned,
            _ => self.aliases.model_id(name)?.unwrap_or_else(|| name.to_owned()),
        };
        self.catalog.get(&id)?;
        PINS.try_with(|pins| pins.borrow_mut().insert(name.to_owned(), id.clone())).ok();
        Ok(id)
    }

    /// All the aliases, now and after each change.
    pub fn watch_aliases(&self) -> BoxStream<'static, Vec<v1::Alias>> {
        self.aliases.watch()
    }

    pub(crate) fn summaries(&self) -> Vec<v1::Model> {
        self.catalog.values().into_iter().map(|listed| listed.summary).collect()
    }
}

impl NewModel {
    /// Makes it durable. Whoever then does not show it must see to it after a restart.
    pub async fn write(&self) -> Result<()> {
        self.write_file().await?;
        self.draft.write_manifest(&self.summary).await
    }

    pub fn show(self) {
        let listed = self.listed();
        self.draft.show(listed);
    }

    async fn write_file(&self) -> Result<()> {
        let Some(folder) = self.draft.folder() else { return Ok(()) };
        let (content, mut file) = (self.content.clone(), Vec::new());
        let writing = pool::run(move |_| Ok(write_model(&content, Format::Json, &mut file).map(|_| file)?));
        folder.write(FILE_RECORD, writing.await?).await
    }

    fn listed(&self) -> Listed {
        let content =
            self.draft.folder().cloned().map_or_else(|| Kept::InMemory(Arc::new(self.content.clone())), Kept::Stored);
        Listed { summary: self.summary.clone(), content }
    }
}

impl Coordinator {
    pub(crate) async fn delete_model(&self, id: &str) -> Result<()> {
        let references = self.references.write().await;
        self.jobs.refuse_if_using("model", id)?;
        self.models.aliases.refuse_if_naming(id)?;
        let removed = self.models.catalog.remove(id)?;
        drop(references);
        removed.discard().await
    }
}
