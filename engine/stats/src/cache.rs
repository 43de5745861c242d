//! The statistics that a worker keeps between requests, bounded in bytes.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

use crate::{CountRequest, Shard, View};

/// The rows that a statistic is about.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    /// Of the other two, which are long and are hashed for every lookup.
    fingerprint: u64,
    shard: u64,
    view: View,
}

impl Scope {
    pub fn new(shard: &Shard, view: &View) -> Arc<Self> {
        let fingerprint = std::hash::BuildHasher::hash_one(&foldhash::fast::FixedState::default(), (shard.id, view));
        Arc::new(Self { fingerprint, shard: shard.id, view: view.clone() })
    }
}

impl std::hash::Hash for Scope {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint);
    }
}

/// With no request, the key of the scope's rows themselves.
type Key = (Arc<Scope>, Option<CountRequest>);

#[derive(Clone)]
struct Entry {
    content: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Entry> for Bytes {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        const BOOKKEEPING: usize = 400;
        (BOOKKEEPING + entry.bytes) as u64
    }
}

/// What sets apart the views that serve one search and never come again: a resample's seed, and a tag.
type PassingView = (Option<u64>, u64);

fn as_passing(view: &View) -> Option<PassingView> {
    Some((view.resample, view.cache_tag)).filter(|&key| key != (None, 0))
}

/// How much counting a statistic spares for its size.
#[derive(Clone, Copy)]
pub(crate) enum Worth {
    High,
    Low,
}

pub struct StatsCache {
    /// By [`Worth`], so that large tables that were quickly counted push out none of the others.
    tiers: [Cache<Key, Entry, Bytes>; 2],
    /// For each passing view, the batches that the others have had since its own last one.
    idle_batches: Mutex<HashMap<PassingView, usize>>,
}

fn tier(bytes: u64) -> Cache<Key, Entry, Bytes> {
    // One lock, since an entry must fit in its lock's share. Much of the room is kept for newcomers, because a
    // search usually wants a table just once more, some time later.
    let options = OptionsBuilder::new()
        .shards(1)
        .weight_capacity(bytes)
        .estimated_items_capacity(4096)
        .hot_allocation(0.5)
        .build()
        .expect("the options are constants in range");
    Cache::with_options(options, Bytes, DefaultHashBuilder::default(), DefaultLifecycle::default())
}

impl StatsCache {
    pub fn new(bytes: u64) -> Self {
        Self { tiers: [bytes - bytes / 8, bytes / 8].map(tier), idle_batches: Mutex::default() }
    }

    /// Frees the passing views whose searches seem to be over. Their memory then serves the next ones, which is much
    /// quicker than fresh memory, and they push out nothing of lasting use.
    pub(crate) fn begin_batch(&self, view: &View) {
        // Twice the searches that sixteen jobs run at once.
        let most_idle = 64 * rayon::current_num_threads();
        let Some(current) = as_passing(view) else { return };
        let mut idle_batches = self.idle_batches.lock().unwrap_or_else(PoisonError::into_inner);
        idle_batches.values_mut().for_each(|idle| *idle += 1);
        idle_batches.insert(current, 0);
        for (over, _) in idle_batches.extract_if(|_, idle| *idle > most_idle) {
            self.retain(|scope| as_passing(&scope.view) != Some(over));
        }
    }

    /// So many bytes of new entries stay until they are read, whatever they are worth.
    pub(crate) fn room_for_newcomers(&self) -> usize {
        self.tiers[Worth::Low as usize].capacity() as usize / 2
    }

    /// Frees everything known about a shard.
    pub fn forget(&self, shard: &Shard) {
        self.retain(|scope| scope.shard != shard.id);
    }

    fn retain(&self, keep: impl Fn(&Scope) -> bool) {
        self.tiers.iter().for_each(|tier| tier.retain(|(scope, _), _| keep(scope)));
    }

    pub(crate) fn get<T: Any + Send + Sync>(
        &self,
        scope: &Arc<Scope>,
        request: Option<CountRequest>,
    ) -> Option<Arc<T>> {
        let key = (scope.clone(), request);
        self.tiers.iter().find_map(|tier| tier.get(&key))?.content.downcast().ok()
    }

    /// Two threads may make one entry at once. Waiting instead could deadlock a pool that steals work.
    pub(crate) fn get_or_make<T: Any + Send + Sync>(
        &self,
        scope: &Arc<Scope>,
        request: Option<CountRequest>,
        make: impl FnOnce() -> T,
        bytes_and_worth: impl FnOnce(&T) -> (usize, Worth),
    ) -> Arc<T> {
        self.get(scope, request.clone()).unwrap_or_else(|| {
            let content = Arc::new(make());
            let (bytes, worth) = bytes_and_worth(&content);
            self.tiers[worth as usize].insert((scope.clone(), request), Entry { bytes, content: content.clone() });
            content
        })
    }
}
