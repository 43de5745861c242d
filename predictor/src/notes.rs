//! What is said about unusual rows.

use arcwright_inference::Outcome;
use arcwright_proto::v1::{self, RowNoteKind};

pub fn unknown_state_note(variable: &str, value: &str) -> String {
    const SHOWN: usize = 60;
    let shown = &value[..value.floor_char_boundary(SHOWN)];
    let cut = if shown.len() < value.len() { "..." } else { "" };
    format!("unknown state '{shown}{cut}' of {variable} taken as missing")
}

/// Whether the rows of a note have an answer.
pub fn has_answer(note: &v1::RowNote) -> bool {
    !matches!(note.kind(), RowNoteKind::Impossible | RowNoteKind::NoSample | RowNoteKind::Unreached)
}

/// A note for each way, other than exactly, in which some rows were answered.
pub(crate) fn outcome_notes(outcomes: impl Iterator<Item = Outcome>) -> impl Iterator<Item = v1::RowNote> {
    let note =
        |kind: RowNoteKind, text: &str| v1::RowNote { kind: kind.into(), text: text.into(), ..Default::default() };
    let mut impossible = note(RowNoteKind::Impossible, "impossible evidence");
    let mut no_sample = note(RowNoteKind::NoSample, "no sample agreed with the evidence");
    let mut unreached = note(RowNoteKind::Unreached, "the evidence reaches no value of the target");
    let mut sampled = note(RowNoteKind::Sampled, "approximate");
    let mut sampled_with_error = sampled.clone();
    for (row, outcome) in (0..).zip(outcomes) {
        match outcome {
            Outcome::Exact => {}
            Outcome::Impossible => impossible.rows.push(row),
            Outcome::NoSample => no_sample.rows.push(row),
            Outcome::Unreached => unreached.rows.push(row),
            Outcome::Sampled { standard_error: None } => sampled.rows.push(row),
            Outcome::Sampled { standard_error: Some(error) } => {
                sampled_with_error.rows.push(row);
                sampled_with_error.standard_errors.push(error);
            }
        }
    }
    [impossible, no_sample, unreached, sampled, sampled_with_error].into_iter().filter(|note| !note.rows.is_empty())
}
