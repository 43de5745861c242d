//! Answers for one view of one shard, in counts no wider than they need be.

use crate::counting::Tally;
use crate::{CountRequest, CountTable, FamilyQuery, Neighbourhood, Scorer, Shard, StatsCache, StatsError, View};

pub struct Counter<'a>(Width<'a>);

enum Width<'a> {
    Narrow(Tally<'a, u32>),
    /// Only users' weights add up to more than 32 bits.
    Wide(Tally<'a, u64>),
}

macro_rules! either_width {
    ($counter:expr, $tally:ident => $answer:expr) => {
        match &$counter.0 {
            Width::Narrow($tally) => $answer,
            Width::Wide($tally) => $answer,
        }
    };
}

impl<'a> Counter<'a> {
    pub fn new(shard: &'a Shard, view: &View, cache: &'a StatsCache) -> Result<Self, StatsError> {
        shard.layout.check_view(view)?;
        Ok(Self(match shard.is_weighted() && !view.unweighted {
            true => Width::Wide(Tally::new(shard, view, cache)),
            false => Width::Narrow(Tally::new(shard, view, cache)),
        }))
    }

    /// How many rows have been read so far. An answer from the cache reads none.
    pub fn rows_scanned(&self) -> u64 {
        either_width!(self, tally => tally.rows_scanned())
    }

    /// Gets ready for a batch of requests, which may then be answered sooner. `proceed` is asked now and then.
    pub fn prepare<E>(
        &self,
        requests: impl Iterator<Item = CountRequest>,
        proceed: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        either_width!(self, tally => tally.count_together(requests, proceed))
    }

    pub fn table(&self, request: &CountRequest) -> Result<CountTable<u64>, StatsError> {
        either_width!(self, tally => Ok(tally.count(request)?.portion(tally.layout.columns(&request.candidates))))
    }

    /// Scores straight from the cached tables. `proceed` is asked before each is counted.
    pub fn neighbourhood<E: From<StatsError>>(
        &self,
        scorer: &Scorer,
        query: &FamilyQuery,
        proceed: impl Fn() -> Result<(), E>,
    ) -> Result<Neighbourhood, E> {
        either_width!(self, tally => scorer.neighbourhood(query, |_, request| proceed().and_then(|()| Ok(tally.count(request)?))))
    }
}
