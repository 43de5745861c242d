//! Where a server keeps what must outlive it: checksummed objects in a folder or a bucket that it alone holds.

mod cache;
mod catalog;
mod envelope;
mod lease;
mod local;
pub(crate) mod s3;

use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcwright_rpc::{DataRoots, Failure, Result};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use tonic::Code;

pub(crate) use cache::{Kept, RecordCache};
pub(crate) use catalog::{Catalog, Draft, Folder, decode};
use lease::Lease;
use local::LockedFolder;

pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// As the user wrote it, for messages.
    location: String,
    claim: Claim,
    /// A folder of this store's own, for files on their way in.
    pub(crate) spool: PathBuf,
}

/// What keeps a second coordinator out.
enum Claim {
    Folder(LockedFolder),
    Lease(Lease),
}

impl Store {
    /// `location` is a folder or an `s3://` URL. Uploads wait under `spool`, which by default is a folder store's
    /// own folder.
    pub async fn open(location: &str, spool: Option<&Path>) -> Result<Self> {
        let (objects, claim, spool): (Arc<dyn ObjectStore>, _, _) = if let Some(url) = s3::Url::parse(location)? {
            let spool = spool.ok_or_else(|| Failure::invalid("BAD_OPTION", "a store on S3 needs --spool"))?;
            let objects: Arc<dyn ObjectStore> = Arc::new(PrefixStore::new(url.connect()?, url.key));
            let lease = Lease::take(objects.clone(), location).await?;
            (objects, Claim::Lease(lease), own_folder(spool, location.as_bytes()))
        } else {
            let folder = LockedFolder::open(&DataRoots::local_path(location)?)?;
            let name = folder.path.as_os_str().as_encoded_bytes();
            let spool = spool.map_or_else(|| folder.path.join("spool"), |spool| own_folder(spool, name));
            (folder.objects()?, Claim::Folder(folder), spool)
        };
        let emptied = local::remove_folder(&spool).and_then(|()| std::fs::create_dir_all(&spool));
        emptied.map_err(|error| Failure::invalid("BAD_OPTION", format!("--spool {}: {error}", spool.display())))?;
        Ok(Self { objects, location: location.trim_end_matches('/').to_owned(), claim, spool })
    }

    /// Returns if another coordinator takes the store over.
    pub(crate) async fn lost(&self) -> Failure {
        match &self.claim {
            Claim::Folder(_) => std::future::pending().await,
            Claim::Lease(lease) => lease.lost().await,
        }
    }

    /// Lets the next coordinator start at once.
    pub(crate) async fn release(&self) {
        if let Claim::Lease(lease) = &self.claim {
            lease.release().await;
        }
    }

    /// Once this succeeds the object is durable, and any later coordinator sees it.
    async fn put(&self, key: &str, content: Bytes) -> Result<()> {
        let bytes = content.len() as u64;
        self.change(key, self.objects.put(&key.into(), envelope::seal(key, content))).await?;
        metrics::counter!("arcwright_store_written_bytes_total").increment(bytes);
        Ok(())
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        let sealed = match async { self.objects.get(&key.into()).await?.bytes().await }.await {
            Err(object_store::Error::NotFound { .. }) => return Ok(None),
            outcome => outcome.map_err(|error| self.failure(key, &error))?,
        };
        match envelope::open(key, sealed) {
            Some((envelope::VERSION, content)) => Ok(Some(content)),
            Some((version, _)) => {
                let message = format!("{}/{key} has format {version}, which needs a newer Arcwright", self.location);
                Err(Failure::new(Code::FailedPrecondition, "STORE_FORMAT", message))
            }
            None => Err(self.damaged(key, "its checksum is wrong")),
        }
    }

    async fn delete(&self, key: &str) -> Result<()> {
        let deleting = async {
            match self.objects.delete(&key.into()).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                outcome => outcome,
            }
        };
        self.change(key, deleting).await
    }

    async fn delete_folder(&self, folder: &str) -> Result<()> {
        if let Claim::Folder(local) = &self.claim {
            // A listing would miss the files of writes that were cut short.
            let path = local.path.join(folder);
            let removed = tokio::task::spawn_blocking(move || local::remove_folder(&path)).await?;
            return removed.map_err(|error| self.failure(folder, &error));
        }
        let keys = self.objects.list(Some(&folder.into())).map_ok(|object| object.location).boxed();
        self.change(folder, self.objects.delete_stream(keys).try_collect::<Vec<_>>()).await.map(drop)
    }

    /// The names of the objects, and of the folders, directly in a folder.
    async fn list(&self, folder: &str) -> Result<(Vec<String>, Vec<String>)> {
        let found = self.objects.list_with_delimiter(Some(&folder.into())).await;
        let found = found.map_err(|error| self.failure(folder, &error))?;
        let name = |key: &Key| key.filename().map(str::to_owned);
        let objects = found.objects.iter().filter_map(|object| name(&object.location)).collect();
        Ok((objects, found.common_prefixes.iter().filter_map(name).collect()))
    }

    /// The lease is checked before, so as not to disturb a successor, and after, so as not to acknowledge what a
    /// successor has missed.
    async fn change<T>(&self, key: &str, change: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.confirm_claim().await?;
        let outcome = change.await.map_err(|error| self.failure(key, &error))?;
        self.confirm_claim().await.map(|()| outcome)
    }

    async fn confirm_claim(&self) -> Result<()> {
        match &self.claim {
            Claim::Folder(_) => Ok(()),
            Claim::Lease(lease) => lease.confirm().await,
        }
    }

    fn damaged(&self, key: &str, cause: &str) -> Failure {
        let message = format!("the stored object {}/{key} is damaged: {cause}", self.location);
        tracing::error!("{message}");
        metrics::counter!("arcwright_store_damaged_reads_total").increment(1);
        Failure::new(Code::DataLoss, "STORE_DAMAGED", message)
    }

    fn failure(&self, key: &str, error: &(dyn Error + 'static)) -> Failure {
        let failure = failure(&format!("{}/{key}", self.location), error);
        tracing::warn!("{failure}");
        metrics::counter!("arcwright_store_failures_total").increment(1);
        failure
    }
}

/// A folder under `spool` that no other store's coordinator empties.
fn own_folder(spool: &Path, store: &[u8]) -> PathBuf {
    spool.join(format!("spool-{}", crate::content_id(blake3::Hasher::new().update(store))))
}

/// What went wrong at a place on a disk or on S3.
pub(crate) fn failure(place: &str, error: &(dyn Error + 'static)) -> Failure {
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    let is_full = |error: &io::Error| matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    if causes().filter_map(|cause| cause.downcast_ref()).any(is_full) {
        return Failure::new(Code::ResourceExhausted, "STORE_FULL", format!("the disk is full at {place}"));
    }
    let cause = causes().last().unwrap_or(error).to_string();
    Failure::new(Code::Unavailable, "STORE_FAILED", format!("storage failed at {place}: {}", s3::without_body(&cause)))
}
