//! Marginals and tables, aligned by the names of their states.
//!
//! Two tables with different parents are compared as `P(variable | the same parents)` in both models. Those are the
//! parents in the model with fewer rows, whose table is a direct count, and any other whose absence is real.

use arcwright_schema::{SchemaError, VariableId};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::noise::{Noise, Side, in_series};
use super::{Comparison, Difference, Verdict};
use crate::sample::extend;

/// A variable of both models.
struct Aligned<'a> {
    name: &'a str,
    ids: [VariableId; 2],
    /// The states of either.
    labels: Vec<&'a str>,
    /// For each model, where its states stand among `labels`.
    positions: [Vec<usize>; 2],
}

impl<'a> Aligned<'a> {
    /// `None` if the models cut the variable's numbers into different bins.
    fn new(name: &'a str, sides: [&'a Side; 2]) -> Result<Option<Self>, SchemaError> {
        let ids = [sides[0].schema().require(name)?, sides[1].schema().require(name)?];
        let variables = [0, 1].map(|side| &sides[side].schema()[ids[side]]);
        let [first_cuts, second_cuts] =
            variables.map(|variable| variable.bins.as_ref().map(|bins| (bins.scale, &bins.cuts)));
        let (mut labels, mut known) = (Vec::new(), HashMap::default());
        let mut position = |label: &'a String| {
            *known.entry(label).or_insert_with(|| {
                labels.push(label.as_str());
                labels.len() - 1
            })
        };
        let positions = variables.map(|variable| variable.states.iter().map(&mut position).collect::<Vec<_>>());
        let has_same_labels = positions.iter().all(|own| own.len() == labels.len());
        Ok((first_cuts == second_cuts || has_same_labels).then_some(Self { name, ids, labels, positions }))
    }

    fn estimate(&self, side: usize, probabilities: &[f64], rows: f64) -> Estimate {
        let mut aligned = vec![0.0; self.labels.len()];
        self.positions[side].iter().zip(probabilities).for_each(|(&position, &value)| aligned[position] = value);
        Estimate { probabilities: aligned, rows }
    }
}

/// A distribution, and the rows that it is good for.
struct Estimate {
    probabilities: Vec<f64>,
    rows: f64,
}

/// How two estimates differ.
struct Gap {
    distance: f64,
    chi_square: f64,
    /// The state that differs most, and its two probabilities.
    widest: (usize, f64, f64),
}

impl Gap {
    /// `4n Σ (√(p + c) − √(q + c))²` with `c = 3 / 8n` (Freeman–Tukey, Anscombe), which rare states cannot inflate.
    fn between([first, second]: [Estimate; 2]) -> Self {
        let rows = in_series(first.rows, second.rows);
        let root = |probability: f64| (rows * probability + 0.375).sqrt();
        let mut gap =
            Self { distance: 0.0, chi_square: 0.0, widest: (0, first.probabilities[0], second.probabilities[0]) };
        for (state, (&p, &q)) in first.probabilities.iter().zip(&second.probabilities).enumerate() {
            gap.distance += (p - q).abs() / 2.0;
            gap.chi_square += 4.0 * (root(p) - root(q)).powi(2);
            // Two states move by the same amount, and rounding should not choose between them.
            if (p - q).abs() > (gap.widest.1 - gap.widest.2).abs() - 1e-12 {
                gap.widest = (state, p, q);
            }
        }
        gap
    }

    fn into_difference(self, variable: &Aligned, is_real: bool, given: Vec<(String, String)>) -> Difference {
        let (state, first, second) = self.widest;
        let (name, state) = (variable.name.to_owned(), variable.labels[state].to_owned());
        Difference {
            variable: name,
            distance: self.distance,
            beyond_sampling_error: is_real,
            given,
            state,
            first,
            second,
        }
    }
}

pub(super) fn add_differences(report: &mut Comparison, sides: [&Side; 2], noise: Noise) -> Result<(), SchemaError> {
    let (mut variables, mut unlike) = (Vec::new(), Vec::new());
    for name in &report.variables {
        match Aligned::new(name, sides)? {
            Some(variable) => variables.push(variable),
            None => unlike.push(name),
        }
    }
    if let Some(name) = unlike.first() {
        let others = if unlike.len() > 1 { format!(" and {} more", unlike.len() - 1) } else { String::new() };
        report.notices.push(format!(
            "the models cut {name:?}{others} into different bins, so those probabilities are not compared; \
             learn one model with --schema and the other's file"
        ));
    }
    let by_name: HashMap<&str, &Aligned> = variables.iter().map(|variable| (variable.name, variable)).collect();
    let real = report.added.iter().chain(&report.lost).filter(|changed| changed.verdict == Verdict::Real);
    let real: HashSet<(&str, &str)> = real.map(|it| (&*it.arc.parent, &*it.arc.child)).collect();
    let tables = variables.par_iter().filter_map(|child| {
        let mut parents: Vec<&str> = Vec::new();
        for (side, other) in [(0, 1), (1, 0)] {
            let own = sides[side].sample.network.dag().parents(child.ids[side]).iter();
            let is_direct = (sides[side].rows(), other) < (sides[other].rows(), side);
            let names = own.map(|&parent| sides[side].schema()[parent].name.as_str());
            parents.extend(names.filter(|&parent| is_direct || real.contains(&(parent, child.name))));
        }
        let parents: Vec<&Aligned> = parents.iter().filter_map(|name| by_name.get(name).copied()).collect();
        if parents.is_empty() { None } else { table_difference(child, &parents, sides, noise) }
    });
    report.tables = tables.collect();
    report.marginals = variables.iter().map(|variable| marginal_difference(variable, sides, noise)).collect();
    for differences in [&mut report.marginals, &mut report.tables] {
        differences.sort_by(|a, b| {
            b.beyond_sampling_error.cmp(&a.beyond_sampling_error).then(b.distance.total_cmp(&a.distance))
        });
    }
    Ok(())
}

