//! Large records, read when they are wanted and remembered within a bound.

use std::sync::Arc;

use arcwright_rpc::{Result, pool};
use bytes::Bytes;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use super::Folder;

const CACHE_BYTES: u64 = 64 << 20;
/// A small record takes many times its size once it is decoded.
const LEAST_WEIGHT: u64 = 512 << 10;

#[derive(Clone)]
pub(crate) enum Kept<T> {
    /// Where there is no store.
    InMemory(T),
    Stored(Folder),
}

/// By the folder's name, which is never used twice, so nothing goes stale.
pub(crate) struct RecordCache<T>(Cache<String, (Arc<T>, u64), ByRecordSize>);

#[derive(Clone)]
struct ByRecordSize;

impl<T> Weighter<String, (Arc<T>, u64)> for ByRecordSize {
    fn weight(&self, _: &String, &(_, bytes): &(Arc<T>, u64)) -> u64 {
        bytes.max(LEAST_WEIGHT)
    }
}

impl<T: Send + Sync + 'static> RecordCache<T> {
    pub fn new() -> Self {
        let items = (CACHE_BYTES / LEAST_WEIGHT) as usize;
        let options =
            OptionsBuilder::new().shards(1).weight_capacity(CACHE_BYTES).estimated_items_capacity(items).build();
        let options = options.expect("the options are constants in range");
        Self(Cache::with_options(options, ByRecordSize, DefaultHashBuilder::default(), DefaultLifecycle::default()))
    }

    pub async fn load(
        &self,
        kept: Kept<Arc<T>>,
        record: &str,
        decode: impl FnOnce(Bytes, Folder) -> Result<T> + Send + 'static,
    ) -> Result<Arc<T>> {
        let folder = match kept {
            Kept::InMemory(value) => return Ok(value),
            Kept::Stored(folder) => folder,
        };
        let key = folder.key(record);
        let loading = async {
            let content = folder.read(record).await?;
            let bytes = content.len() as u64;
            pool::run(move |_| Ok((Arc::new(decode(content, folder)?), bytes))).await
        };
        Ok(self.0.get_or_insert_async(&key, loading).await?.0)
    }
}
