//! The ways in which people write numbers and times, some of which can be read in two ways.

use serde::{Deserialize, Serialize};

use crate::parse_number;
use crate::time::{show_time, time_readings};

/// What a variable's values are, if they have an order. A time is a number of seconds since 1970, in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    #[default]
    Numbers,
    Times,
}

impl Scale {
    pub fn readings(self, cell: &str) -> Readings {
        match self {
            Self::Numbers => Readings([DecimalMark::Point, DecimalMark::Comma].map(|mark| mark.parse(cell))),
            Self::Times => time_readings(cell),
        }
    }

    /// The value of a cell that stands alone, with no column to say how it is written.
    pub fn parse(self, cell: &str) -> Option<f64> {
        parse_number(cell).filter(|_| self == Self::Numbers).or_else(|| self.readings(cell).only())
    }

    /// Equal values give equal text, which [`Self::parse`] reads back.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Times => show_time(value),
            // Beyond 2^53 a run of digits would be taken for a code.
            Self::Numbers if value != 0.0 && !(1e-9..9e15).contains(&value.abs()) => format!("{value:e}"),
            Self::Numbers => (value + 0.0).to_string(),
        }
    }
}

/// A cell's value under each [`DecimalMark`], or under each [`DateOrder`].
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Readings(pub [Option<f64>; 2]);

impl Readings {
    /// The value, unless there are two.
    pub fn only(self) -> Option<f64> {
        match self.0 {
            [Some(first), Some(second)] if first != second => None,
            [first, second] => first.or(second),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DateOrder {
    DayFirst = 0,
    MonthFirst = 1,
}

/// The other of the two, a space or an apostrophe may stand between thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    Point = 0,
    Comma = 1,
}

impl DecimalMark {
    pub fn parse(self, cell: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if let Some(number) = parse_number(cell).filter(|_| !cell.contains(other)) {
            return Some(number);
        }
        let unsigned = cell.strip_prefix(['-', '\u{2212}', '+']).unwrap_or(cell);
        let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
        let starts_with_digit = |text: &str| text.starts_with(|letter: char| letter.is_ascii_digit());
        if !starts_with_digit(whole) || !fraction.is_none_or(starts_with_digit) {
            return None;
        }
        let mut plain = String::from(if cell.starts_with(['-', '\u{2212}']) { "-" } else { "" });
        match whole.chars().find(|letter| !letter.is_ascii_digit()) {
            None => plain.push_str(whole),
            Some(gap)
                if (gap == other || " \u{a0}\u{202f}\u{2009}'\u{2019}".contains(gap)) && is_grouped(whole, gap) =>
            {
                plain.extend(whole.split(gap));
            }
            Some(_) => return None,
        }
        plain.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
        parse_number(&plain)
    }
}

/// Whether the digits stand in threes, or as in India's `12,34,567`.
fn is_grouped(whole: &str, gap: char) -> bool {
    let mut groups = whole.split(gap);
    let (first, last) = (groups.next().unwrap_or(""), groups.next_back().unwrap_or(""));
    let fits = |length: usize| first.len() <= length && groups.clone().all(|group| group.len() == length);
    whole.chars().all(|letter| letter == gap || letter.is_ascii_digit())
        && !first.starts_with('0')
        && last.len() == 3
        && (fits(3) || (gap == ',' && fits(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_reads_its_own_numbers() {
        for (cell, point, comma) in [
            ("12", Some(12.0), Some(12.0)),
            ("12.5", Some(12.5), None),
            ("-12,5", None, Some(-12.5)),
            ("\u{2212}0,125", None, Some(-0.125)),
            ("1,5e3", None, Some(1500.0)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("1.234", Some(1.234), Some(1234.0)),
            ("1,234.5", Some(1234.5), None),
            ("1.234.567,5", None, Some(1_234_567.5)),
            ("1\u{a0}234,5", None, Some(1234.5)),
            ("1'234", Some(1234.0), Some(1234.0)),
            ("12,34,567", Some(1_234_567.0), None),
        ] {
            assert_eq!(Scale::Numbers.readings(cell).0, [point, comma], "{cell}");
        }
        for text in ["1,2,3", "1,", ",5", "01,5", "1 23", "1.234 567", "1234,567,890", "1,5 kg", "10.0.0.1", "-", ""] {
            assert_eq!(Scale::Numbers.readings(text).0, [None, None], "{text}");
        }
    }

    #[test]
    fn a_lone_cell_is_read_only_if_it_is_plain_or_has_one_value() {
        assert_eq!(["1.234", "1,5", "1,234"].map(|cell| Scale::Numbers.parse(cell)), [Some(1.234), Some(1.5), None]);
    }
}