fn marginal_difference(variable: &Aligned, sides: [&Side; 2], noise: Noise) -> Difference {
    let gap = Gap::between([0, 1].map(|side| {
        variable.estimate(side, &sides[side].marginals[variable.ids[side].index()], sides[side].marginal_rows)
    }));
    let is_real = gap.chi_square > noise.most(variable.labels.len() as f64 - 1.0);
    gap.into_difference(variable, is_real, Vec::new())
}

/// `None` if no combination of the parents' states occurs in both models.
fn table_difference(child: &Aligned, parents: &[&Aligned], sides: [&Side; 2], noise: Noise) -> Option<Difference> {
    let [first, second] = [0, 1].map(|side| Combinations::new(child, parents, side, sides[side]));
    let mut shared: Vec<[&Combination; 2]> =
        first.by_key.iter().filter_map(|(key, it)| Some([it, second.by_key.get(key)?])).collect();
    shared.sort_unstable_by_key(|both| both[0].first_row);
    let (mut distance, mut weights, mut chi_square, mut clearest) = (0.0, 0.0, 0.0, None::<(Gap, usize)>);
    for both in &shared {
        let gap = Gap::between([first.conditional(both[0]), second.conditional(both[1])]);
        let weight = in_series(first.share(both[0]), second.share(both[1]));
        (distance, weights, chi_square) =
            (distance + weight * gap.distance, weights + weight, chi_square + gap.chi_square);
        if clearest.as_ref().is_none_or(|(clearest, _)| gap.chi_square > clearest.chi_square) {
            clearest = Some((gap, both[0].first_row));
        }
    }
    let ((clearest, row), degrees) = (clearest?, child.labels.len() as f64 - 1.0);
    let is_real = chi_square > noise.most(degrees * shared.len() as f64)
        || clearest.chi_square > noise.among(shared.len()).most(degrees);
    let given = parents.iter().map(|parent| {
        let state = usize::from(sides[0].sample.column(parent.ids[0])[row]);
        (parent.name.to_owned(), parent.labels[parent.positions[0][state]].to_owned())
    });
    Some(Gap { distance: distance / weights, ..clearest }.into_difference(child, is_real, given.collect()))
}

/// The combinations of some parents' states in one model's sample.
struct Combinations<'a> {
    child: &'a Aligned<'a>,
    side: usize,
    model: &'a Side<'a>,
    /// Whether they are the child's own parents in this model, so that its table has the answers.
    are_own: bool,
    /// By a key that is the same in both models.
    by_key: HashMap<u64, Combination>,
}

struct Combination {
    first_row: usize,
    rows: usize,
    /// The child's state in each of those rows, unless its table has the answer.
    states: Vec<u16>,
}

impl<'a> Combinations<'a> {
    fn new(child: &'a Aligned, parents: &[&Aligned], side: usize, model: &'a Side) -> Self {
        let (sample, id) = (&model.sample, child.ids[side]);
        let own = sample.network.dag().parents(id);
        let are_own = own.len() == parents.len() && parents.iter().all(|parent| own.contains(&parent.ids[side]));
        let mut keys = vec![0; sample.rows];
        for parent in parents {
            let (states, positions) = (sample.column(parent.ids[side]).iter(), &parent.positions[side][..]);
            extend(&mut keys, states.map(|&state| positions[usize::from(state)] as u64));
        }
        let mut by_key = HashMap::default();
        for (row, (key, &state)) in keys.into_iter().zip(sample.column(id)).enumerate() {
            let found =
                by_key.entry(key).or_insert_with(|| Combination { first_row: row, rows: 0, states: Vec::new() });
            found.rows += 1;
            if !are_own {
                found.states.push(state);
            }
        }
        Self { child, side, model, are_own, by_key }
    }

    fn share(&self, combination: &Combination) -> f64 {
        combination.rows as f64 / self.model.sample.rows as f64
    }

    /// The child's distribution in the rows that have the combination.
    fn conditional(&self, combination: &Combination) -> Estimate {
        let Self { child, side, model, .. } = *self;
        let (sample, id, share) = (&model.sample, child.ids[side], self.share(combination));
        let states = model.schema()[id].state_count();
        if self.are_own {
            let row = sample.network.dag().parents(id).iter().fold(0, |row, &parent| {
                row * model.schema()[parent].state_count() + usize::from(sample.column(parent)[combination.first_row])
            });
            return child.estimate(side, &sample.network.table(id)[row * states..][..states], share * model.rows());
        }
        let mut probabilities = vec![0.0; states];
        combination.states.iter().for_each(|&state| probabilities[usize::from(state)] += 1.0 / combination.rows as f64);
        child.estimate(side, &probabilities, share * model.sampled_rows())
    }
}
