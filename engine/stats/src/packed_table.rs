//! One shard's count table as it travels, and the sum of several.

use std::ops::Range;

use bytes::Bytes;

use crate::{Count, CountRequest, CountTable, Layout, StatsError};

/// A [`CountTable`] in which a cell's counts are little-endian, in as few of 1, 2, 4 or 8 bytes as its total needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackedTable {
    pub cells: Vec<u32>,
    pub totals: Vec<u64>,
    pub columns: Range<usize>,
    pub counts: Bytes,
}

fn count_bytes(total: u64) -> usize {
    (total.max(1).ilog2() as usize / 8 + 1).next_power_of_two()
}

impl PackedTable {
    /// Only these columns of the table.
    pub fn new<C: Count>(table: &CountTable<C>, columns: Range<usize>) -> Self {
        let totals: Vec<u64> = table.totals.iter().map(|&total| total.into()).collect();
        let mut counts = Vec::with_capacity(packed_bytes(&totals, columns.len()));
        for (index, &total) in totals.iter().enumerate() {
            let row = table.row(index, &columns).iter().map(|&count| -> u64 { count.into() });
            match count_bytes(total) {
                1 => counts.extend(row.map(|count| count as u8)),
                2 => counts.extend(row.flat_map(|count| (count as u16).to_le_bytes())),
                4 => counts.extend(row.flat_map(|count| (count as u32).to_le_bytes())),
                _ => counts.extend(row.flat_map(u64::to_le_bytes)),
            }
        }
        Self { cells: table.cells.clone(), totals, columns, counts: counts.into() }
    }

    /// Adds up different shards' answers to one request. Each is first multiplied by 2 to the power beside it.
    pub fn sum(layout: &Layout, request: &CountRequest, parts: &[(&Self, u32)]) -> Result<CountTable<u64>, StatsError> {
        let columns = layout.columns(&request.candidates);
        let (width, cell_count) = (columns.len(), layout.cells(&request.variables));
        let fits = |(part, _): &(&Self, u32)| {
            part.columns == columns
                && part.totals.len() == part.cells.len()
                && part.counts.len() == packed_bytes(&part.totals, width)
                && part.cells.iter().all(|&cell| (cell as usize) < cell_count)
        };
        if !parts.iter().all(fits) {
            return Err(StatsError::Malformed("a shard's table has the wrong shape"));
        }
        let mut cells: Vec<u32> = parts.iter().flat_map(|(part, _)| &part.cells).copied().collect();
        cells.sort();
        cells.dedup();
        let (mut totals, mut counts) = (vec![0; cells.len()], vec![0; cells.len() * width]);
        for &(part, power) in parts {
            let mut rest = &part.counts[..];
            for (cell, &total) in part.cells.iter().zip(&part.totals) {
                let index = cells.partition_point(|other| other < cell);
                let sums = &mut counts[index * width..][..width];
                totals[index] += total << power;
                match count_bytes(total) {
                    1 => add(sums, rest, u8::from_le_bytes, power),
                    2 => add(sums, rest, u16::from_le_bytes, power),
                    4 => add(sums, rest, u32::from_le_bytes, power),
                    _ => add(sums, rest, u64::from_le_bytes, power),
                }
                rest = &rest[count_bytes(total) * width..];
            }
        }
        Ok(CountTable { cells, totals, columns, counts })
    }
}

fn packed_bytes(totals: &[u64], width: usize) -> usize {
    totals.iter().map(|&total| count_bytes(total) * width).sum()
}

fn add<T: Into<u64>, const BYTES: usize>(sums: &mut [u64], packed: &[u8], read: impl Fn([u8; BYTES]) -> T, power: u32) {
    sums.iter_mut().zip(packed.as_chunks().0).for_each(|(sum, &count)| *sum += read(count).into() << power);
}
