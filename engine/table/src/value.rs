//! One cell's value, and what it means before any variable is known.

use std::borrow::Cow;

use arcwright_schema::{is_blank, is_missing_number, parse_number};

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
            // Beyond 2^53 a run of digits would be taken for a code.
            Self::Number(number) if number != 0.0 && !(1e-9..9e15).contains(&number.abs()) => {
                format!("{number:e}").into()
            }
            Self::Number(number) => (number + 0.0).to_string().into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Meaning<'a> {
    Missing,
    /// Such as `NA`: missing if the column otherwise holds numbers.
    MissingNumber(&'a str),
    Number(f64),
    Text(&'a str),
}

/// The user's markers of missing cells. One that is a number matches by value, so `-999` covers `-999.0`.
#[derive(Debug, Clone)]
pub(crate) struct Markers {
    texts: Vec<String>,
    numbers: Vec<f64>,
}

impl Markers {
    pub fn new(texts: &[String]) -> Self {
        Self { texts: texts.to_vec(), numbers: texts.iter().filter_map(|text| parse_number(text)).collect() }
    }

    pub fn meaning<'a>(&self, value: Value<'a>) -> Meaning<'a> {
        let number = match value {
            Value::Null => return Meaning::Missing,
            Value::Number(number) => number + 0.0,
            Value::Text(text) if self.texts.iter().any(|marker| marker == text) => return Meaning::Missing,
            Value::Text(text) => match parse_number(text) {
                Some(number) => number,
                None if is_blank(text) => return Meaning::Missing,
                None if is_missing_number(text) => return Meaning::MissingNumber(text),
                None => return Meaning::Text(text),
            },
        };
        if number.is_nan() || self.numbers.contains(&number) { Meaning::Missing } else { Meaning::Number(number) }
    }
}
