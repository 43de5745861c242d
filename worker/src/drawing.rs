//! The incomplete rows of a shard with their missing cells drawn, as a small shard of their own.

use std::collections::VecDeque;
use std::iter::repeat_n;
use std::sync::{Arc, Mutex};

use arcwright_inference::{CompiledModel, DEFAULT_MEMORY_BUDGET, Rows};
use arcwright_learning::Completion;
use arcwright_rpc::pool::Interest;
use arcwright_rpc::{Failure, Result, lock};
use arcwright_stats::{Block, Extract, MAX_BLOCK_ROWS, Shard, StatsCache, View};
use rayon::prelude::*;

use crate::rows::Loaded;

/// The rows that one thread draws at a time.
const ROWS_AT_ONCE: usize = 256;
/// A block's codes are all in memory while it is built.
const MOST_CELLS_AT_ONCE: usize = 1 << 23;
/// The runs of EM whose draws are kept, such as those of a bootstrap's resamples.
const MOST_RUNS: usize = 64;

/// The latest draws of each run of EM on one shard, oldest first.
#[derive(Default)]
pub(crate) struct Drawings(Mutex<VecDeque<(Completion, Arc<Shard>)>>);

impl Drawings {
    pub fn get(
        &self,
        loaded: &Loaded,
        view: &View,
        completion: &Completion,
        cache: &StatsCache,
        interest: &Interest,
    ) -> Result<Arc<Shard>> {
        let is_wanted = |kept: &Completion| (kept.run, kept.round) == (completion.run, completion.round);
        if let Some((_, shard)) = lock(&self.0).iter().find(|(kept, _)| is_wanted(kept)) {
            return Ok(shard.clone());
        }
        self.forget(cache, |kept, _| kept.run == completion.run);
        let shard = Arc::new(draw(loaded, view, completion, interest)?);
        lock(&self.0).push_back((completion.clone(), shard.clone()));
        // The placement allowed for as many drawn rows as the shard has, and a few runs' pooled draws.
        let room = loaded.shard.rows() + 8 * arcwright_learning::POOLED_ROWS;
        self.forget(cache, |_, later| {
            later.len() >= MOST_RUNS || (!later.is_empty() && later.iter().sum::<u64>() + shard.rows() > room)
        });
        Ok(shard)
    }

    /// Frees the draws that `is_stale`, which is also shown the sizes of all later ones.
    pub fn forget(&self, cache: &StatsCache, is_stale: impl Fn(&Completion, &[u64]) -> bool) {
        let mut kept = lock(&self.0);
        let (sizes, mut index): (Vec<u64>, _) = (kept.iter().map(|(_, shard)| shard.rows()).collect(), 0);
        kept.retain(|(completion, shard)| {
            index += 1;
            let stays = !is_stale(completion, &sizes[index..]);
            if !stays {
                cache.forget(shard);
            }
            stays
        });
    }
}

fn draw(loaded: &Loaded, view: &View, completion: &Completion, interest: &Interest) -> Result<Shard> {
    let Loaded { shard, schema, .. } = loaded;
    if !schema.variables().starts_with(completion.network.schema().variables()) {
        return Err(Failure::invalid("MALFORMED", "the network to draw from is not over the shard's variables"));
    }
    let model = CompiledModel::new(completion.network.clone(), DEFAULT_MEMORY_BUDGET)?;
    let times = 1 << completion.draw_bits;
    let incomplete = View { incomplete_in: model.schema().ids().collect(), ..view.clone() };
    let extracts = shard.extracts(&incomplete, ROWS_AT_ONCE)?;
    let extracts_per_block = (MAX_BLOCK_ROWS.min(MOST_CELLS_AT_ONCE / schema.len()) / (ROWS_AT_ONCE * times)).max(1);
    let block = |extracts: &[Extract]| {
        let redraw = |extract: &Extract| {
            interest.check()?;
            let keys: Vec<u64> = extract.row_numbers().collect();
            let columns: Vec<_> = model.schema().ids().map(|id| extract.codes(id)).collect();
            Ok(model.redraw(Rows::new(model.schema(), &columns, keys.len())?, &keys, completion.seed, times)?)
        };
        let drawn: Vec<Vec<Vec<u16>>> = extracts.par_iter().with_max_len(1).map(redraw).collect::<Result<_>>()?;
        let rows = extracts.iter().map(|extract| extract.row_numbers().len() * times).sum();
        // The variables that only select rows have done their work, and are left as zeros.
        let block = Block::build(schema, shard.layout(), 0, rows, |id, codes| {
            drawn.iter().filter_map(|columns| columns.get(id.index())).for_each(|column| codes.extend(column));
            Ok::<_, Failure>(())
        })?;
        let weights: Option<Vec<_>> = extracts.iter().map(|extract| extract.weights.as_ref()).collect();
        Ok(block.with_weights(
            weights.map(|all| all.into_iter().flatten().flat_map(|&weight| repeat_n(weight, times)).collect()),
        ))
    };
    Ok(Shard::new(shard.layout().clone(), extracts.chunks(extracts_per_block).map(block).collect::<Result<_>>()?)?)
}
