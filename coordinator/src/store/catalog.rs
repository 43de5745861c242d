//! The items of one kind. Each is a folder of immutable records, which counts only once a manifest names it.
//!
//! The manifest is `<kind>/<id>`, and the folder `<kind>/<id>.<random>`. Making an item writes the manifest last and
//! deleting one removes it first, so a crash leaves at worst a folder that nothing names.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arcwright_rpc::{Failure, Result};
use bytes::Bytes;
use dashmap::DashMap;
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, MutexGuard};
use tonic::Code;

use super::{Claim, Store};
use crate::{is_id, random_id};

const LOCKS: usize = 32;
/// A read from a folder takes a thread, and one from a bucket only waits.
const FOLDER_READS_AT_ONCE: usize = 4;
const BUCKET_READS_AT_ONCE: usize = 64;
const CLEANING_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Message)]
struct Manifest {
    #[prost(string, tag = "1")]
    folder: String,
    /// What is known of the item without reading its records.
    #[prost(bytes = "bytes", tag = "2")]
    summary: Bytes,
}

/// One item's records.
#[derive(Clone)]
pub(crate) struct Folder(Arc<FolderState>);

struct FolderState {
    store: Arc<Store>,
    path: String,
    is_damaged: AtomicBool,
}

impl Folder {
    fn new(store: &Arc<Store>, path: String) -> Self {
        Self(Arc::new(FolderState { store: store.clone(), path, is_damaged: false.into() }))
    }

    pub(super) fn key(&self, record: &str) -> String {
        format!("{}/{record}", self.0.path)
    }

    pub async fn write(&self, record: &str, content: impl Into<Bytes>) -> Result<()> {
        self.0.store.put(&self.key(record), content.into()).await
    }

    pub async fn read_if_written(&self, record: &str) -> Result<Option<Bytes>> {
        self.0.store.get(&self.key(record)).await
    }

    pub async fn read(&self, record: &str) -> Result<Bytes> {
        let missing = || self.0.store.damaged(&self.key(record), "it is missing");
        let content = self.read_if_written(record).await.and_then(|content| content.ok_or_else(missing));
        content.inspect_err(|failure| _ = self.0.is_damaged.fetch_or(failure.code == Code::DataLoss, Ordering::Relaxed))
    }
}

struct Entry<T> {
    /// An item whose manifest is damaged keeps its place, so that asking for it says so and it can be deleted.
    value: Result<T>,
    folders: Vec<Folder>,
}

/// Without a store it is a plain registry.
pub(crate) struct Catalog<T> {
    noun: &'static str,
    kind: &'static str,
    store: Option<Arc<Store>>,
    entries: DashMap<String, Entry<T>>,
    /// One is held while a manifest is written or deleted.
    locks: [Mutex<()>; LOCKS],
}

