//! The one way to the data.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arcwright_inference::Judgement;
use arcwright_model::Network;
use arcwright_schema::{Schema, VariableId};
use arcwright_stats::{Family, FamilyQuery, Neighbourhood, Score, View};

use crate::LearnError;

/// Which rows are counted, and what stands in their missing cells.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub view: View,
    pub completion: Option<Completion>,
}

/// Draws for the missing cells. They follow from this and each row's number, so any worker can make them again.
#[derive(Debug, Clone)]
pub struct Completion {
    /// Over the first variables of the shards' schema.
    pub network: Arc<Network>,
    pub seed: u64,
    /// Each incomplete row is drawn `2^draw_bits` times, and each draw counts for that fraction of it.
    pub draw_bits: u32,
    /// Names the run of EM and its round. A worker keeps the draws of a run's latest round.
    pub run: u64,
    pub round: u32,
}

/// Some rows. Each call may be a round trip to other machines, so questions come in batches.
pub trait Statistics: Sync + Sized {
    type Error: From<LearnError> + Send;

    fn schema(&self) -> &Arc<Schema>;

    fn selection(&self) -> &Selection;

    /// Other rows of the same dataset. Nothing is copied.
    fn select(&self, selection: Selection) -> Result<Self, Self::Error>;

    fn rows(&self) -> u64;

    /// `N`: the rows' total weight, which is their number unless they have weights.
    fn weight(&self) -> f64;

    /// One answer for each query, in order.
    fn neighbourhoods(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>, Self::Error>;

    /// Each family's counts: parents in its order, first slowest, and the child's state fastest.
    fn family_counts(&self, families: &[Family]) -> Result<Vec<Vec<f64>>, Self::Error>;

    /// The network's variables are matched by name. Missing cells are summed out, never drawn.
    fn judge(&self, network: &Arc<Network>, target: Option<VariableId>) -> Result<Judgement, Self::Error>;

    /// How many queries make the next call worth its overhead. A search fills it up by guessing what it will need.
    fn preferred_batch(&self) -> usize;

    /// How many searches at once keep the workers busy.
    fn concurrency(&self) -> usize;

    /// Fails once the result is no longer wanted. For loops that can go long without a question.
    fn proceed(&self) -> Result<(), Self::Error>;

    fn in_view(&self, view: View) -> Result<Self, Self::Error> {
        self.select(Selection { view, completion: None })
    }

    fn view(&self) -> &View {
        &self.selection().view
    }
}

/// Runs `work` for each index, several at once, and returns the results in order.
///
/// These are threads of their own, not a pool's, because they spend their time waiting for that pool.
pub(crate) fn in_parallel<T: Send, E: Send>(
    threads: usize,
    count: usize,
    work: impl Fn(usize) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|&index| index < count);
        let results: Result<Vec<_>, E> = indexes.map(|index| Ok((index, work(index)?))).collect();
        results.inspect_err(|_| next.store(count, Ordering::Relaxed))
    };
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads.min(count)).map(|_| scope.spawn(take_turns)).collect();
        let mut results = take_turns()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })?;
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
