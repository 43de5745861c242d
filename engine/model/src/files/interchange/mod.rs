//! What other programs' formats share.
//!
//! Each format parses its text into the blocks below, and one reader checks what they mean. Each writes a
//! [`Portable`] network: only what the format's usual readers take, with the rest in properties.

mod names;
mod parsing;
mod portable;
mod properties;
mod read;
mod table;

pub(super) use names::Spelling;
pub(super) use parsing::{Error, Parsed, need, parse_text};
pub(super) use portable::{Dialect, Portable};
pub(super) use read::interpret;

use super::error_after;
use crate::ModelError;

/// The most probabilities, in one file, that may go unlisted. A few lines can ask for any number.
const MAX_REPEATED_CELLS: usize = 1 << 24;

#[derive(Default)]
pub(super) struct File<'a> {
    pub properties: Vec<Property<'a>>,
    pub variables: Vec<Declaration<'a>>,
    pub families: Vec<Family<'a>>,
}

pub(super) struct Property<'a> {
    pub place: Place,
    pub key: &'a str,
    /// As the file has it. Ours are JSON strings.
    pub value: &'a str,
}

impl<'a> Property<'a> {
    /// From `key = value`.
    pub fn from_assignment(place: Place, text: &'a str) -> Self {
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        Self { place, key: key.trim(), value }
    }
}

pub(super) struct Declaration<'a> {
    pub place: Place,
    pub name: &'a str,
    pub states: Vec<&'a str>,
    pub properties: Vec<Property<'a>>,
}

pub(super) struct Family<'a> {
    pub place: Place,
    pub child: &'a str,
    pub parents: Vec<&'a str>,
    pub entries: Vec<Entry<'a>>,
}

pub(super) struct Entry<'a> {
    pub place: Place,
    pub rows: Rows<'a>,
    pub values: Vec<f64>,
}

/// The rows of a table that an entry gives. Where it gives them all, the last parent varies faster than the first.
pub(super) enum Rows<'a> {
    /// All, one after another.
    InOrder,
    /// As `InOrder`, with weights of any sum.
    Weights,
    /// All, with the child's state varying slowest.
    Transposed,
    /// All, each by the one state that it gives the child.
    Certain(Vec<&'a str>),
    /// The one for these states of the parents.
    One(Vec<&'a str>),
    /// Those that no other entry gives.
    Others,
}

/// What is wrong, and where.
pub(super) struct Fault {
    place: Place,
    cause: String,
}

impl Fault {
    pub fn in_text(self, text: &str) -> ModelError {
        error_after(&text.as_bytes()[..text.len() - self.place.0], self.cause)
    }

    /// What a parser says when it stops with `rest` of the text left.
    pub fn expected(what: &str, text: &str, rest: &str) -> Self {
        match rest.split_whitespace().next() {
            Some(next) => {
                let found: String = next.chars().take(30).collect();
                Place(rest.len()).fault(format!("expected {what}, but found {found:?}"))
            }
            None => Place(text.len() - text.trim_end().len()).fault(format!("expected {what}, but the file ends")),
        }
    }
}

/// A point in the text, as the number of bytes after it, which is what a parser knows.
#[derive(Clone, Copy)]
pub(super) struct Place(pub usize);

impl Place {
    pub fn fault(self, cause: impl ToString) -> Fault {
        Fault { place: self, cause: cause.to_string() }
    }

    pub fn numbers<'a>(self, words: impl IntoIterator<Item = &'a str>) -> Result<Vec<f64>, Fault> {
        let number = |word: &str| word.parse().map_err(|_| Fault::expected("a probability", word, word).cause);
        words.into_iter().map(number).collect::<Result<_, _>>().map_err(|cause| self.fault(cause))
    }
}
