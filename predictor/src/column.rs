//! Columns of cells as messages, plain or compact.

use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use arcwright_schema::{MarkedNumbers, StateCode, Variable};

/// The most values whose codes take one byte.
const NARROW_VALUES: usize = 256;

/// A variable's states as a column. A code that is no state's, such as [`StateCode::MISSING`], is a blank.
pub fn pack(variable: &Variable, states: impl ExactSizeIterator<Item = u16>, compact: bool) -> v1::Column {
    let name = variable.name.clone();
    if !compact || states.len() == 0 {
        let label = |state| variable.states.get(usize::from(state)).cloned().unwrap_or_default();
        return v1::Column { name, cells: states.map(label).collect(), ..v1::Column::default() };
    }
    let cells: Vec<String> = variable.states.iter().cloned().chain([String::new()]).collect();
    let blank = variable.state_count() as u16;
    let codes: Vec<u8> = if cells.len() <= NARROW_VALUES {
        states.map(|state| state.min(blank) as u8).collect()
    } else {
        states.flat_map(|state| state.min(blank).to_le_bytes()).collect()
    };
    v1::Column { name, cells, codes: codes.into(), ..v1::Column::default() }
}

/// The bytes that [`pack`] takes at most: once, and for each row.
pub(crate) fn packed_bytes(variable: &Variable, compact: bool) -> (usize, usize) {
    let labels = variable.states.iter().map(|label| label.len() + 4);
    let once = variable.name.len() + 32 + labels.clone().sum::<usize>();
    (once, if compact { 2 } else { labels.max().unwrap_or(0) })
}

pub fn row_count(column: &v1::Column) -> usize {
    match column.codes.len() {
        _ if !column.numbers.is_empty() => column.numbers.len() / size_of::<f64>(),
        0 => column.cells.len(),
        bytes if column.cells.len() <= NARROW_VALUES => bytes,
        bytes => bytes / 2,
    }
}

/// Each row's entry in `meanings`, which has one for each of the column's `cells`.
pub fn unpack<T: Copy + Default>(column: &v1::Column, meanings: &[T]) -> Result<Vec<T>> {
    let fault = |cause| Failure::invalid("BAD_BATCH", format!("the codes of the column {:?} {cause}", column.name));
    let beyond = || fault("go beyond its cells");
    if column.codes.is_empty() {
        return Ok(meanings.to_vec());
    }
    if meanings.len() <= NARROW_VALUES {
        if usize::from(column.codes.iter().fold(0, |most, &code| code.max(most))) >= meanings.len() {
            return Err(beyond());
        }
        let mut table = [T::default(); NARROW_VALUES];
        table[..meanings.len()].copy_from_slice(meanings);
        return Ok(column.codes.iter().map(|&code| table[usize::from(code)]).collect());
    }
    let (codes, []) = column.codes.as_chunks() else { return Err(fault("need two bytes each")) };
    codes.iter().map(|&code| meanings.get(usize::from(u16::from_le_bytes(code))).copied().ok_or_else(beyond)).collect()
}

/// The bin of each of a column's `numbers`.
pub(crate) fn bin(column: &v1::Column, variable: &Variable, missing_markers: &[String]) -> Result<Vec<u16>> {
    let fault = |cause| Failure::invalid("BAD_BATCH", format!("the numbers of the column {:?} {cause}", column.name));
    let bins = variable.bins.as_ref().ok_or_else(|| fault("need a binned variable; send cells"))?;
    let (numbers, []) = column.numbers.as_chunks() else { return Err(fault("need eight bytes each")) };
    if !column.cells.is_empty() || !column.codes.is_empty() {
        return Err(fault("can't come with cells or codes"));
    }
    let marked = MarkedNumbers::new(missing_markers);
    let state = |it: f64| if it.is_nan() || marked.contains(it) { StateCode::MISSING } else { bins.code(it) };
    Ok(numbers.iter().map(|&bytes| state(f64::from_le_bytes(bytes)).0).collect())
}

/// Each row's position in the column's `cells`.
pub fn positions(column: &v1::Column) -> Result<Vec<u32>> {
    unpack(column, &(0..column.cells.len() as u32).collect::<Vec<_>>())
}

/// The code that [`pack`] writes for a state: a missing state is a blank.
pub(crate) fn blank_if_missing(variable: &Variable, state: u16) -> u16 {
    if variable.missing_state == Some(StateCode(state)) { StateCode::MISSING.0 } else { state }
}
