//! Answers for one view of one shard, in counts no wider than they need be.

use rayon::prelude::*;

use crate::cache::{Scope, Worth};
use crate::counting::{IsWanted, Tally};
use crate::row_set::ViewRows;
use crate::{CountRequest, FamilyQuery, Neighbourhood, PackedTable, Scorer, Shard, StatsCache, StatsError, View};

pub struct Counter<'a>(Width<'a>);

enum Width<'a> {
    Short(Tally<'a, u16>),
    Long(Tally<'a, u32>),
    /// Only users' weights add up to more than 32 bits.
    Weighty(Tally<'a, u64>),
}

macro_rules! any_width {
    ($counter:expr, $tally:ident => $answer:expr) => {
        match &$counter.0 {
            Width::Short($tally) => $answer,
            Width::Long($tally) => $answer,
            Width::Weighty($tally) => $answer,
        }
    };
}

impl<'a> Counter<'a> {
    /// It gives up, with [`StatsError::Unwanted`], soon after `is_wanted` turns false.
    pub fn new(
        shard: &'a Shard,
        view: &View,
        cache: &'a StatsCache,
        is_wanted: IsWanted<'a>,
    ) -> Result<Self, StatsError> {
        shard.layout.check_view(view)?;
        cache.begin_batch(view);
        let scope = Scope::new(shard, view);
        let rows =
            cache.get_or_make(&scope, None, || ViewRows::new(shard, view), |it| (it.memory_bytes(), Worth::High));
        Ok(Self(match rows.total {
            ..0x1_0000 => Width::Short(Tally::new(shard, rows, cache, scope, is_wanted)),
            0x1_0000..0x1_0000_0000 => Width::Long(Tally::new(shard, rows, cache, scope, is_wanted)),
            _ => Width::Weighty(Tally::new(shard, rows, cache, scope, is_wanted)),
        }))
    }

    /// The weight of the view's rows.
    pub fn total(&self) -> u64 {
        any_width!(self, tally => tally.in_view.total)
    }

    /// How many rows have been read so far. An answer from the cache reads none.
    pub fn rows_scanned(&self) -> u64 {
        any_width!(self, tally => tally.rows_scanned())
    }

    /// Answers a batch on all threads, after counting together the table that `request` says each question needs.
    pub fn answer_all<Q: Sync, A: Send>(
        &self,
        mut questions: &[Q],
        request: impl Fn(&Q) -> Option<CountRequest>,
        answer: impl Fn(&Q) -> Result<A, StatsError> + Sync,
    ) -> Result<Vec<A>, StatsError> {
        let mut answers = Vec::with_capacity(questions.len());
        while !questions.is_empty() {
            let ready;
            (ready, questions) = questions.split_at(self.count_together(&mut questions.iter().map(&request))?);
            answers.extend(ready.par_iter().with_max_len(1).map(&answer).collect::<Result<Vec<_>, _>>()?);
        }
        Ok(answers)
    }

    fn count_together(&self, requests: &mut dyn Iterator<Item = Option<CountRequest>>) -> Result<usize, StatsError> {
        any_width!(self, tally => tally.count_together(requests))
    }

    pub fn table(&self, request: &CountRequest) -> Result<PackedTable, StatsError> {
        any_width!(self, tally => Ok(PackedTable::new(&*tally.count(request)?, tally.layout.columns(&request.candidates))))
    }

    /// Scores straight from the cached tables.
    pub fn neighbourhood(&self, scorer: &Scorer, query: &FamilyQuery) -> Result<Neighbourhood, StatsError> {
        any_width!(self, tally => scorer.neighbourhood(query, |_, request| tally.count(request)))
    }
}
