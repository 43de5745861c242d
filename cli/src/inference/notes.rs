//! The notes on a table's rows, and the notices that sum them up.

use std::collections::BTreeMap;

use arcwright_proto::v1::RowNoteKind;

/// For each kind of note: how often it was made, and the first row and text.
#[derive(Default)]
pub struct Tally(BTreeMap<RowNoteKind, (u64, u64, String)>);

/// The notes on one block of rows.
pub struct Notes {
    pub texts: Vec<String>,
    pub tally: Tally,
    first_row: u64,
}

impl Notes {
    pub fn new(first_row: u64, rows: usize) -> Self {
        Self { texts: vec![String::new(); rows], tally: Tally::default(), first_row }
    }

    pub fn add(&mut self, row: usize, kind: RowNoteKind, text: &str) {
        let Some(note) = self.texts.get_mut(row) else { return };
        if !note.is_empty() {
            note.push_str("; ");
        }
        note.push_str(text);
        self.tally.0.entry(kind).or_insert_with(|| (0, self.first_row + row as u64, text.to_owned())).0 += 1;
    }
}

impl Tally {
    /// Adds the tally of later rows.
    pub fn append(&mut self, later: Self) {
        for (kind, (count, row, text)) in later.0 {
            self.0.entry(kind).or_insert((0, row, text)).0 += count;
        }
    }

    pub fn notices(&self) -> Vec<String> {
        let notice = |(kind, (count, row, text)): (_, &(u64, u64, String))| {
            let what = match kind {
                &RowNoteKind::UnknownState => "cells that hold a state which the model has not seen",
                RowNoteKind::Sampled => "rows answered by sampling, since exact inference would pass the memory budget",
                _ => "rows with no answer",
            };
            format!("{what}: {count}, such as row {} ({text})", row + 1)
        };
        self.0.iter().map(notice).collect()
    }
}
