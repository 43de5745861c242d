//! From a cell's value to its state.

use foldhash::HashMap;

use crate::{Bins, SchemaError, StateCode, Variable, is_blank, is_missing_number, parse_number, unknown_name_hint};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coded {
    State(StateCode),
    /// The cell has no value. The caller decides whether that means the variable's missing state.
    Missing,
    Unknown,
}

/// Looks up one variable's states. Labels are text, never positions.
#[derive(Debug, Clone)]
pub struct Coder {
    by_label: HashMap<String, Coded>,
    /// `Unknown` where two labels differ only in case.
    by_lowercase: HashMap<String, Coded>,
    numbers: Numbers,
}

#[derive(Debug, Clone)]
enum Numbers {
    AsText,
    ByValue(HashMap<u64, StateCode>),
    Binned(Bins),
}

impl Coder {
    pub(crate) fn new(variable: &Variable, missing_markers: &[String]) -> Self {
        let mut by_label: HashMap<_, _> = missing_markers.iter().map(|text| (text.clone(), Coded::Missing)).collect();
        let mut by_lowercase = HashMap::default();
        for (state, label) in variable.coded_states() {
            by_label.insert(label.to_owned(), Coded::State(state));
            let entry = by_lowercase.entry(label.to_lowercase());
            entry.and_modify(|coded| *coded = Coded::Unknown).or_insert(Coded::State(state));
        }
        let numbers = match &variable.bins {
            Some(bins) => Numbers::Binned(bins.clone()),
            None => states_by_value(variable).map_or(Numbers::AsText, Numbers::ByValue),
        };
        Self { by_label, by_lowercase, numbers }
    }

    /// The state of a trimmed cell.
    pub fn code(&self, cell: &str) -> Coded {
        if let Some(&coded) = self.by_label.get(cell) {
            return coded;
        }
        let holds_numbers = !matches!(self.numbers, Numbers::AsText);
        if is_blank(cell) || (holds_numbers && is_missing_number(cell)) {
            return Coded::Missing;
        }
        match (&self.numbers, parse_number(cell)) {
            (Numbers::Binned(bins), Some(value)) => Coded::State(bins.code(value)),
            (Numbers::ByValue(states), Some(value)) => {
                states.get(&value.to_bits()).map_or(Coded::Unknown, |&state| Coded::State(state))
            }
            _ => self.by_lowercase.get(&cell.to_lowercase()).copied().unwrap_or(Coded::Unknown),
        }
    }
}

/// `None` unless the labels are all different numbers.
fn states_by_value(variable: &Variable) -> Option<HashMap<u64, StateCode>> {
    let mut states = HashMap::default();
    for (state, label) in variable.coded_states().filter(|&(state, _)| Some(state) != variable.missing_state) {
        if states.insert(parse_number(label)?.to_bits(), state).is_some() {
            return None;
        }
    }
    Some(states)
}

impl Variable {
    /// The error for a value that is none of this variable's states.
    pub fn unknown_state(&self, cell: &str) -> SchemaError {
        let hint = unknown_name_hint(cell, self.states.iter().map(String::as_str));
        SchemaError::UnknownState { variable: self.name.clone(), state: cell.to_owned(), hint }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(code: u16) -> Coded {
        Coded::State(StateCode(code))
    }

    #[test]
    fn labels_are_text_never_positions() {
        let coder = Coder::new(&Variable::labelled("x", ["10", "20", "30"]), &[]);
        assert_eq!(
            ["1", "20.0", "NA", "?"].map(|cell| coder.code(cell)),
            [Coded::Unknown, state(1), Coded::Missing, Coded::Missing]
        );
    }

    #[test]
    fn case_is_forgiven_only_where_it_is_unambiguous() {
        let coder = Coder::new(&Variable::labelled("x", ["AA", "Aa", "Yes", "NA"]), &["-".to_owned()]);
        assert_eq!(
            ["aa", "Aa", "yes", "NA", "-"].map(|cell| coder.code(cell)),
            [Coded::Unknown, state(1), state(2), state(3), Coded::Missing]
        );
    }

    #[test]
    fn a_bin_includes_its_upper_cut_and_answers_to_its_label() {
        let variable = Variable::binned("x", Bins { cuts: vec![0.0, 5.5], means: vec![0.0, 2.0, 9.0] });
        assert_eq!(variable.states, ["<=0", "(0,5.5]", ">5.5"]);
        let coder = Coder::new(&variable, &[]);
        assert_eq!(["-3", "0", "5.5", "6", "(0,5.5]"].map(|cell| coder.code(cell)), [0, 0, 1, 2, 1].map(state));
    }
}
