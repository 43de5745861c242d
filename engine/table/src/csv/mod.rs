//! Delimited text.
//!
//! The grammar is RFC 4180 as the `csv` crate relaxes it: a quote inside a cell is text, and so is whatever follows
//! a closing quote. It differs in two ways. Blanks may precede an opening quote. And a quoted cell that spans lines
//! must end at its closing quote, since otherwise two stray quotes would silently swallow the rows between them.

mod cell;
mod head;
mod header;
mod range;
mod tokens;
mod window;

pub(crate) use head::read_head;
pub(crate) use range::{Dialect, read_range};
use serde::{Deserialize, Serialize};

/// The longest record, in bytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// What is wrong with a record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Fault {
    Ragged { cells: usize, expected: usize },
    UnclosedQuote,
    TooLong,
    StrayQuote { field: usize },
    NotUtf8 { field: usize },
}

impl Fault {
    /// `column` gives the words for a field of the file.
    pub fn describe(&self, column: impl Fn(usize) -> String) -> String {
        match *self {
            Self::Ragged { cells, expected } => format!(
                "the row has {cells} cell{}, but the first row has {expected}; \
                 check its quotes and --delimiter, that no note follows the table, and that --skip-rows covers any title",
                if cells == 1 { "" } else { "s" }
            ),
            Self::UnclosedQuote => "a quote opens in this row and is not closed".to_owned(),
            Self::TooLong => row_too_long(),
            Self::StrayQuote { field } => {
                format!("a quote opens in {} and closes in the middle of a cell on a later line", column(field))
            }
            Self::NotUtf8 { field } => format!(
                "the text in {} is not UTF-8; if the whole file is in another encoding, give --encoding",
                column(field)
            ),
        }
    }
}

pub(crate) fn row_too_long() -> String {
    format!("the row is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20)
}

fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Whether the byte may be in a row that holds nothing.
fn is_filler(byte: u8, delimiter: u8) -> bool {
    byte == delimiter || is_padding(byte) || is_line_break(byte)
}
