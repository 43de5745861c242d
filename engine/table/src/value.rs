//! One cell's value, and what it means before any variable is known.

use std::borrow::Cow;

use arcwright_schema::{DecimalMark, MarkedNumbers, Scale, is_blank, is_missing_number, parse_number};

use crate::Notation;

/// An entry of a column's dictionary.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// A Parquet null or a default partition. An empty CSV cell is empty text.
    Null,
    Text(&'a str),
    Number(f64),
}

impl<'a> Value<'a> {
    /// The cell as text. Equal numbers give equal text, which reads back as the same number.
    pub fn to_text(self) -> Cow<'a, str> {
        match self {
            Self::Null => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(number) => Scale::Numbers.show(number).into(),
        }
    }

    /// The cell's value if it is a plain number.
    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Null => None,
            Self::Text(text) => parse_number(text),
            Self::Number(number) => Some(number + 0.0).filter(|number| !number.is_nan()),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Meaning<'a> {
    Missing,
    /// Such as `NA`: missing if the column otherwise holds numbers or times.
    MissingNumber(&'a str),
    Scaled(Scale, f64),
    Text(&'a str),
}

/// A value, and what it means in its column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub value: Value<'a>,
    pub meaning: Meaning<'a>,
}

/// The user's markers of missing cells.
#[derive(Debug, Clone, Default)]
pub(crate) struct Markers {
    texts: Vec<String>,
    numbers: MarkedNumbers,
}

impl Markers {
    pub fn new(texts: &[String]) -> Self {
        Self { texts: texts.to_vec(), numbers: MarkedNumbers::new(texts) }
    }

    /// `number` is [`Value::number`], which a chunk may have at hand.
    #[inline(always)]
    pub fn read<'a>(&self, value: Value<'a>, number: Option<f64>, notation: Notation) -> Cell<'a> {
        let meaning = match (value, number) {
            (Value::Text(text), _) if number.is_none() || notation == Notation::Numbers(DecimalMark::Comma) => {
                self.text_meaning(text, notation)
            }
            (_, Some(number)) => self.number_meaning(number),
            (_, None) => Meaning::Missing,
        };
        Cell { value, meaning }
    }

    #[inline(always)]
    fn number_meaning(&self, number: f64) -> Meaning<'static> {
        if self.numbers.contains(number) { Meaning::Missing } else { Meaning::Scaled(Scale::Numbers, number) }
    }

    fn text_meaning<'a>(&self, text: &'a str, notation: Notation) -> Meaning<'a> {
        if is_blank(text) || self.texts.iter().any(|marker| marker == text) {
            return Meaning::Missing;
        }
        match notation.read(text) {
            Some((Scale::Numbers, number)) => self.number_meaning(number),
            Some((Scale::Times, time)) => Meaning::Scaled(Scale::Times, time),
            None if is_missing_number(text) => Meaning::MissingNumber(text),
            None => Meaning::Text(text),
        }
    }
}
