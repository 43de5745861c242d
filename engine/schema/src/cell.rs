//! What the trimmed text of one cell means.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The text in Unicode's form NFC, so that an accent is the same whether it is stored with its letter or after it.
pub fn composed(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() { cell.into() } else { cell.nfc().collect() }
}

/// The same for labels that differ only in the case or the width of their letters.
pub fn folded(label: &str) -> String {
    if label.is_ascii() { label.to_ascii_lowercase() } else { label.nfkc().collect::<String>().to_lowercase() }
}

/// Whether the cell is missing in any column.
pub fn is_blank(cell: &str) -> bool {
    cell.is_empty() || cell == "?"
}

/// Whether the cell is missing in a column that otherwise holds numbers.
pub fn is_missing_number(cell: &str) -> bool {
    ["NA", "NaN", "NULL"].iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// The missing markers that are numbers. They match by value, so `-999` covers `-999.0`.
#[derive(Debug, Clone, Default)]
pub struct MarkedNumbers(Vec<f64>);

impl MarkedNumbers {
    pub fn new(markers: &[String]) -> Self {
        Self(markers.iter().filter_map(|marker| parse_number(marker)).collect())
    }

    #[inline]
    pub fn contains(&self, number: f64) -> bool {
        self.0.contains(&number)
    }

    pub(crate) fn contains_text(&self, cell: &str) -> bool {
        !self.0.is_empty() && parse_number(cell).is_some_and(|number| self.contains(number))
    }
}

/// The cell's value if it is a number. Never NaN or negative zero, so equal values have equal bits.
///
/// Codes with leading zeros are text, and so are whole numbers too long for a float to tell apart.
pub fn parse_number(cell: &str) -> Option<f64> {
    const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let digits = cell.strip_prefix(['-', '+']).unwrap_or(cell).as_bytes();
    if let [b'0', b'0'..=b'9', ..] = digits {
        return None;
    }
    let value: f64 = cell.parse().ok()?;
    let is_long_code = value.abs() >= EXACT_INTEGERS && digits.iter().all(u8::is_ascii_digit);
    (!value.is_nan() && !is_long_code).then_some(value + 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_by_value_but_codes_are_text() {
        assert_eq!(parse_number("1.0"), parse_number("+1"));
        assert_eq!(parse_number("0.5"), Some(0.5));
        assert_eq!(parse_number("-0").map(f64::to_bits), Some(0));
        for text in ["01", "-007", "NaN", "", "1,5", "9007199254740993"] {
            assert_eq!(parse_number(text), None, "{text}");
        }
    }
}
