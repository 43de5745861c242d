//! Cuts that predict a target: of a column's percentiles, the few that make the target likeliest, less their cost.

use arcwright_schema::{Bins, Scale, Variable};
use rayon::prelude::*;

use super::passes::Table;
use crate::TableError;
use crate::encode::{StateLookup, row_states};
use crate::value::Meaning;

/// The number of quantile bins whose cuts are the candidates.
pub const FINE_BINS: usize = 100;
/// A target with more states leaves the other columns to their quantiles.
pub const MOST_TARGET_STATES: usize = 256;
/// The counts that one pass may hold.
const CELL_BUDGET: usize = 1 << 23;

/// Of each column's candidates, those that make at most `bins` bins: none, if it says too little about the target.
pub fn choose_cuts(
    table: &Table,
    (target_column, target): (usize, &Variable),
    candidates: &[(usize, &[f64])],
    bins: usize,
) -> Result<Vec<Vec<f64>>, TableError> {
    let (states, lookup) = (target.state_count(), StateLookup::new(target));
    let mut chosen = Vec::new();
    for group in candidates.chunks(CELL_BUDGET / (FINE_BINS * states)) {
        let empty = |&(column, cuts): &(usize, &[f64])| {
            (column, Bins::new(Scale::Numbers, cuts.to_vec()), vec![0u64; (cuts.len() + 1) * states])
        };
        let mut tallies: Vec<_> = group.iter().map(empty).collect();
        table.scan(|chunks, weights| {
            for (position, chunk) in chunks.iter().enumerate() {
                let (cells, mut classes) = (chunk.column(target_column)?, Vec::new());
                let notation = table.reading.notation(target_column);
                row_states(cells, &lookup.entry_states(cells, &table.markers, notation), &mut classes);
                tallies.par_iter_mut().try_for_each(|(column, fine, counts)| {
                    let (cells, notation, mut rows) = (chunk.column(*column)?, table.reading.notation(*column), vec![]);
                    let bin = |(value, number, _)| match table.markers.read(value, number, notation).meaning {
                        Meaning::Scaled(_, value) => Some(fine.code(value)),
                        _ => None,
                    };
                    row_states(cells, &cells.numbered().map(bin).collect::<Vec<_>>(), &mut rows);
                    for (row, (&bin, &class)) in rows.iter().zip(&classes).enumerate() {
                        let (bin, class) = (usize::from(bin), usize::from(class));
                        if bin <= fine.cuts.len() && class < states {
                            counts[bin * states + class] += weights.map_or(1, |weights| weights[position][row].into());
                        }
                    }
                    Ok::<_, TableError>(())
                })?;
            }
            Ok(())
        })?;
        chosen.par_extend(tallies.par_iter().map(|(_, fine, counts)| {
            let ends = best_division(counts, states, table.rows_of(1), bins);
            ends.into_iter().map(|end| fine.cuts[end - 1]).collect()
        }));
    }
    Ok(chosen)
}

/// Where the runs of fine bins end, but for the last. `counts` has a row of `states` for each fine bin.
///
/// Maximises, exactly, `Σ n_jk ln(n_jk / n_j) − cuts · ((r − 1) · ln N / 2 + ln candidates)`: BIC, and the cost of
/// saying where each cut lies.
fn best_division(counts: &[u64], states: usize, unit: f64, bins: usize) -> Vec<usize> {
    let fine = counts.len() / states;
    let x_ln_x = |count: u64| if count == 0 { 0.0 } else { count as f64 * unit * libm::log(count as f64 * unit) };
    let occurs = |&state: &usize| counts.iter().skip(state).step_by(states).any(|&count| count > 0);
    let (classes, rows) = ((0..states).filter(occurs).count(), counts.iter().sum::<u64>() as f64 * unit);
    if classes < 2 || fine < 2 {
        return Vec::new();
    }
    let cut_cost = (classes - 1) as f64 * libm::log(rows.max(2.0)) / 2.0 + libm::log((fine - 1) as f64);

    // best[end][cuts] is the greatest likelihood of the fine bins before `end`, and where its last run starts.
    let mut best = vec![vec![(f64::NEG_INFINITY, 0); bins.min(fine)]; fine + 1];
    for start in 0..fine {
        let (before, mut run) = (best[start].clone(), vec![0; states]);
        for end in start + 1..=fine {
            run.iter_mut().zip(&counts[(end - 1) * states..]).for_each(|(sum, count)| *sum += count);
            let likelihood = run.iter().copied().map(x_ln_x).sum::<f64>() - x_ln_x(run.iter().sum());
            if start == 0 {
                best[end][0] = (likelihood, 0);
            }
            for (known, (earlier, _)) in best[end][1..].iter_mut().zip(&before) {
                if earlier + likelihood > known.0 {
                    *known = (earlier + likelihood, start);
                }
            }
        }
    }
    let merit = |cuts: usize| best[fine][cuts].0 - cuts as f64 * cut_cost;
    let cuts = (1..bins.min(fine)).fold(0, |kept, cuts| if merit(cuts) > merit(kept) { cuts } else { kept });
    let mut ends = vec![fine; cuts + 1];
    for cut in (0..cuts).rev() {
        ends[cut] = best[ends[cut + 1]][cut + 1].1;
    }
    ends.pop();
    ends
}
