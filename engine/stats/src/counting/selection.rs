//! Finds the rows of a block that lie in given cells.

use arcwright_schema::VariableId;

use crate::kernels::{self, WeightedPlane};
use crate::layout::Digit;
use crate::{Block, Layout};

/// For each row of the block, its cell in the table over `variables`; one past the last cell if it is out of view.
pub(super) fn cell_of_each_row(layout: &Layout, variables: &[VariableId], block: &Block, mask: &[u64]) -> Vec<u32> {
    let outside = layout.cells(variables) as u32;
    let hidden: Vec<u64> = mask.iter().map(|word| !word).collect();
    let planes = variables.iter().flat_map(|&id| block.weighted_planes(id, layout.digit(variables, id).stride));
    let planes: Vec<_> = planes.chain([WeightedPlane { plane: &hidden, weight: outside }]).collect();
    let mut cells = vec![0; 64 * block.words()];
    kernels::add_planes(&mut cells, 0, &planes);
    cells.iter_mut().for_each(|cell| *cell = outside.min(*cell));
    cells
}

/// For each cell of the table, and one more, its index among `cells`; `cells.len()` for the others.
pub(super) fn slot_of_each_cell(cell_count: usize, cells: &[u32]) -> Vec<u32> {
    let mut slots = vec![cells.len() as u32; cell_count + 1];
    cells.iter().zip(0..).for_each(|(&cell, slot)| slots[cell as usize] = slot);
    slots
}

/// Some of a table's cells.
pub(super) struct Selection<'a> {
    /// How many the table has.
    pub table_cells: usize,
    layout: &'a Layout,
    variables: &'a [VariableId],
    cells: Vec<u32>,
    /// Where each of those stands in the table.
    indexes: Vec<usize>,
    /// Present when there are so many cells that sorting the rows once beats a pass over the planes for each.
    slots: Option<Vec<u32>>,
}

impl<'a> Selection<'a> {
    /// Takes those at `indexes` of a table's cells.
    pub fn new(layout: &'a Layout, variables: &'a [VariableId], cells: &[u32], mut indexes: Vec<usize>) -> Self {
        /// Measured: sorting a block costs as much as finding the rows of this many cells.
        const SORT_COST_IN_CELLS: usize = 256;
        indexes.sort_unstable();
        let (table_cells, cells) = (cells.len(), Vec::from_iter(indexes.iter().map(|&index| cells[index])));
        let slots = (cells.len() > SORT_COST_IN_CELLS).then(|| slot_of_each_cell(layout.cells(variables), &cells));
        Self { table_cells, layout, variables, cells, indexes, slots }
    }

    /// Calls `visit` with the index of each cell and its rows.
    pub fn for_each_cell(&self, block: &Block, mask: &[u64], mut visit: impl FnMut(usize, &[u16])) {
        let visit = &mut |slot: usize, rows: &[u16]| visit(self.indexes[slot], rows);
        match &self.slots {
            Some(slots) => self.by_sorting(slots, block, mask, visit),
            None => self.by_planes(block, mask, visit),
        }
    }

    /// Neighbouring cells share their first variables' states, and so the rows that those leave.
    fn by_planes(&self, block: &Block, mask: &[u64], visit: &mut dyn FnMut(usize, &[u16])) {
        let digits: Vec<_> = self.variables.iter().map(|&id| (id, self.layout.digit(self.variables, id))).collect();
        let (mut literals, mut rows, mut last_cell) = (Vec::new(), Vec::new(), None);
        // Entry `i` has the rows that match the cell in its first `i` variables.
        let mut matching = mask.repeat(digits.len() + 1);
        for (slot, &cell) in self.cells.iter().enumerate() {
            let is_shared =
                |digit: Digit| last_cell.is_some_and(|last: u32| last / digit.stride == cell / digit.stride);
            for (depth, &(id, digit)) in digits.iter().enumerate().skip_while(|(_, it)| is_shared(it.1)) {
                let (wider, narrower) = matching[depth * mask.len()..].split_at_mut(mask.len());
                literals.clear();
                literals.extend(block.literals(id, digit.of(cell) as usize));
                kernels::conjoin(wider, &literals, narrower);
            }
            visit(slot, kernels::list_rows(&matching[digits.len() * mask.len()..], &mut rows));
            last_cell = Some(cell);
        }
    }

    fn by_sorting(&self, slots: &[u32], block: &Block, mask: &[u64], visit: &mut dyn FnMut(usize, &[u16])) {
        let cells = cell_of_each_row(self.layout, self.variables, block, mask);
        // Often most rows are unwanted, so they are dropped first, without a branch.
        let (mut wanted, mut kept) = (vec![(0u32, 0u16); cells.len()], 0);
        for (row, &cell) in cells.iter().enumerate() {
            let slot = slots[cell as usize];
            wanted[kept] = (slot, row as u16);
            kept += usize::from(slot != self.cells.len() as u32);
        }
        let mut next = vec![0u32; self.cells.len()];
        wanted[..kept].iter().for_each(|&(slot, _)| next[slot as usize] += 1);
        next.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut sorted = vec![0u16; kept];
        for &(slot, row) in &wanted[..kept] {
            sorted[next[slot as usize] as usize] = row;
            next[slot as usize] += 1;
        }
        let mut start = 0;
        for (slot, &end) in next.iter().enumerate() {
            visit(slot, &sorted[start..end as usize]);
            start = end as usize;
        }
    }
}
