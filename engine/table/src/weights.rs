//! A column of row weights, in fixed point.

use arcwright_schema::Scale;
use serde::{Deserialize, Serialize};

use crate::error::quoted;
use crate::value::{Markers, Meaning};
use crate::{Chunk, ChunkSource, Notation, Profile, Reading, TableError, Value};

/// The heaviest row gets at most this many binary digits, and the lightest needs no more than the second figure.
const MOST_DIGITS: i32 = 28;
const ENOUGH_DIGITS: i32 = 20;
/// A weight that rounding may change by a greater share is worth a notice.
const TOLERANCE: f64 = 0.01;
const GREATEST_WEIGHT: f64 = 1e15;
const LEAST_TOP_WEIGHT: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weighting {
    pub column: usize,
    /// A weight is counted as a whole multiple of `2^-fraction_bits`. It is 0 for whole weights of up to 28 bits.
    pub fraction_bits: i32,
}

/// What decides the fixed point.
struct Extremes {
    lightest: f64,
    heaviest: f64,
    /// The most binary digits that any weight has after its point.
    fraction_digits: i32,
}

impl Weighting {
    /// Checks every weight. It reads the chunks only if the profile lacks the column, or to name a bad row.
    /// Also returns a notice, if the weights are too far apart for the light ones to keep their sizes.
    pub(crate) fn new(
        profile: &Profile,
        chunks: &dyn ChunkSource,
        column: usize,
        reading: &Reading,
    ) -> Result<(Self, Option<String>), TableError> {
        let bad_option = |cause: String| TableError::BadOption { flag: "--weight", cause };
        let name = &profile.columns()[column];
        let mut extremes = Extremes { lightest: f64::INFINITY, heaviest: 0.0, fraction_digits: 0 };
        let is_profiled = profile
            .value_counts(column)
            .is_some_and(|mut counts| counts.all(|(value, _)| extremes.take(weight(value, reading.notation(column)))));
        let mut first_row = 1;
        for index in (0..chunks.chunk_count()).filter(|_| !is_profiled) {
            let chunk = chunks.chunk(index)?;
            let cells = chunk.column(column)?;
            let faults: Vec<_> = cells
                .entries()
                .map(|(value, _)| (!extremes.take(weight(value, reading.notation(column)))).then_some(value))
                .collect();
            let mut codes = Vec::new();
            cells.codes(&mut codes);
            if let Some((row, value)) =
                (first_row..).zip(codes).find_map(|(row, code)| Some((row, faults[usize::from(code)]?)))
            {
                let found = if value.to_text().is_empty() { "missing".to_owned() } else { quoted(&value.to_text()) };
                let rule = "must be a number from 0 to 1e15";
                return Err(bad_option(format!(
                    "in row {row} of the data, the weight {} is {found}, and {rule}",
                    quoted(name)
                )));
            }
            first_row += chunk.rows();
        }
        let Extremes { lightest, heaviest, fraction_digits } = extremes;
        if heaviest < LEAST_TOP_WEIGHT {
            return Err(bad_option(format!("no weight in {} reaches {LEAST_TOP_WEIGHT:e}", quoted(name))));
        }
        let digits = |weight: f64| weight.log2().floor() as i32 + 1;
        let wanted = if fraction_digits == 0 { 0 } else { fraction_digits.min(ENOUGH_DIGITS - digits(lightest)) };
        let fraction_bits = wanted.min(MOST_DIGITS - digits(heaviest));
        let unit = f64::from(-fraction_bits).exp2();
        let notice = (fraction_bits < fraction_digits && unit / 2.0 > TOLERANCE * lightest).then(|| {
            let [lightest, heaviest, unit] = [lightest, heaviest, unit].map(|weight| Scale::Numbers.show(weight));
            format!(
                "the weights in {} run from {lightest} to {heaviest}, and are rounded to multiples of {unit}",
                quoted(name)
            )
        });
        Ok((Self { column, fraction_bits }, notice))
    }

    /// Appends each row's weight in fixed point.
    pub fn encode(&self, chunk: &Chunk, reading: &Reading, out: &mut Vec<u32>) -> Result<(), TableError> {
        let (cells, scale) = (chunk.column(self.column)?, f64::from(self.fraction_bits).exp2());
        let notation = reading.notation(self.column);
        let fixed =
            |value| ((weight(value, notation).unwrap_or(0.0) * scale).round() as u32).min((1 << MOST_DIGITS) - 1);
        let weights: Vec<u32> = cells.entries().map(|(value, _)| fixed(value)).collect();
        let mut codes = Vec::new();
        cells.codes(&mut codes);
        out.extend(codes.into_iter().map(|code| weights.get(usize::from(code)).copied().unwrap_or(0)));
        Ok(())
    }
}

impl Extremes {
    /// Whether there is a weight.
    fn take(&mut self, weight: Option<f64>) -> bool {
        let Some(weight) = weight else { return false };
        if weight > 0.0 {
            (self.lightest, self.heaviest) = (self.lightest.min(weight), self.heaviest.max(weight));
            while self.fraction_digits < 64 && (weight * f64::from(self.fraction_digits).exp2()).fract() != 0.0 {
                self.fraction_digits += 1;
            }
        }
        true
    }
}

fn weight(value: Value, notation: Notation) -> Option<f64> {
    match Markers::default().read(value, value.number(), notation).meaning {
        Meaning::Scaled(Scale::Numbers, number) => {
            Some(number).filter(|number| (0.0..=GREATEST_WEIGHT).contains(number))
        }
        _ => None,
    }
}
