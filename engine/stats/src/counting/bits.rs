//! Counts tables' cells by adding up their rows' bits, in one pass over the shard.
//!
//! Picking a row out of main memory takes five times as long as adding it up. So the bits are taken a tile at a time,
//! and each tile serves every table while it is in the processor's cache.

use std::ops::Range;

use arcwright_schema::VariableId;
use rayon::prelude::*;

use super::adding::RowAdder;
use super::selection::Selection;
use super::{IsWanted, Tally};
use crate::block::{TILE_BYTES, row_bytes};
use crate::kernels::{STRIP_COLUMNS, Strip};
use crate::row_set::RowSet;
use crate::{Block, Count, CountTable};

impl<C: Count> Tally<'_, C> {
    /// Counts every cell, with no subtraction, in the strips that hold these columns.
    pub(super) fn count_whole(
        &self,
        variables: &[VariableId],
        CountTable { cells, totals, .. }: &CountTable<C>,
        columns: Range<usize>,
    ) -> CountTable<C> {
        let end = columns.end.next_multiple_of(STRIP_COLUMNS).min(self.layout.bit_columns().end);
        let columns = columns.start / STRIP_COLUMNS * STRIP_COLUMNS..end;
        let selection = Selection::new(self.layout, variables, cells, (0..cells.len()).collect());
        let counts = self.count_one(&selection, &columns);
        CountTable { cells: cells.clone(), totals: totals.clone(), columns, counts }
    }

    pub(super) fn count_one(&self, selection: &Selection, columns: &Range<usize>) -> Vec<C> {
        self.count_selected(&[selection], columns, &|| true).remove(0)
    }

    /// Each table's counts of these columns, which begin with a strip. The cells that are not selected have none.
    /// They are left unfinished once `is_wanted` turns false.
    pub(super) fn count_selected(
        &self,
        selections: &[&Selection],
        columns: &Range<usize>,
        is_wanted: IsWanted,
    ) -> Vec<Vec<C>> {
        let (width, shard_bytes) = (columns.len(), self.shard.row_bytes());
        let tile_blocks = (TILE_BYTES / 2 * self.shard.blocks.len() / shard_bytes.max(1)).max(1);
        let tile_width = if selections.len() > 1 { self.tile_width() } else { width.max(1) };
        let lengths: Vec<usize> = selections.iter().map(|it| it.table_cells * width).collect();
        self.sum_over_shares(&lengths, |share, tables| {
            for blocks in share.chunks(tile_blocks) {
                for start in columns.clone().step_by(tile_width).take_while(|_| is_wanted()) {
                    let tile = &(start..columns.end.min(start + tile_width));
                    selections.par_iter().zip(&mut *tables).with_max_len(1).for_each(|(selection, counts)| {
                        let read = add_tile(selection, blocks, tile, &mut counts[start - columns.start..], width);
                        // A row counts once, in however many tiles it is read.
                        self.note_scanned(if start == columns.start { read } else { 0 });
                    });
                }
            }
        })
    }

    /// Divides the columns into even runs of strips, each of which is about a tile in the longest block.
    fn tile_width(&self) -> usize {
        let rows = self.shard.blocks.iter().map(Block::rows).max().unwrap_or(0);
        let tiles = (rows * row_bytes(self.layout)).div_ceil(TILE_BYTES * 5 / 4).max(1);
        self.layout.bit_columns().len().div_ceil(tiles).max(1).next_multiple_of(STRIP_COLUMNS)
    }
}

fn strips<'a>(block: &'a Block, columns: &Range<usize>) -> &'a [Strip] {
    &block.strips()[columns.start / STRIP_COLUMNS..columns.end.div_ceil(STRIP_COLUMNS)]
}

/// Adds to the counts of these columns, in which each cell's are `stride` after those of the cell before.
/// Returns how many rows it read.
fn add_tile<C: Count>(
    selection: &Selection,
    blocks: &[(&Block, &RowSet)],
    columns: &Range<usize>,
    counts: &mut [C],
    stride: usize,
) -> usize {
    let (mut adder, mut read) = (RowAdder::default(), 0);
    for (block, RowSet { mask, weights }) in blocks {
        selection.for_each_cell(block, mask, |index, rows| {
            adder.add(strips(block, columns), rows, weights.as_deref(), &mut counts[index * stride..][..columns.len()]);
            read += rows.len();
        });
    }
    read
}
