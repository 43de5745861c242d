//! Which of a file's first rows is its header, if any is.

use std::ops::Range;

use arcwright_schema::{Scale, is_blank, is_missing_number};
use foldhash::HashMap;

const MOST_TITLE_ROWS: usize = 30;

/// A row that is not empty.
pub struct Row {
    pub cells: Vec<String>,
    /// Its tokens in the window.
    pub tokens: Range<usize>,
    pub follows_empty_row: bool,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether its numbers or dates rise, as years in a header do, or the numbers that pandas gives to columns.
    fn is_series(&self) -> bool {
        let value = |cell: &String| Scale::Numbers.parse(cell).or_else(|| Scale::Times.parse(cell));
        match self.cells.iter().filter_map(value).collect::<Vec<_>>()[..] {
            [] => false,
            [only] => only == 0.0 && self.cells.len() == 1,
            [low, high] => high == low + 1.0,
            ref values => values.is_sorted_by(|a, b| a < b),
        }
    }
}

/// The commonest of the widths and how often it occurs. Among equals, the greatest.
pub fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = HashMap::default();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or((0, 0))
}

/// What the cells below a row's cell say about it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// A word above numbers or dates.
    Name,
    /// A number or a date above others, or a text that comes again.
    Data,
    Open,
}

fn is_value(cell: &str) -> bool {
    [Scale::Numbers, Scale::Times].iter().any(|scale| scale.readings(cell).0 != [None; 2])
}

fn verdicts<'a>(first: &'a Row, rows: &'a [Row]) -> impl Iterator<Item = Verdict> + Clone + 'a {
    // Files that were joined end to end repeat their header.
    let rows: Vec<_> =
        rows.iter().filter(|row| row.cells.len() == first.cells.len() && row.cells != first.cells).collect();
    first.cells.iter().enumerate().map(move |(column, own)| {
        let is_present = |cell: &&String| !is_blank(cell) && !is_missing_number(cell);
        let mut below = rows.iter().map(|row| &row.cells[column]).filter(is_present).peekable();
        match (below.peek().is_some() && is_present(&own), below.clone().all(|cell| is_value(cell))) {
            (false, _) => Verdict::Open,
            (true, true) if is_value(own) => Verdict::Data,
            (true, true) => Verdict::Name,
            (true, false) if below.any(|cell| cell == own) => Verdict::Data,
            (true, false) => Verdict::Open,
        }
    })
}

/// How many rows stand above the header: rows with fewer cells than it, which are short or are set off by an empty row.
pub fn title_rows(rows: &[Row]) -> usize {
    let (width, _) = commonest(rows.iter().map(|row| row.cells.len()));
    let mut fullest_above = 0;
    for (index, row) in rows.iter().enumerate().take(MOST_TITLE_ROWS + 1) {
        let filled = row.filled();
        if index > 0 && row.cells.len() == width && filled > fullest_above {
            let verdicts: Vec<_> = verdicts(row, &rows[index + 1..]).collect();
            let count = |kind| verdicts.iter().filter(|&&verdict| verdict == kind).count();
            let has_names = count(Verdict::Name) > 0;
            let is_set_off = row.follows_empty_row || (2 * fullest_above <= filled && (filled > 2 || has_names));
            let is_header = count(Verdict::Data) <= count(Verdict::Name) || row.is_series();
            if is_set_off && is_header && index + 1 < rows.len() && !row.cells.iter().all(|cell| is_value(cell)) {
                return index;
            }
        }
        fullest_above = fullest_above.max(filled);
    }
    0
}

/// Whether the first row is so like the others that it is hardly a header.
pub fn is_data(rows: &[Row]) -> bool {
    let Some((first, others)) = rows.split_first() else { return false };
    let mut verdicts = verdicts(first, others);
    !first.is_series()
        && !verdicts.clone().any(|verdict| verdict == Verdict::Name)
        && 3 * verdicts.by_ref().filter(|&verdict| verdict == Verdict::Data).count() >= 2 * first.cells.len()
}
