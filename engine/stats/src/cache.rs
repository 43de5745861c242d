//! The statistics that a worker keeps between requests, bounded in bytes.

use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::{CountRequest, CountTable, View};

/// The rows that a statistic is about.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub shard: u64,
    pub view: View,
}

/// For each block, one bit for each row that is in a view.
pub(crate) type Masks = Vec<Vec<u64>>;

/// With no request, the key of the scope's masks.
type Key = (Arc<Scope>, Option<CountRequest>);

#[derive(Clone)]
enum Entry {
    Masks(Arc<Masks>),
    Table(Arc<CountTable<u32>>),
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Entry> for Bytes {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        const BOOKKEEPING: usize = 320;
        let content = match entry {
            Entry::Masks(masks) => masks.iter().map(|mask| size_of_val(&mask[..])).sum(),
            Entry::Table(table) => table.memory_bytes(),
        };
        (BOOKKEEPING + content) as u64
    }
}

pub struct StatsCache(Cache<Key, Entry, Bytes>);

impl StatsCache {
    pub fn new(bytes: u64) -> Self {
        // One lock, since an entry must fit in its lock's share. Much of the room is kept for newcomers, because a
        // search usually wants a table just once more, some time later.
        let options = OptionsBuilder::new()
            .shards(1)
            .weight_capacity(bytes)
            .estimated_items_capacity(4096)
            .hot_allocation(0.5)
            .build()
            .expect("the options are constants in range");
        Self(Cache::with_options(options, Bytes, DefaultHashBuilder::default(), DefaultLifecycle::default()))
    }

    /// Frees everything known about a shard.
    pub fn forget(&self, shard: &crate::Shard) {
        self.0.retain(|(scope, _), _| scope.shard != shard.id);
    }

    pub(crate) fn masks(&self, scope: &Arc<Scope>, make: impl FnOnce() -> Masks) -> Arc<Masks> {
        let key = (scope.clone(), None);
        if let Some(Entry::Masks(masks)) = self.0.get(&key) {
            return masks;
        }
        let masks = Arc::new(make());
        self.0.insert(key, Entry::Masks(masks.clone()));
        masks
    }

    pub(crate) fn table(&self, scope: &Arc<Scope>, request: CountRequest) -> Option<Arc<CountTable<u32>>> {
        match self.0.get(&(scope.clone(), Some(request))) {
            Some(Entry::Table(table)) => Some(table),
            _ => None,
        }
    }

    pub(crate) fn keep(&self, scope: &Arc<Scope>, request: CountRequest, table: Arc<CountTable<u32>>) {
        self.0.insert((scope.clone(), Some(request)), Entry::Table(table));
    }
}
