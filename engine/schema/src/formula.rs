//! Keeping the cells of a CSV file from running as formulas in a spreadsheet.

use std::borrow::Cow;

/// The cell as it is written: with a leading apostrophe if a spreadsheet would run it.
pub fn guard_formula(cell: &str) -> Cow<'_, str> {
    if needs_guard(cell) { Cow::Owned(format!("'{cell}")) } else { Cow::Borrowed(cell) }
}

/// Undoes [`guard_formula`]. Any other leading apostrophe is part of the text.
pub fn unguard_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

/// Text that only looks guarded is guarded again, so that reading gives it back unchanged.
fn needs_guard(cell: &str) -> bool {
    let text = cell.trim_start_matches('\'').trim_start();
    match text.as_bytes() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', ..] => {
            let is_word = text[1..].chars().all(|letter| letter.is_alphanumeric() || " ._,%".contains(letter));
            let is_signs = !text.contains(char::is_alphanumeric);
            !(is_word || is_signs || text.parse::<f64>().is_ok())
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_get_an_apostrophe_that_reading_drops() {
        for cell in ["=SUM(A1)", "@SUM(A1)", "+SUM(A1)", "-2+3", "-cmd|' /C calc'!A0", "\t=1", "'=1", "''=1"] {
            assert_eq!(guard_formula(cell), format!("'{cell}"));
            assert_eq!(unguard_formula(&guard_formula(cell)), cell);
        }
    }

    #[test]
    fn numbers_and_plain_labels_are_left_alone() {
        for cell in ["", "-", "=", "+ve", "+/-", "--", "-1.5", "-1e-5", "-5%", "<=50K", "a=b", "'", "'tis", "'-1"] {
            assert_eq!(guard_formula(cell), cell);
            assert_eq!(unguard_formula(cell), cell);
        }
    }
}
