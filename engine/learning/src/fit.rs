//! Probability tables, and the score, for a given graph.

use arcwright_model::{Dag, Network};
use arcwright_schema::Schema;
use arcwright_stats::{DEFAULT_MAX_TABLE_CELLS, Family, FamilyQuery, Score, StatsError};

use crate::search::{graph, total_score};
use crate::{LearnError, Statistics, some_names};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FitOptions {
    /// The count added to every cell. The default is one over the child's number of states.
    pub smoothing: Option<f64>,
    pub max_table_cells: u64,
}

impl Default for FitOptions {
    fn default() -> Self {
        Self { smoothing: None, max_table_cells: DEFAULT_MAX_TABLE_CELLS }
    }
}

impl FitOptions {
    pub fn check(&self) -> Result<(), LearnError> {
        StatsError::check_range("--smoothing", self.smoothing.unwrap_or_default(), 0.0, 1e9)?;
        Ok(Score { max_table_cells: self.max_table_cells, ..Score::default() }.check()?)
    }
}

pub fn fit<S: Statistics>(statistics: &S, dag: &Dag, options: &FitOptions) -> Result<Network, S::Error> {
    options.check()?;
    let schema = statistics.schema();
    let families = checked_families(statistics, dag, options.max_table_cells)?;
    let counts = statistics.family_counts(&families)?;
    let tables = schema.variables().iter().zip(counts).map(|(it, counts)| smoothed(&counts, it.state_count(), options));
    let network = Network::new(schema.clone(), graph(families.into_iter())?, tables.collect());
    Ok(network.map_err(|error| LearnError::InvalidNetwork(error.to_string()))?)
}

pub fn score_graph<S: Statistics>(statistics: &S, dag: &Dag, score: &Score) -> Result<f64, S::Error> {
    score.check().map_err(LearnError::from)?;
    let families = checked_families(statistics, dag, score.max_table_cells)?;
    let queries: Vec<_> = families.into_iter().map(|family| FamilyQuery { family, with_additions: false }).collect();
    let answers = statistics.neighbourhoods(score, &queries)?;
    Ok(total_score(statistics.schema(), |index| answers[index].score))
}

/// `(n_jk + a) / (n_j + ra)`. Without smoothing, a configuration that never occurs is uniform.
fn smoothed(counts: &[u64], states: usize, options: &FitOptions) -> Vec<f64> {
    let uniform = 1.0 / states as f64;
    let added = options.smoothing.unwrap_or(uniform);
    let mut table = Vec::with_capacity(counts.len());
    for row in counts.chunks_exact(states) {
        let total = row.iter().sum::<u64>() as f64 + states as f64 * added;
        table.extend(row.iter().map(|&count| if total > 0.0 { (count as f64 + added) / total } else { uniform }));
    }
    table
}

fn checked_families(statistics: &impl Statistics, dag: &Dag, limit: u64) -> Result<Vec<Family>, LearnError> {
    if statistics.rows() == 0 {
        return Err(LearnError::NoRows);
    }
    let schema = statistics.schema();
    let families = schema.ids().map(|child| Family::new(child, dag.parents(child).iter().copied()));
    families.map(|family| check_size(schema, &family, limit).map(|()| family)).collect()
}

fn check_size(schema: &Schema, family: &Family, limit: u64) -> Result<(), LearnError> {
    let cells = match schema.table_cells(family.variables()) {
        Some(cells) if cells <= limit || family.parents().is_empty() => return Ok(()),
        Some(cells) => cells.to_string(),
        None => {
            let digits: f64 = family.variables().iter().map(|&id| (schema[id].state_count() as f64).log10()).sum();
            format!("over 10^{}", digits.floor())
        }
    };
    let parents = some_names(family.parents().iter().map(|&id| schema[id].name.as_str()));
    Err(LearnError::FamilyTooLarge { child: schema[family.child()].name.clone(), parents, cells, limit })
}
