//! Posteriors for a batch of rows. Each row takes the quickest of three exact ways that its own cells allow.

use std::ops::Range;

use arcwright_schema::{Schema, VariableId};
use fearless_simd::{Level, dispatch};

use crate::blanket::{PerRow, TILE_ROWS, Tile, add_cells};
use crate::compiled::check_distinct;
use crate::evidence::{Evidence, Reach, UNOBSERVED};
use crate::exact::{LANES, LaneSolver};
use crate::rows::{normalise, normalise_logs};
use crate::solver::Solver;
use crate::{CompiledModel, InferenceError, Outcome, Rows};

/// The answers for a batch of rows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Posteriors {
    /// Row by row, laid out as [`posterior_layout`] says. A row with no answer holds zeros.
    pub probabilities: Vec<f64>,
    pub outcomes: Vec<Outcome>,
}

/// Where each target's probabilities lie among a row's: one target after another, each with all its states.
pub fn posterior_layout(schema: &Schema, targets: &[VariableId]) -> impl Iterator<Item = (VariableId, Range<usize>)> {
    targets.iter().scan(0, |end, &target| {
        let start = *end;
        *end += schema[target].state_count();
        Some((target, start..*end))
    })
}

/// The number of probabilities for each row.
pub fn posterior_width(schema: &Schema, targets: &[VariableId]) -> usize {
    targets.iter().map(|&target| schema[target].state_count()).sum()
}

impl CompiledModel {
    /// Each target's posterior given each row. A target that the row observes is certain, so leave out the column of
    /// one that is to be predicted. A missing state is never predicted: the other states share its probability.
    pub fn predict(&self, rows: Rows, targets: &[VariableId], seed: u64) -> Result<Posteriors, InferenceError> {
        check_distinct(self.schema(), targets)?;
        let width = posterior_width(self.schema(), targets);
        let mut answers =
            Posteriors { probabilities: vec![0.0; rows.count() * width], outcomes: vec![Outcome::Exact; rows.count()] };
        let mut open = match *targets {
            [target] if rows.column(target).is_empty() => self.answer_by_blanket(rows, target, &mut answers),
            _ => (0..rows.count()).collect(),
        };
        if !open.is_empty()
            && let Some(mut lanes) = LaneSolver::new(self, rows, targets)
        {
            let failures = open.chunks(LANES).flat_map(|chosen| {
                let stands = lanes.solve(rows, chosen, width, &mut answers.probabilities);
                chosen.iter().zip(stands).filter(|&(_, stands)| !stands).map(|(&row, _)| row)
            });
            open = failures.collect();
        }
        let (mut solver, mut states) = (Solver::new(self, seed), Vec::new());
        for row in open {
            rows.copy_row(row, &mut states);
            let out = &mut answers.probabilities[row * width..][..width];
            answers.outcomes[row] = solver.posteriors(Evidence::seen(&states), targets, Reach::Possibility, out);
        }
        self.tidy(targets, width, &mut answers);
        Ok(answers)
    }

    /// Answers the rows that observe the target's Markov blanket, and returns the others.
    fn answer_by_blanket(&self, rows: Rows, target: VariableId, answers: &mut Posteriors) -> Vec<usize> {
        let family = self.family(target);
        let mut families: Vec<_> = family.occurrences.iter().map(|owner| owner.variable).collect();
        let blanket_families = families.len();
        let constraints = self.schema().ids().filter(|&variable| self.family(variable).has_zero);
        families.extend(constraints.filter(|&other| family.occurrences.iter().all(|owner| owner.variable != other)));

        let (mut tile, mut open) = (Tile::new(self, &families), Vec::new());
        for range in Tile::ranges(rows) {
            tile.load(rows, range.clone());
            tile.weigh(target);
            if !tile.covered.contains(&true) {
                open.extend(range);
                continue;
            }
            let is_possible = self.surely_possible(&tile, &families[blanket_families..]);
            for (index, row) in range.enumerate() {
                let out = &mut answers.probabilities[row * family.states..][..family.states];
                out.iter_mut().zip(&tile.logs).for_each(|(out, logs)| *out = logs[index]);
                if !(tile.covered[index] && is_possible[index] && normalise_logs(out)) {
                    open.push(row);
                }
            }
        }
        open
    }

    /// Whether each of these tables is, in each row, either that of an unobserved variable or a known cell above 0.
    fn surely_possible(&self, tile: &Tile, tables: &[VariableId]) -> PerRow<bool> {
        let mut is_possible = [true; TILE_ROWS];
        dispatch!(Level::new(), _ => {
            for &table in tables {
                let (place, mut logs) = (tile.place(table), [0.0; TILE_ROWS]);
                add_cells(&mut logs, &self.family(table).log_table, &place.cells);
                for row in 0..TILE_ROWS {
                    let is_seen_possible = (place.gaps[row] == 0) & (logs[row] > f64::NEG_INFINITY);
                    is_possible[row] &= (place.codes[row] == UNOBSERVED) | is_seen_possible;
                }
            }
        });
        is_possible
    }

    /// Takes away the missing states, and whatever was written for rows with no answer.
    fn tidy(&self, targets: &[VariableId], width: usize, answers: &mut Posteriors) {
        let with_missing = |(target, cells)| Some((self.schema()[target].missing_state?.index(), cells));
        let missing_states: Vec<(usize, Range<usize>)> = self.layout(targets).filter_map(with_missing).collect();
        for (row, outcome) in answers.probabilities.chunks_exact_mut(width.max(1)).zip(&answers.outcomes) {
            if !outcome.is_answered() {
                row.fill(0.0);
            }
            for (state, cells) in &missing_states {
                row[cells.start + state] = 0.0;
                normalise(&mut row[cells.clone()]);
            }
        }
    }
}
