//! Finds how each column writes its numbers or times.
//!
//! A column's own cells decide. If they all allow two readings, the user's flag does, and then the other columns.

use std::collections::BTreeMap;

use arcwright_schema::{DateOrder, DecimalMark, Readings, Scale};
use serde::{Deserialize, Serialize};

use crate::error::{listed, quoted};
use crate::value::{Cell, Meaning};
use crate::{Reading, TableError, Value};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notation {
    /// Numbers as programs write them, and text.
    Plain,
    /// Numbers that may have separators between their thousands.
    Numbers(DecimalMark),
    /// With no order if no cell needs one.
    Times(Option<DateOrder>),
}

impl Notation {
    pub(crate) fn read(self, text: &str) -> Option<(Scale, f64)> {
        match self {
            Self::Plain => None,
            Self::Numbers(mark) => Some((Scale::Numbers, mark.parse(text)?)),
            Self::Times(order) => {
                let readings = Scale::Times.readings(text);
                Some((Scale::Times, order.map_or(readings.only(), |order| readings.0[order as usize])?))
            }
        }
    }

    /// Whether each cell means the same whatever the others hold.
    pub(crate) fn is_standard(self) -> bool {
        self.describe().is_none()
    }

    pub(crate) fn describe(self) -> Option<&'static str> {
        match self {
            Self::Plain | Self::Times(None) => None,
            Self::Numbers(DecimalMark::Point) => Some("numbers with a decimal point and thousands separators"),
            Self::Numbers(DecimalMark::Comma) => Some("numbers with a decimal comma"),
            Self::Times(Some(DateOrder::DayFirst)) => Some("dates with the day first"),
            Self::Times(Some(DateOrder::MonthFirst)) => Some("dates with the month first"),
        }
    }
}

impl Reading {
    pub fn notices(&self, columns: &[String]) -> Vec<String> {
        let mut by_notation = BTreeMap::<_, Vec<String>>::new();
        for (column, words) in self.notations.iter().filter_map(|(&column, it)| Some((column, it.describe()?))) {
            by_notation.entry(words).or_default().push(quoted(&columns[column]));
        }
        by_notation
            .into_iter()
            .map(|(words, names)| format!("read as {words}: {}", listed(names.into_iter())))
            .collect()
    }
}

/// What the user says of columns that could be read in two ways.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct NotationHints {
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
}

/// What a table's files suggest about `1.234`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Origin {
    Text = 0,
    /// Spreadsheets save these where the comma is the decimal mark.
    Semicolons = 1,
    /// The file has types, and we wrote its numbers as text ourselves.
    Typed = 2,
}

/// What a column's cells say for each of two readings.
#[derive(Debug, Default)]
struct Sides {
    has_cells: bool,
    /// Whether some cell has only this reading.
    is_needed: [bool; 2],
    /// The least cell with two values, which no order of the rows changes.
    doubtful: Option<String>,
}

impl Sides {
    /// Whether the cell has any reading.
    fn add(&mut self, text: &str, readings: Readings) -> bool {
        match readings.0 {
            [None, None] => return false,
            [Some(_), None] => self.is_needed[0] = true,
            [None, Some(_)] => self.is_needed[1] = true,
            [first, second] if first != second && self.doubtful.as_deref().is_none_or(|least| text < least) => {
                self.doubtful = Some(text.to_owned());
            }
            _ => {}
        }
        self.has_cells = true;
        true
    }

