//! Picks out of a batch the tables that are worth counting together.

use arcwright_schema::VariableId;
use rayon::prelude::*;

use super::Tally;
use crate::block::TILE_BYTES;
use crate::{Count, CountRequest, StatsError};

impl<C: Count> Tally<'_, C> {
    /// Puts the first requests' tables in the cache, where that is quicker than counting each when it is asked for.
    /// Returns how many requests it took, which is all of them unless the cache could not hold their tables.
    pub fn count_together(
        &self,
        requests: &mut dyn Iterator<Item = Option<CountRequest>>,
    ) -> Result<usize, StatsError> {
        let is_large = self.shard.row_bytes() > TILE_BYTES;
        let (mut room, mut is_full) = (self.cache.room_for_newcomers(), false);
        let (mut wanted, mut taken) = (Vec::new(), 0);
        while !is_full || taken < 2 * rayon::current_num_threads() {
            let Some(request) = requests.next() else { break };
            self.proceed()?;
            taken += 1;
            if let Some(request) = request.filter(|it| is_large && self.is_to_be_refined(it)) {
                let left = room.checked_sub(self.most_bytes(&request.variables));
                (room, is_full) = (left.unwrap_or(room), is_full || left.is_none());
                wanted.extend(left.map(|_| request.variables));
            }
        }
        wanted.sort_unstable();
        wanted.dedup();
        if wanted.len() < 2 {
            return Ok(taken);
        }
        let refinements = wanted.par_iter().map(|it| self.proceed().map(|()| self.plan_refinement(it)));
        let refinements = refinements.collect::<Result<Vec<_>, _>>()?;
        let selections: Vec<_> = refinements.iter().map(|it| &it.selection).collect();
        let counts = self.count_selected(&selections, &self.layout.bit_columns(), self.is_wanted);
        self.proceed()?;
        (refinements, counts, &wanted).into_par_iter().for_each(|(refinement, counts, variables)| {
            self.cached(self.bits_request(variables), || refinement.finish(counts));
        });
        Ok(taken)
    }

    fn is_to_be_refined(&self, CountRequest { variables, candidates }: &CountRequest) -> bool {
        (1..=self.layout.bit_candidates().end).contains(&candidates.end)
            && !variables.is_empty()
            && self.layout.check(variables).is_ok()
            && self.cached_bits(variables).is_none()
            && self.fits_whole(variables)
    }

    /// Of a table and of the plan for it.
    fn most_bytes(&self, variables: &[VariableId]) -> usize {
        const PLAN_BYTES_FOR_A_CELL: usize = 64;
        let possible = self.layout.cells(variables);
        let cells = possible.min(self.in_view.rows);
        let counts = (cells * self.layout.bit_columns().len()).min(super::MAX_TABLE_COUNTS);
        counts * size_of::<C>() + cells * PLAN_BYTES_FOR_A_CELL + possible * size_of::<u32>()
    }
}
