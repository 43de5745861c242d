//! Moves each variable to its best place in an order, until none finds a better one.

use arcwright_schema::VariableId;
use arcwright_stats::Family;
use fastrand::Rng;

use super::picker::{Pick, Picker};
use crate::Statistics;
use crate::search::Search;
use crate::search::moves::places;

/// Ties are broken at random, and drifting along a plateau for this many sweeps often finds its edge.
const IDLE_SWEEPS: usize = 3;

pub(super) struct Sweeper<'a, S> {
    search: &'a Search<'a, S>,
    picker: Picker<'a, S>,
    order: Vec<VariableId>,
    places: Vec<usize>,
    /// Each variable's parents in this order.
    picks: Vec<Pick>,
}

/// What would come of moving one variable. Its place `p` is the one where `p` others stand before it.
struct Survey {
    /// Its own pick from each place at which that changes.
    own: Vec<(usize, Pick)>,
    /// The others whose pick changes if it passes them, with their places among the others.
    passed: Vec<(usize, Pick)>,
}

impl<'a, S: Statistics> Sweeper<'a, S> {
    pub fn new(search: &'a Search<'a, S>, order: Vec<VariableId>) -> Result<Self, S::Error> {
        let (mut picker, places) = (Picker::new(search), places(&order));
        loop {
            let pick = |child: VariableId| picker.pick(child, |parent| places[parent.index()] < places[child.index()]);
            let picks: Vec<Option<Pick>> = search.statistics.schema().ids().map(pick).collect();
            if let Some(picks) = picks.into_iter().collect() {
                return Ok(Self { search, picker, order, places, picks });
            }
            picker.fetch_wanted()?;
        }
    }

    pub fn families(&self) -> Vec<Family> {
        self.picks.iter().map(|pick| pick.node.family.clone()).collect()
    }

    /// The families that it has weighed.
    pub fn into_work(self) -> Vec<Family> {
        self.picker.charged
    }

    /// Each sweep visits the variables near the last sweep's changes.
    pub fn settle(&mut self, mut unsettled: Vec<VariableId>, rng: &mut Rng) -> Result<(), S::Error> {
        let mut idle_sweeps = 0;
        while idle_sweeps < IDLE_SWEEPS && !unsettled.is_empty() {
            let mut sweep = std::mem::take(&mut unsettled);
            sweep.sort_by_key(|&id| self.search.ties.rank(id));
            sweep.dedup();
            rng.shuffle(&mut sweep);
            idle_sweeps += 1;
            for index in (0..sweep.len()).take_while(|_| !self.search.options.is_late()) {
                self.search.statistics.proceed()?;
                let survey = self.survey_fetching(&sweep[index..])?;
                if self.move_to_best_place(sweep[index], survey, rng, &mut unsettled) {
                    idle_sweeps = 0;
                }
                self.picker.forget_if_full();
            }
        }
        Ok(())
    }

    /// Surveys the first variable. If that needs a round, the next ones are surveyed too, only to fill the batch.
    fn survey_fetching(&mut self, upcoming: &[VariableId]) -> Result<Survey, S::Error> {
        loop {
            if let Some(survey) = self.survey(upcoming[0]) {
                return Ok(survey);
            }
            let batch = self.search.statistics.preferred_batch();
            for &later in upcoming[1..].iter().take(batch) {
                if self.picker.wanted() < batch {
                    self.survey(later);
                }
            }
            self.picker.fetch_wanted()?;
        }
    }

    /// `None` if some family must be fetched first.
    fn survey(&mut self, mover: VariableId) -> Option<Survey> {
        let (places, from) = (&self.places, self.places[mover.index()]);
        let among_others = |id: VariableId| places[id.index()] - usize::from(places[id.index()] > from);
        let mut own = vec![(0, self.picker.pick(mover, |_| false))];
        let mut passed = Vec::new();
        for (place, &other) in self.order.iter().filter(|&&other| other != mover).enumerate() {
            // After an unfinished walk, the last finished one serves to guess what else will be wanted.
            let latest = own.iter().rev().find_map(|(_, pick)| pick.as_ref());
            if latest.is_some_and(|pick| pick.depends_on(other)) {
                own.push((place + 1, self.picker.pick(mover, |parent| among_others(parent) <= place)));
            }
            if self.picks[other.index()].depends_on(mover) {
                let is_earlier =
                    |parent: VariableId| (places[parent.index()] < places[other.index()]) != (parent == mover);
                passed.push((place, self.picker.pick(other, is_earlier)));
            }
        }
        let finished = |picks: Vec<(usize, Option<Pick>)>| {
            picks.into_iter().map(|(place, pick)| Some((place, pick?))).collect::<Option<_>>()
        };
        Some(Survey { own: finished(own)?, passed: finished(passed)? })
    }

    /// Returns whether the score rose. Adds the variables near any change to `unsettled`.
    fn move_to_best_place(
        &mut self,
        mover: VariableId,
        survey: Survey,
        rng: &mut Rng,
        unsettled: &mut Vec<VariableId>,
    ) -> bool {
        survey.own.iter().chain(&survey.passed).for_each(|(_, pick)| self.picker.charge(pick));
        let (from, epsilon) = (self.places[mover.index()], self.search.ties.epsilon);
        let scores = self.scores_by_place(from, &survey);
        let required = &self.search.knowledge.required;
        let first = required.parents(mover).iter().map(|it| self.places[it.index()] + 1).max().unwrap_or(0);
        let end = required.children(mover).iter().map(|it| self.places[it.index()]).min().unwrap_or(scores.len());
        let best = scores[first..end].iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let improves = best > scores[from] + epsilon;
        // A drift may lose only a sliver of ε, so that many drifts can't undo an improvement.
        let least = if improves { best } else { scores[from] } - epsilon / 1024.0;
        let to = rng.choice((first..end).filter(|&place| scores[place] >= least).collect::<Vec<_>>()).unwrap_or(from);

        let Survey { own, passed } = survey;
        let own = own.into_iter().take_while(|&(place, _)| place <= to).last();
        let passed = passed.into_iter().filter(|(place, _)| (from.min(to)..from.max(to)).contains(place));
        for (_, pick) in own.into_iter().chain(passed) {
            let old = std::mem::replace(&mut self.picks[pick.node.family.child().index()], pick.clone());
            if old.node.family != pick.node.family {
                unsettled.extend(old.node.family.variables().into_iter().chain(pick.node.family.variables()));
            }
        }
        let span = from.min(to)..from.max(to) + 1;
        if from < to {
            self.order[span.clone()].rotate_left(1)
        } else {
            self.order[span.clone()].rotate_right(1)
        }
        span.for_each(|place| self.places[self.order[place].index()] = place);
        improves
    }

    /// The graph's score with the mover in each place, less a constant.
    fn scores_by_place(&self, from: usize, Survey { own, passed }: &Survey) -> Vec<f64> {
        let (mut own, mut passed) = (own.iter().peekable(), passed.iter().peekable());
        let (mut own_score, mut others) = (0.0, 0.0);
        let score = |place: usize| {
            own_score = own.next_if(|(start, _)| *start == place).map_or(own_score, |(_, pick)| pick.score);
            if let Some((_, pick)) = passed.next_if(|(other, _)| other + 1 == place) {
                let change = pick.score - self.picks[pick.node.family.child().index()].score;
                others += if place > from { change } else { -change };
            }
            own_score + others
        };
        (0..self.order.len()).map(score).collect()
    }
}