impl<T: Clone + Send + Sync + 'static> Catalog<T> {
    pub fn new(noun: &'static str, kind: &'static str, store: Option<Arc<Store>>) -> Arc<Self> {
        Arc::new(Self { noun, kind, store, entries: DashMap::new(), locks: Default::default() })
    }

    /// Reads every manifest, and deletes the folders that none names.
    pub async fn recover<S: Message + Default, F: Future<Output = Result<T>>>(
        &self,
        open: impl Fn(S, Folder) -> F,
    ) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        let reads_at_once = match &store.claim {
            Claim::Folder(folder) => {
                folder.remove_unfinished_writes(self.kind).map_err(|error| store.failure(self.kind, &error))?;
                FOLDER_READS_AT_ONCE
            }
            Claim::Lease(_) => BUCKET_READS_AT_ONCE,
        };
        let ((ids, folders), open) = (store.list(self.kind).await?, &open);
        let recover = |id: String| async move {
            let opening = async {
                let manifest: Manifest = decode(store.get(&self.key(&id)).await?.unwrap_or_default())?;
                let folder = Folder::new(store, manifest.folder);
                Ok((open(decode(manifest.summary)?, folder.clone()).await?, folder))
            };
            let entry = match opening.await {
                Ok((value, folder)) => Entry { value: Ok(value), folders: vec![folder] },
                Err(damage @ Failure { code: Code::DataLoss, .. }) => Entry { value: Err(damage), folders: Vec::new() },
                Err(failure) => return Err(failure),
            };
            self.entries.insert(id, entry);
            Ok(())
        };
        stream::iter(ids).map(recover).buffer_unordered(reads_at_once).try_collect::<()>().await?;
        for name in folders {
            let Some((id, _)) = name.rsplit_once('.').filter(|(_, suffix)| is_id(suffix)) else { continue };
            let path = self.key(&name);
            let is_named = self.entries.get_mut(id).is_some_and(|mut entry| {
                if entry.value.is_err() {
                    entry.folders.push(Folder::new(store, path.clone()));
                }
                entry.folders.iter().any(|folder| folder.0.path == path)
            });
            if !is_named {
                tracing::info!(path, "deleting records that no manifest names");
                store.delete_folder(&path).await?;
            }
        }
        self.count();
        Ok(())
    }

    pub fn find(&self, id: &str) -> Option<Result<T>> {
        self.entries.get(id).map(|entry| entry.value.clone())
    }

    pub fn get(&self, id: &str) -> Result<T> {
        self.find(id).unwrap_or_else(|| Err(Failure::not_found(self.noun, id)))
    }

    /// The item, unless it is known to be damaged, in which case a commit would replace it.
    pub fn sound(&self, id: &str) -> Option<T> {
        let entry = self.entries.get(id)?;
        let is_damaged = entry.folders.iter().any(|folder| folder.0.is_damaged.load(Ordering::Relaxed));
        entry.value.as_ref().ok().filter(|_| !is_damaged).cloned()
    }

    pub fn ids(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.key().clone()).collect()
    }

    pub fn values(&self) -> Vec<T> {
        self.entries.iter().filter_map(|entry| entry.value.as_ref().ok().cloned()).collect()
    }

    pub fn draft(self: &Arc<Self>, id: &str) -> Draft<T> {
        let folder = |store| Folder::new(store, format!("{}.{}", self.key(id), random_id()));
        self.draft_of(id, self.store.iter().map(folder).collect())
    }

    /// Hides the item at once. The store has it until the draft is discarded.
    pub fn remove(self: &Arc<Self>, id: &str) -> Result<Draft<T>> {
        let (_, entry) = self.entries.remove(id).ok_or_else(|| Failure::not_found(self.noun, id))?;
        self.count();
        Ok(self.draft_of(id, entry.folders))
    }

    fn draft_of(self: &Arc<Self>, id: &str, folders: Vec<Folder>) -> Draft<T> {
        Draft { catalog: self.clone(), id: id.to_owned(), folders, is_settled: self.store.is_none() }
    }

    async fn erase(&self, id: &str, folders: &[Folder]) -> Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        let lock = self.lock(id).await;
        // Even a write that failed may have left a manifest.
        if !self.entries.contains_key(id) {
            store.delete(&self.key(id)).await?;
        }
        drop(lock);
        for folder in folders {
            store.delete_folder(&folder.0.path).await?;
        }
        Ok(())
    }

    async fn lock(&self, id: &str) -> MutexGuard<'_, ()> {
        self.locks[id.bytes().map(usize::from).sum::<usize>() % LOCKS].lock().await
    }

    fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.kind)
    }

    fn count(&self) {
        metrics::gauge!("arcwright_stored_items", "kind" => self.kind).set(self.entries.len() as f64);
    }
}

/// A record whose checksum held.
pub(crate) fn decode<M: Message + Default>(record: Bytes) -> Result<M> {
    M::decode(record).map_err(Failure::internal)
}

/// Records that are not part of the catalog. Dropping it deletes them, as soon as the store allows.
pub(crate) struct Draft<T: Clone + Send + Sync + 'static> {
    catalog: Arc<Catalog<T>>,
    id: String,
    folders: Vec<Folder>,
    is_settled: bool,
}

impl<T: Clone + Send + Sync + 'static> Draft<T> {
    /// `None` where there is no store.
    pub fn folder(&self) -> Option<&Folder> {
        self.folders.first()
    }

    /// Makes the item durable and then shows it. If one with its id came first, that one stays and is returned.
    pub async fn commit(self, summary: &impl Message, value: T) -> Result<T> {
        let catalog = self.catalog.clone();
        let _lock = catalog.lock(&self.id).await;
        if let Some(earlier) = catalog.sound(&self.id) {
            return Ok(earlier);
        }
        self.write_manifest(summary).await?;
        self.show(value.clone());
        Ok(value)
    }

    /// The first half of a commit, for an id that nothing else can use.
    pub async fn write_manifest(&self, summary: &impl Message) -> Result<()> {
        let Some(Folder(folder)) = self.folder() else { return Ok(()) };
        let manifest = Manifest { folder: folder.path.clone(), summary: summary.encode_to_vec().into() };
        folder.store.put(&self.catalog.key(&self.id), manifest.encode_to_vec().into()).await
    }

    /// The second half.
    pub fn show(mut self, value: T) {
        let entry = Entry { value: Ok(value), folders: std::mem::take(&mut self.folders) };
        match self.catalog.entries.insert(self.id.clone(), entry) {
            Some(damaged) => self.folders = damaged.folders,
            None => self.is_settled = true,
        }
        self.catalog.count();
    }

    pub async fn discard(mut self) -> Result<()> {
        self.catalog.erase(&self.id, &self.folders).await?;
        self.is_settled = true;
        Ok(())
    }
}

impl<T: Clone + Send + Sync + 'static> Drop for Draft<T> {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.is_settled, Handle::try_current()) {
            let (catalog, id, folders) = (self.catalog.clone(), self.id.clone(), std::mem::take(&mut self.folders));
            runtime.spawn(async move {
                while catalog.erase(&id, &folders).await.is_err() {
                    tokio::time::sleep(CLEANING_INTERVAL).await;
                }
            });
        }
    }
}
