//! Where a server keeps what would not fit in its memory.

use std::path::Path;
use std::sync::Arc;

use arcwright_rpc::{Failure, Result};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use tonic::Code;

pub struct Store {
    objects: Arc<dyn ObjectStore>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable = |cause: String| Failure::invalid("BAD_OPTION", format!("--store {}: {cause}", folder.display()));
        std::fs::create_dir_all(folder).map_err(|error| unusable(error.to_string()))?;
        let objects = LocalFileSystem::new_with_prefix(folder).map_err(|error| unusable(error.to_string()))?;
        Ok(Self { objects: Arc::new(objects.with_automatic_cleanup(true)) })
    }

    pub(crate) async fn put(&self, key: &str, content: Vec<u8>) -> Result<()> {
        self.objects.put(&key.into(), content.into()).await.map(drop).map_err(failure)
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Bytes> {
        self.objects.get(&key.into()).await.map_err(failure)?.bytes().await.map_err(failure)
    }

    pub(crate) async fn delete_all(&self, prefix: &str) -> Result<()> {
        let keys = self.objects.list(Some(&prefix.into())).map_ok(|object| object.location).boxed();
        self.objects.delete_stream(keys).try_for_each(async |_| Ok(())).await.map_err(failure)
    }
}

fn failure(error: object_store::Error) -> Failure {
    Failure::new(Code::Unavailable, "STORE_FAILED", format!("the store failed: {error}"))
}
