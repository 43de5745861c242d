//! The six scores, from count tables.

mod candidates;
mod formula;
mod terms;

use std::borrow::Borrow;

use arcwright_schema::VariableId;

use crate::counting::MAX_TABLE_COUNTS;
use crate::{Additions, Count, CountRequest, CountTable, FamilyQuery, Layout, Neighbourhood, StatsError};
use formula::Formula;
pub use formula::{DEFAULT_MAX_TABLE_CELLS, Score, ScoreKind, Total};

/// Scores families on one view. Sums are fixed-point, so no order of rows, columns or shards changes a bit.
pub struct Scorer<'a> {
    layout: &'a Layout,
    formula: Formula,
}

/// A family's own fit, to which each neighbour is compared.
#[derive(Clone, Copy)]
struct Fit {
    child_states: usize,
    configurations: usize,
    /// The score without its penalty, in fixed point.
    data_term: i64,
}

impl<'a> Scorer<'a> {
    /// `total` is the view's, over all shards.
    pub fn new(layout: &'a Layout, score: Score, total: Total) -> Result<Self, StatsError> {
        score.check()?;
        Ok(Self { layout, formula: Formula::new(score, total) })
    }

    /// The tables that the query can need. There is always at least one.
    pub fn requests(&self, query: &FamilyQuery) -> Result<Vec<CountRequest>, StatsError> {
        let variables = query.family.variables();
        self.layout.check(&variables)?;
        let child_states = self.layout.states(query.family.child());
        let cells = self.layout.cells(&variables);
        let worst_fit = self.formula.worst_fit(child_states);
        let worst = Fit { child_states, configurations: cells / child_states, data_term: worst_fit };
        let end = self.wanted(query.additions, &worst).min(self.small_enough(cells));

        let most_columns = MAX_TABLE_COUNTS / cells.min(self.formula.total().count as usize).max(1);
        let (mut requests, mut start) = (Vec::new(), 0);
        while start < end || requests.is_empty() {
            let has_bits = self.layout.bit_candidates().contains(&start);
            let limit = if has_bits { end.min(self.layout.bit_candidates().end) } else { end };
            let stop = self.layout.end_within(start, most_columns).max(start + 1).min(limit);
            requests.push(CountRequest { variables: variables.clone(), candidates: start..stop });
            start = stop;
        }
        Ok(requests)
    }

    /// The table that the query is sure to need. `None` if the query is unsound.
    pub fn first_request(&self, query: &FamilyQuery) -> Option<CountRequest> {
        self.requests(query).ok()?.into_iter().next()
    }

    /// `count` is given some of [`Self::requests`], with their indexes, in order.
    pub fn neighbourhood<C: Count, T: Borrow<CountTable<C>>, E: From<StatsError>>(
        &self,
        query: &FamilyQuery,
        mut count: impl FnMut(usize, &CountRequest) -> Result<T, E>,
    ) -> Result<Neighbourhood, E> {
        let requests = self.requests(query)?;
        let (child, variables) = (query.family.child(), &requests[0].variables);
        let first = count(0, &requests[0])?;
        let CountTable { cells, totals, .. } = first.borrow();
        let fit = self.fit(variables, child, cells.iter().copied(), totals);
        let removal_gain = |&parent: &VariableId| {
            let digit = self.layout.digit(variables, parent);
            let marginal = cells.iter().map(|&cell| digit.remove(cell));
            self.gain(&fit, &self.fit(&query.family.without(parent).variables(), child, marginal, totals))
        };
        let mut neighbourhood = Neighbourhood {
            score: self.formula.value(fit.data_term) - self.formula.penalty(fit.child_states, fit.configurations),
            removal_gains: query.family.parents().iter().map(removal_gain).collect(),
            ..Neighbourhood::default()
        };

        let promising = self.wanted(query.additions, &fit);
        let additions = &mut neighbourhood.additions;
        for (index, request) in requests.iter().enumerate().take_while(|(_, it)| it.candidates.start < promising) {
            let later = if index == 0 { None } else { Some(count(index, request)?) };
            let candidates = request.candidates.start..request.candidates.end.min(promising);
            let table = later.as_ref().unwrap_or(&first).borrow();
            let least_gain = if query.additions == Additions::All { f64::NEG_INFINITY } else { 0.0 };
            additions.extend(self.try_candidates(variables, child, &fit, table, candidates, least_gain));
        }
        additions.sort_unstable_by(|a, b| b.gain.total_cmp(&a.gain).then(a.parent.cmp(&b.parent)));
        let too_large = self.small_enough(fit.child_states * fit.configurations).min(promising)..promising;
        neighbourhood.held_back = self.layout.candidates()[too_large].iter().any(|id| !variables.contains(id));
        Ok(neighbourhood)
    }

    /// A cell may come several times, each with a part of its total.
    fn fit<C: Count>(
        &self,
        variables: &[VariableId],
        child: VariableId,
        cells: impl Iterator<Item = u32>,
        totals: &[C],
    ) -> Fit {
        let digit = self.layout.digit(variables, child);
        let joint = sorted_by_key(cells.map(|cell| digit.move_last(cell)));
        let by_configuration = || joint.chunk_by(|a, b| a.0 / digit.states == b.0 / digit.states);
        let total = |cells: &[(u32, usize)]| cells.iter().map(|&(_, index)| totals[index].into()).sum::<u64>();
        let child_states = digit.states as usize;
        let configurations = self.layout.cells(variables) / child_states;
        let terms = self.formula.terms(child_states, configurations, by_configuration().count());
        let mut data_term = 0i64;
        for cells in by_configuration() {
            data_term = data_term.wrapping_sub(terms.configuration.get(total(cells)));
            for same_cell in cells.chunk_by(|a, b| a.0 == b.0) {
                data_term = data_term.wrapping_add(terms.cell.get(total(same_cell)));
            }
        }
        Fit { child_states, configurations, data_term }
    }

    fn gain(&self, from: &Fit, to: &Fit) -> f64 {
        let penalty = |fit: &Fit| self.formula.penalty(fit.child_states, fit.configurations);
        self.formula.value(to.data_term.wrapping_sub(from.data_term)) - (penalty(to) - penalty(from))
    }

    /// How many candidates are to be tried.
    fn wanted(&self, additions: Additions, fit: &Fit) -> usize {
        match additions {
            Additions::Gaining if fit.child_states > 1 => self.promising(fit),
            Additions::All if fit.child_states > 1 => self.layout.variable_count(),
            _ => 0,
        }
    }

    /// How many candidates could gain more than their penalty.
    fn promising(&self, fit: &Fit) -> usize {
        self.layout.candidates().partition_point(|&id| {
            let parent_states = self.layout.states(id).max(2);
            let added_penalty = self.formula.penalty(fit.child_states, fit.configurations * (parent_states - 1));
            added_penalty < self.formula.greatest_gain(fit.data_term, parent_states)
        })
    }

    /// How many candidates keep the table within the limit.
    fn small_enough(&self, cells: usize) -> usize {
        let fits = |&id: &VariableId| (cells * self.layout.states(id)) as u64 <= self.formula.max_table_cells();
        self.layout.candidates().partition_point(fits)
    }
}

/// The keys in order, each with its index. Sorting plain numbers is several times as quick as sorting pairs.
fn sorted_by_key(keys: impl Iterator<Item = u32>) -> Vec<(u32, usize)> {
    let mut packed: Vec<u64> = keys.zip(0..).map(|(key, index)| u64::from(key) << 32 | index).collect();
    packed.sort_unstable();
    packed.into_iter().map(|both| ((both >> 32) as u32, both as u32 as usize)).collect()
}
