//! The first look at a column: what kinds of cell it holds.

use arcwright_schema::{Scale, parse_number};

use super::histogram::Histogram;
use super::notices::{Notices, Topic};
use crate::value::Meaning;

const TOTAL_LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// How many cells are of some kind, and the least of them, which no order of the rows changes.
#[derive(Default)]
struct Tally {
    cells: u64,
    example: String,
    /// Whether they all equal the example.
    is_uniform: bool,
}

impl Tally {
    fn add(&mut self, text: &str, count: u64) {
        self.is_uniform = self.cells == 0 || (self.is_uniform && text == self.example);
        if self.cells == 0 || text < self.example.as_str() {
            text.clone_into(&mut self.example);
        }
        self.cells += count;
    }
}

pub struct Survey<'a> {
    name: &'a str,
    /// The finite numbers, unless there is text too or they are not wanted.
    pub histogram: Option<Histogram>,
    /// Whether negative and positive infinity occur.
    pub infinities: [bool; 2],
    pub has_fractions: bool,
    holds_own_name: bool,
    missing: u64,
    /// Numbers or times, as `scale` says.
    numbers: u64,
    scale: Scale,
    missing_numbers: Tally,
    /// Digits alone that are no number, such as `007`.
    codes: u64,
    /// Digits and punctuation, such as `12%`, or a number and its unit.
    formatted: Tally,
    words: Tally,
    totals: Tally,
}

impl<'a> Survey<'a> {
    pub fn new(name: &'a str, histogram: Option<Histogram>) -> Self {
        Self {
            name,
            histogram,
            infinities: [false; 2],
            has_fractions: false,
            holds_own_name: false,
            missing: 0,
            numbers: 0,
            scale: Scale::Numbers,
            missing_numbers: Tally::default(),
            codes: 0,
            formatted: Tally::default(),
            words: Tally::default(),
            totals: Tally::default(),
        }
    }

    #[inline]
    pub fn add(&mut self, meaning: Meaning, count: u64) {
        match meaning {
            Meaning::Missing => self.missing += count,
            Meaning::MissingNumber(text) => self.missing_numbers.add(text, count),
            Meaning::Scaled(scale, number) => {
                self.scale = scale;
                self.numbers += count;
                self.has_fractions |= number as i64 as f64 != number;
                if number.is_infinite() {
                    self.infinities[usize::from(number > 0.0)] = true;
                } else if let Some(histogram) = &mut self.histogram {
                    histogram.add(number, count);
                }
            }
            Meaning::Text(text) => {
                self.histogram = None;
                self.holds_own_name |= text == self.name;
                if text.bytes().all(|byte| byte.is_ascii_digit()) {
                    self.codes += count;
                } else if is_formatted_number(text) {
                    self.formatted.add(text, count);
                } else {
                    self.words.add(text, count);
                    if TOTAL_LABELS.iter().any(|label| label.eq_ignore_ascii_case(text)) {
                        self.totals.add(text, count);
                    }
                }
            }
        }
    }

    fn texts(&self) -> u64 {
        self.codes + self.formatted.cells + self.words.cells
    }

    pub fn is_empty(&self) -> bool {
        self.numbers + self.missing_numbers.cells + self.texts() == 0
    }

    /// `None` for a column of text.
    pub fn scale(&self) -> Option<Scale> {
        (self.numbers > 0 && self.texts() == 0).then_some(self.scale)
    }

    pub fn cells(&self) -> u64 {
        self.missing + self.numbers + self.missing_numbers.cells + self.texts()
    }

    pub fn missing_cells(&self) -> u64 {
        self.missing + self.scale().map_or(0, |_| self.missing_numbers.cells)
    }

    /// Whether the column's name could be one of its cells.
    pub fn is_named_like_data(&self) -> bool {
        self.holds_own_name || self.scale().is_some_and(|scale| scale.parse(self.name).is_some())
    }

    /// Reports what the user may not have meant in a column that is read as text.
    pub fn report_text(&self, has_many_values: bool, notices: &mut Notices) {
        if self.totals.cells == 1 {
            notices.add_example(Topic::TotalRow, self.name, &self.totals.example);
        }
        let (formatted, words) = (&self.formatted, &self.words);
        let number_like = self.numbers + formatted.cells;
        let is_few = |cells: u64| {
            cells * 10 <= number_like || (has_many_values && words.is_uniform && cells <= 10 * number_like)
        };
        let has_decimal_comma = || parse_number(&formatted.example.replacen(',', ".", 1)).is_some();
        // A few cells such as `<5` spoil numbers just as words do.
        let spoilers = if words.cells > 0 { words } else { formatted };
        if spoilers.cells > 0 && self.codes == 0 && formatted.cells * 10 <= self.numbers && is_few(words.cells) {
            notices.add_example(Topic::SpoiledNumbers, self.name, &spoilers.example);
        } else if formatted.cells > 0 && is_few(words.cells) && (has_many_values || has_decimal_comma()) {
            let example = if words.cells > 0 { &words.example } else { &formatted.example };
            notices.add_example(Topic::FormattedNumbers, self.name, example);
        } else {
            self.report_marker(notices);
        }
    }

    pub fn report_marker(&self, notices: &mut Notices) {
        if self.missing_numbers.cells > 0 {
            notices.add_example(Topic::KeptMarker, self.name, &self.missing_numbers.example);
        }
    }
}

fn is_formatted_number(text: &str) -> bool {
    let number = text.rsplit_once(' ').filter(|(_, unit)| unit.chars().count() <= 4).map_or(text, |(number, _)| number);
    number.contains(|letter: char| letter.is_ascii_digit()) && !number.contains(|letter: char| letter.is_alphabetic())
}
