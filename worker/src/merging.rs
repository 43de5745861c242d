//! A view's rows, for a model that holds them.

use arcwright_model::WeightedRows;
use arcwright_rpc::Result;
use arcwright_schema::{StateCode, VariableId};
use arcwright_stats::{MAX_BLOCK_ROWS, View};
use rayon::prelude::*;

use crate::rows::Loaded;

/// The cells of the shard's first `variable_count` variables, with equal rows merged.
pub(crate) fn distinct_rows(loaded: &Loaded, view: &View, variable_count: usize) -> Result<WeightedRows> {
    let (schema, extracts) = (&loaded.schema, loaded.shard.extracts(view, MAX_BLOCK_ROWS)?);
    let column = |id: VariableId| {
        let blank = schema[id].missing_state.unwrap_or(StateCode::MISSING).0;
        let codes = extracts.iter().flat_map(|extract| extract.codes(id));
        codes.map(|code| if code == StateCode::MISSING.0 { blank } else { code }).collect()
    };
    let columns = (0..variable_count.min(schema.len())).into_par_iter().map(VariableId::new).map(column).collect();
    let weights = extracts.iter().flat_map(|extract| {
        (0..extract.row_numbers().len()).map(|row| extract.weights.as_ref().map_or(1, |weights| weights[row].into()))
    });
    Ok(WeightedRows { columns, weights: weights.collect() }.merged(schema))
}
