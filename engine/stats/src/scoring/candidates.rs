//! Scores a family with each candidate parent added, in one pass over its count table.

use std::ops::Range;

use arcwright_schema::VariableId;

use super::formula::FamilyTerms;
use super::terms::{Term, Terms};
use super::{Fit, Scorer, sorted_by_key};
use crate::{Addition, Count, CountTable};

/// Neighbouring candidates with the same number of states and the same terms.
struct Run {
    /// Counted from the first candidate being scored, as are the columns.
    candidates: Range<usize>,
    first_column: usize,
    states: usize,
    terms: FamilyTerms,
}

/// The cells of a count table, grouped by the parents' configuration.
struct Configurations<'a, C> {
    table: &'a CountTable<C>,
    columns: Range<usize>,
    /// Each cell's configuration and its index in the table, sorted.
    cells: Vec<(u32, usize)>,
}

impl Scorer<'_> {
    /// What each candidate that is not in the family, and not constant, would gain, if that is over `least_gain`.
    pub(super) fn try_candidates<C: Count>(
        &self,
        variables: &[VariableId],
        child: VariableId,
        fit: &Fit,
        table: &CountTable<C>,
        candidates: Range<usize>,
        least_gain: f64,
    ) -> Vec<Addition> {
        let digit = self.layout.digit(variables, child);
        let cells = sorted_by_key(table.cells.iter().map(|&cell| digit.remove(cell)));
        let columns = if candidates.is_empty() {
            table.columns.start..table.columns.start
        } else {
            self.layout.columns(&candidates)
        };
        let configurations = Configurations { table, columns, cells };
        let candidates = &self.layout.candidates()[candidates];

        let mut occurring = vec![0; candidates.len()];
        if self.formula.needs_occurring_configurations() {
            let occurs = Terms::shared(Term::Occurs, 0, 0, 1 << 10);
            let terms = FamilyTerms { cell: occurs.clone(), configuration: occurs };
            let runs = self.runs(candidates, &occurring, |_, _| terms.clone());
            configurations.for_each(
                1,
                |_| (),
                |total, counts| add(&runs, |it| &it.configuration, total, counts, &mut occurring),
            );
        }
        let runs = self.runs(candidates, &occurring, |states, occurring| {
            self.formula.terms(fit.child_states, fit.configurations * states, occurring)
        });
        let (mut cell_sums, mut configuration_sums) = (vec![0; candidates.len()], vec![0; candidates.len()]);
        configurations.for_each(
            if self.formula.ignores_certainty() { 2 } else { 1 },
            |(total, counts)| add(&runs, |terms| &terms.cell, total, counts, &mut cell_sums),
            |total, counts| add(&runs, |terms| &terms.configuration, total, counts, &mut configuration_sums),
        );
        let mut additions = Vec::new();
        for run in runs.iter().filter(|run| run.states > 1) {
            let wider = Fit { configurations: fit.configurations * run.states, ..*fit };
            for index in run.candidates.clone() {
                let gain = self
                    .gain(fit, &Fit { data_term: cell_sums[index].wrapping_sub(configuration_sums[index]), ..wider });
                if gain > least_gain && !variables.contains(&candidates[index]) {
                    additions.push(Addition { parent: candidates[index], gain });
                }
            }
        }
        additions
    }

    fn runs(
        &self,
        candidates: &[VariableId],
        occurring: &[i64],
        terms: impl Fn(usize, usize) -> FamilyTerms,
    ) -> Vec<Run> {
        let (mut runs, mut start, mut first_column) = (Vec::new(), 0, 0);
        while let Some(&first) = candidates.get(start) {
            let states = self.layout.states(first);
            let same_states = candidates[start..].partition_point(|&id| self.layout.states(id) == states);
            let length = occurring[start..][..same_states].iter().take_while(|&&it| it == occurring[start]).count();
            let terms = terms(states, occurring[start] as usize);
            runs.push(Run { candidates: start..start + length, first_column, states, terms });
            (start, first_column) = (start + length, first_column + length * (states - 1));
        }
        runs
    }
}

impl<C: Count> Configurations<'_, C> {
    /// For each configuration of at least `fewest_cells` cells, visits their totals and counts, and then their sum.
    fn for_each(
        &self,
        fewest_cells: usize,
        mut cell: impl FnMut((u64, &[C])),
        mut configuration: impl FnMut(u64, &[C]),
    ) {
        let mut sums = vec![C::default(); self.columns.len()];
        for cells in self.cells.chunk_by(|a, b| a.0 == b.0).filter(|cells| cells.len() >= fewest_cells) {
            sums.fill(C::default());
            let mut total = 0;
            for &(_, index) in cells {
                let (rows, counts) = (self.table.totals[index].into(), self.table.row(index, &self.columns));
                cell((rows, counts));
                total += rows;
                sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += count);
            }
            configuration(total, &sums);
        }
    }
}

/// Adds to each candidate's sum the term of each of its states' counts.
fn add<C: Count>(runs: &[Run], pick: impl Fn(&FamilyTerms) -> &Terms, total: u64, counts: &[C], sums: &mut [i64]) {
    for run in runs {
        let (terms, counts, sums) = (pick(&run.terms), &counts[run.first_column..], &mut sums[run.candidates.clone()]);
        // A loop that never has to call out keeps all that it needs in registers.
        match terms.up_to(total) {
            Some(table @ [_, ..]) => {
                // Only a peer that breaks the protocol sends a count beyond its total.
                let term = |count: u64| table[(count as usize).min(table.len() - 1)];
                add_run(term, run.states - 1, total, counts, sums)
            }
            _ => add_run(|count| terms.get(count), run.states - 1, total, counts, sums),
        }
    }
}

#[inline(never)]
fn add_run<C: Count>(term: impl Fn(u64) -> i64 + Copy, width: usize, total: u64, counts: &[C], sums: &mut [i64]) {
    // The literal widths let the compiler unroll the commonest cases.
    match width {
        0 => sums.iter_mut().for_each(|sum| *sum = sum.wrapping_add(term(total))),
        1 => add_of_width(term, 1, total, counts, sums),
        2 => add_of_width(term, 2, total, counts, sums),
        3 => add_of_width(term, 3, total, counts, sums),
        _ => add_of_width(term, width, total, counts, sums),
    }
}

#[inline(always)]
fn add_of_width<C: Count>(term: impl Fn(u64) -> i64, width: usize, total: u64, counts: &[C], sums: &mut [i64]) {
    for (sum, counts) in sums.iter_mut().zip(counts.chunks_exact(width)) {
        let (mut last_state, mut added) = (total, 0i64);
        for &count in counts {
            last_state = last_state.wrapping_sub(count.into());
            added = added.wrapping_add(term(count.into()));
        }
        *sum = sum.wrapping_add(added).wrapping_add(term(last_state));
    }
}
