//! A run of rows, held twice: by column to select rows, and by row to count them.

use std::ops::Range;

use arcwright_schema::{Schema, StateCode, VariableId};
use rayon::prelude::*;

use crate::Layout;
use crate::kernels::{self, Literal, STRIP_COLUMNS, STRIPE_ROWS, Strip, WeightedPlane};

/// Rows within a block are numbered in 16 bits.
pub const MAX_BLOCK_ROWS: usize = 1 << 16;

/// So much of the rows' bits stays in the processor's cache, also while other processes count.
pub(crate) const TILE_BYTES: usize = 4 << 20;

/// It leaves room for a resample to take a row sixteen times.
pub const MAX_WEIGHT: u32 = u32::MAX >> 4;

pub struct Block {
    first_row: u64,
    rows: usize,
    columns: Vec<Column>,
    /// The bit candidates' columns of the [`Layout`], by row.
    strips: Vec<Strip>,
    weights: Option<Vec<u32>>,
}

/// One variable's codes: plane `i` holds bit `i` of every row's code.
struct Column {
    planes: Vec<u64>,
    /// The rows whose cell is missing, if any is. Their code is the missing state's, or else 0.
    missing: Option<Vec<u64>>,
}

impl Block {
    /// Indexes `rows` rows, the first of which has the number `first_row` in its dataset.
    /// `encode` appends one variable's codes for those rows.
    pub fn build<E: Send>(
        schema: &Schema,
        layout: &Layout,
        first_row: u64,
        rows: usize,
        encode: impl Fn(VariableId, &mut Vec<u16>) -> Result<(), E> + Sync,
    ) -> Result<Self, E> {
        assert!(rows <= MAX_BLOCK_ROWS, "a block's rows are numbered in 16 bits");
        let columns = (0..schema.len()).into_par_iter().map(VariableId::new).map_init(Vec::new, |codes, id| {
            codes.clear();
            encode(id, codes)?;
            codes.resize(rows.next_multiple_of(STRIPE_ROWS), 0);
            let fill = schema[id].missing_state.unwrap_or(StateCode(0));
            let missing = kernels::replace_code(codes, StateCode::MISSING.0, fill.0);
            Ok(Column { planes: kernels::pack_planes(codes, plane_count(layout.states(id))), missing })
        });
        let mut block =
            Self { first_row, rows, columns: columns.collect::<Result<_, E>>()?, strips: Vec::new(), weights: None };
        let build_strip = |columns: Range<usize>| {
            let states = columns.map(|column| layout.column_state(column));
            let states: Vec<Vec<Literal>> = states.map(|(id, state)| block.literals(id, state).collect()).collect();
            Strip::build(&states, block.words())
        };
        block.strips = strip_columns(layout).collect::<Vec<_>>().into_par_iter().map(build_strip).collect();
        Ok(block)
    }

    /// Gives each row a weight in fixed point. In a block that may be resampled, none may pass [`MAX_WEIGHT`].
    pub fn with_weights(self, weights: Option<Vec<u32>>) -> Self {
        Self { weights, ..self }
    }

    /// The rows that make a block quickest to count: all of it stays in the cache, or else several strips do.
    pub fn best_rows(layout: &Layout) -> usize {
        (TILE_BYTES / row_bytes(layout).max(1)).clamp(MAX_BLOCK_ROWS / 4, MAX_BLOCK_ROWS)
    }

    /// An upper bound on the bytes that a row takes in a block, but for its weight.
    pub fn bytes_per_row(schema: &Schema, layout: &Layout) -> f64 {
        let planes = schema.variables().iter().map(|variable| plane_count(variable.state_count()));
        let missing_masks = schema.len();
        (planes.sum::<usize>() + missing_masks) as f64 / 8.0 + row_bytes(layout) as f64
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of a plane or a mask.
    pub(crate) fn words(&self) -> usize {
        self.rows.next_multiple_of(STRIPE_ROWS) / 64
    }

    pub(crate) fn planes(&self, variable: VariableId) -> impl Iterator<Item = &[u64]> {
        self.columns[variable.index()].planes.chunks_exact(self.words().max(1))
    }

    /// The conditions on planes that together select the rows where `variable` is in `state`.
    pub(crate) fn literals(&self, variable: VariableId, state: usize) -> impl Iterator<Item = Literal<'_>> {
        self.planes(variable).enumerate().map(move |(bit, plane)| Literal::new(plane, state >> bit & 1 == 1))
    }

    /// The planes whose weighted sum is `stride` times the variable's code.
    pub(crate) fn weighted_planes(&self, variable: VariableId, stride: u32) -> impl Iterator<Item = WeightedPlane<'_>> {
        self.planes(variable).enumerate().map(move |(bit, plane)| WeightedPlane { plane, weight: stride << bit })
    }

    pub(crate) fn strips(&self) -> &[Strip] {
        &self.strips
    }

    /// One bit for each row whose cell is missing, if any is.
    pub(crate) fn missing(&self, variable: VariableId) -> Option<&[u64]> {
        self.columns[variable.index()].missing.as_deref()
    }

    pub(crate) fn first_row(&self) -> u64 {
        self.first_row
    }

    pub(crate) fn weights(&self) -> Option<&[u32]> {
        self.weights.as_deref()
    }
}

fn plane_count(states: usize) -> usize {
    states.next_power_of_two().trailing_zeros() as usize
}

/// The size of one row's bits.
pub(crate) fn row_bytes(layout: &Layout) -> usize {
    strip_columns(layout).map(|columns| 8 * Strip::row_words(columns.len())).sum()
}

fn strip_columns(layout: &Layout) -> impl Iterator<Item = Range<usize>> {
    let end = layout.bit_columns().end;
    (0..end).step_by(STRIP_COLUMNS).map(move |start| start..end.min(start + STRIP_COLUMNS))
}
