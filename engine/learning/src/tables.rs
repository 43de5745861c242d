//! Probability tables for given families.

use arcwright_model::{Dag, Network};
use arcwright_schema::Schema;
use arcwright_stats::Family;

use crate::error::some_names;
use crate::search::graph;
use crate::source_prior::SourcePrior;
use crate::{FitOptions, LearnError, Statistics};

pub(crate) fn network<S: Statistics>(
    statistics: &S,
    families: &[Family],
    options: &FitOptions,
    prior: Option<&SourcePrior>,
) -> Result<Network, S::Error> {
    let schema = statistics.schema();
    let table = |(counts, family): (Vec<f64>, &Family)| {
        let from_source = prior.and_then(|prior| prior.prior_rows(family));
        posterior_means(counts, schema[family.child()].state_count(), options.smoothing, from_source)
    };
    let tables = statistics.family_counts(families)?.into_iter().zip(families).map(table).collect();
    Ok(Network::new(schema.clone(), graph(families)?, tables).map_err(LearnError::from)?)
}

/// `(n_jk + a) / (n_j + ra)`, or with a source `(n_jk + s·P(k|j)) / (n_j + s)`.
/// Without smoothing, a configuration that never occurs is uniform.
pub(crate) fn posterior_means(
    mut counts: Vec<f64>,
    states: usize,
    smoothing: Option<f64>,
    from_source: Option<(f64, &[Option<Vec<f64>>])>,
) -> Vec<f64> {
    let uniform = 1.0 / states as f64;
    for (configuration, row) in counts.chunks_exact_mut(states).enumerate() {
        match from_source.and_then(|(weight, rows)| Some((weight, rows[configuration].as_ref()?))) {
            Some((weight, source)) => row.iter_mut().zip(source).for_each(|(count, p)| *count += weight * p),
            None => row.iter_mut().for_each(|count| *count += smoothing.unwrap_or(uniform)),
        }
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|count| *count = if total > 0.0 { *count / total } else { uniform });
    }
    counts
}

/// The graph's families, if none is too large.
pub(crate) fn checked_families(schema: &Schema, dag: &Dag, limit: u64) -> Result<Vec<Family>, LearnError> {
    let families = schema.ids().map(|child| Family::new(child, dag.parents(child).iter().copied()));
    families.map(|family| check_size(schema, &family, limit).map(|()| family)).collect()
}

pub(crate) fn is_too_large(schema: &Schema, family: &Family, limit: u64) -> bool {
    !family.parents().is_empty() && schema.table_cells(family.variables()).is_none_or(|cells| cells > limit)
}

fn check_size(schema: &Schema, family: &Family, limit: u64) -> Result<(), LearnError> {
    if !is_too_large(schema, family, limit) {
        return Ok(());
    }
    let digits: f64 = family.variables().iter().map(|&id| (schema[id].state_count() as f64).log10()).sum();
    let cells = schema.table_cells(family.variables());
    let cells = cells.map_or_else(|| format!("over 10^{}", digits.floor()), |cells| cells.to_string());
    let parents = some_names(family.parents().iter().map(|&id| schema[id].name.as_str()));
    Err(LearnError::FamilyTooLarge { child: schema[family.child()].name.clone(), parents, cells, limit })
}