    fn proven(&self) -> Option<usize> {
        (self.is_needed[0] != self.is_needed[1]).then_some(usize::from(self.is_needed[1]))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Clues {
    /// The scale of a variable that is given. Cells of another kind then say nothing.
    expected: Option<Scale>,
    has_words: bool,
    numbers: Sides,
    times: Sides,
    /// Whether some number is not plain.
    has_separators: bool,
    /// Programs that write `1.200` don't write `950`. Those that put points between thousands do.
    has_whole_number: bool,
    has_final_zero: bool,
}

impl Clues {
    pub fn new(expected: Option<Scale>) -> Self {
        Self { expected, ..Self::default() }
    }

    /// The cell must have been read as [`Notation::Plain`].
    #[inline]
    pub fn add(&mut self, cell: Cell) {
        match (cell.meaning, cell.value) {
            (Meaning::Scaled(..), Value::Text(text)) if !self.numbers.is_needed[0] => self.add_plain_number(text),
            (Meaning::Text(text), _) if !self.has_words => self.add_text(text),
            (Meaning::Scaled(..), _) => self.numbers.has_cells = true,
            _ => {}
        }
    }

    fn add_plain_number(&mut self, text: &str) {
        if text.contains('.') {
            self.has_final_zero |= text.ends_with('0');
            self.numbers.add(text, Scale::Numbers.readings(text));
        } else {
            (self.has_whole_number, self.numbers.has_cells) = (true, true);
        }
    }

    fn add_text(&mut self, text: &str) {
        if self.expected != Some(Scale::Numbers) && self.times.add(text, Scale::Times.readings(text)) {
            return;
        }
        if self.expected != Some(Scale::Times) && self.numbers.add(text, Scale::Numbers.readings(text)) {
            self.has_separators = true;
        } else {
            self.has_words = self.expected.is_none();
        }
    }

    /// The clues about this scale, if the column is on it and one reading fits all its cells.
    fn sides(&self, scale: Scale) -> Option<&Sides> {
        let (own, other) =
            if scale == Scale::Numbers { (&self.numbers, &self.times) } else { (&self.times, &self.numbers) };
        let is_on_scale = self.expected.map_or(!self.has_words && !other.has_cells, |expected| expected == scale);
        (is_on_scale && own.has_cells && own.is_needed != [true; 2]).then_some(own)
    }

    /// The error is a cell that could be read in two ways. `table` is the mark that the other columns prove.
    fn of_numbers<'a>(
        &self,
        sides: &'a Sides,
        (hint, table): (Option<DecimalMark>, Option<DecimalMark>),
        origin: Origin,
    ) -> Result<Notation, &'a str> {
        let may_be_thousands = origin == Origin::Semicolons || (self.has_whole_number && self.has_final_zero);
        let mark = match (sides.proven(), sides.doubtful.as_deref()) {
            (Some(side), _) => MARKS[side],
            (None, None) => DecimalMark::Point,
            (None, Some(_)) if !self.has_separators && origin == Origin::Typed => DecimalMark::Point,
            (None, Some(cell)) => {
                let is_plain = !self.has_separators && !may_be_thousands;
                hint.or(table).or(is_plain.then_some(DecimalMark::Point)).ok_or(cell)?
            }
        };
        Ok(if mark == DecimalMark::Point && !self.has_separators { Notation::Plain } else { Notation::Numbers(mark) })
    }
}

/// `clues` has an entry for each column that may hold numbers or times.
pub(crate) fn settle(
    clues: &[(usize, Clues)],
    columns: &[String],
    origin: Origin,
    hints: NotationHints,
) -> Result<Reading, TableError> {
    let agreed = |scale| {
        let mut proven = clues.iter().filter_map(|(_, clues)| clues.sides(scale)?.proven());
        proven.next().filter(|&first| proven.all(|side| side == first))
    };
    let marks = (hints.decimal, agreed(Scale::Numbers).map(|side| MARKS[side]));
    let order = hints.dates.or(agreed(Scale::Times).map(|side| ORDERS[side]));
    let mut reading = Reading::default();
    for (column, clues) in clues {
        let ambiguous = |scale: Scale, flags: &str, cell: &str| {
            let [first, second] = scale.readings(cell).0.map(|value| scale.show(value.unwrap_or_default()));
            let as_text = if clues.expected.is_none() { ", or keep it as text with --categorical" } else { "" };
            let cause = format!("holds {}, which may mean {first} or {second}; give {flags}{as_text}", quoted(cell));
            TableError::BadColumn { column: columns[*column].clone(), cause }
        };
        let notation = if let Some(sides) = clues.sides(Scale::Numbers) {
            let notation = clues.of_numbers(sides, marks, origin);
            notation.map_err(|cell| ambiguous(Scale::Numbers, "--decimal point or --decimal comma", cell))?
        } else if let Some(sides) = clues.sides(Scale::Times) {
            let refusal = |cell| ambiguous(Scale::Times, "--dates day-first or --dates month-first", cell);
            Notation::Times(match (sides.proven(), &sides.doubtful) {
                (Some(side), _) => Some(ORDERS[side]),
                (None, Some(cell)) => Some(order.ok_or_else(|| refusal(cell))?),
                (None, None) => None,
            })
        } else {
            Notation::Plain
        };
        if notation != Notation::Plain {
            reading.notations.insert(*column, notation);
        }
    }
    Ok(reading)
}
