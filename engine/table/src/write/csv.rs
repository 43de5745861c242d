//! Rows to CSV text. A value is escaped once, however many rows hold it.

use arcwright_schema::guard_formula;

use super::Cells;
use crate::Value;

/// A cell of up to this length is copied with one move, surplus and all.
const MOVE_BYTES: usize = 32;

enum Source<'a> {
    /// Each value's start and length in the escaped text, with its comma.
    Coded {
        spans: Vec<(usize, usize)>,
        codes: &'a [u32],
    },
    Numbers(&'a [f64]),
}

pub(super) fn encode(rows: usize, columns: &[Cells]) -> Vec<u8> {
    let (mut escaped, mut numbers, mut bytes) = (Vec::new(), zmij::Buffer::new(), 0);
    let sources = columns.iter().map(|cells| match cells {
        Cells::Coded { values, codes } => {
            let span = |&value| {
                let start = escaped.len();
                // A line with nothing on it would not be read as a row.
                push_cell(value, columns.len() == 1, &mut escaped);
                (start, escaped.len() - start)
            };
            let spans: Vec<_> = values.iter().map(span).collect();
            bytes += codes.iter().map(|&code| spans[code as usize].1).sum::<usize>();
            Source::Coded { spans, codes }
        }
        Cells::Numbers(numbers) => {
            bytes += rows * "-2.2250738585072014e-308,".len();
            Source::Numbers(numbers)
        }
    });
    let sources: Vec<_> = sources.collect();
    escaped.extend([0; MOVE_BYTES]);

    let (mut text, mut end) = (vec![0; bytes + MOVE_BYTES], 0);
    for row in 0..rows {
        for source in &sources {
            match source {
                Source::Coded { spans, codes } => {
                    let (start, length) = spans[codes[row] as usize];
                    text[end..][..MOVE_BYTES].copy_from_slice(&escaped[start..][..MOVE_BYTES]);
                    if length > MOVE_BYTES {
                        text[end..][..length].copy_from_slice(&escaped[start..][..length]);
                    }
                    end += length;
                }
                Source::Numbers(column) => {
                    let digits = if column[row].is_nan() { "" } else { numbers.format(column[row]) };
                    text[end..][..digits.len()].copy_from_slice(digits.as_bytes());
                    text[end + digits.len()] = b',';
                    end += digits.len() + 1;
                }
            }
        }
        text[end - 1] = b'\n';
    }
    text.truncate(end);
    text
}

fn push_cell(value: Value, quotes_blank: bool, out: &mut Vec<u8>) {
    let text = value.to_text();
    let text = guard_formula(&text);
    if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) || (quotes_blank && text.is_empty()) {
        out.push(b'"');
        out.extend(text.replace('"', "\"\"").as_bytes());
        out.push(b'"');
    } else {
        out.extend(text.as_bytes());
    }
    out.push(b',');
}
