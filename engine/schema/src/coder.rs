//! From a cell's value to its state.

use foldhash::HashMap;

use crate::{
    Bins, MarkedNumbers, Scale, SchemaError, StateCode, Variable, composed, folded, is_blank, is_missing_number,
    parse_number, unknown_name_hint,
};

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
    by_folded: HashMap<String, Coded>,
    values: Values,
    marked: MarkedNumbers,
}

#[derive(Debug, Clone)]
enum Values {
    AsText,
    Listed(Scale, HashMap<u64, StateCode>),
    Binned(Bins),
}

impl Coder {
    pub fn new(variable: &Variable, missing_markers: &[String]) -> Self {
        let mut by_label: HashMap<_, _> = missing_markers.iter().map(|text| (text.clone(), Coded::Missing)).collect();
        let mut by_folded = HashMap::default();
        for (state, label) in variable.coded_states() {
            by_label.insert(label.to_owned(), Coded::State(state));
            by_folded.entry(folded(label)).and_modify(|coded| *coded = Coded::Unknown).or_insert(Coded::State(state));
        }
        let values = match &variable.bins {
            Some(bins) => Values::Binned(bins.clone()),
            None => states_by_value(variable, Scale::Numbers)
                .or_else(|| states_by_value(variable, Scale::Times))
                .unwrap_or(Values::AsText),
        };
        Self { by_label, by_folded, values, marked: MarkedNumbers::new(missing_markers) }
    }

    /// `None` if the states are text.
    pub fn scale(&self) -> Option<Scale> {
        match &self.values {
            Values::AsText => None,
            Values::Listed(scale, _) | Values::Binned(Bins { scale, .. }) => Some(*scale),
        }
    }

    /// The state of a value on the variable's scale.
    #[inline]
    pub fn code_value(&self, value: f64) -> Option<StateCode> {
        match &self.values {
            Values::AsText => None,
            Values::Listed(_, states) => states.get(&value.to_bits()).copied(),
            Values::Binned(bins) => Some(bins.code(value)),
        }
    }

    /// The state of a trimmed cell.
    pub fn code(&self, cell: &str) -> Coded {
        if let Some(&coded) = self.by_label.get(cell).or_else(|| self.by_label.get(&*composed(cell))) {
            return coded;
        }
        if is_blank(cell) || self.marked.contains_text(cell) || (self.scale().is_some() && is_missing_number(cell)) {
            return Coded::Missing;
        }
        match self.scale().and_then(|scale| scale.parse(cell)) {
            Some(value) => self.code_value(value).map_or(Coded::Unknown, Coded::State),
            None => self.by_folded.get(&folded(cell)).copied().unwrap_or(Coded::Unknown),
        }
    }
}

/// `None` unless the labels are all different plain numbers, or all different times with the year first.
fn states_by_value(variable: &Variable, scale: Scale) -> Option<Values> {
    let mut states = HashMap::default();
    for (state, label) in variable.coded_states().filter(|&(state, _)| Some(state) != variable.missing_state) {
        let value = match scale {
            Scale::Numbers => parse_number(label)?,
            Scale::Times => scale.parse(label).filter(|_| label.find('-') == Some(4))?,
        };
        if states.insert(value.to_bits(), state).is_some() {
            return None;
        }
    }
    Some(Values::Listed(scale, states))
}

impl Variable {
    /// The error for a value that is none of this variable's states.
    pub fn unknown_state(&self, cell: &str) -> SchemaError {
        let hint = match self.bins.as_ref().map(|bins| (bins.scale, bins.scale.readings(cell.trim()).0)) {
            Some((scale, [Some(first), Some(second)])) if first != second => {
                format!("write it as {} or as {}", scale.show(first), scale.show(second))
            }
            _ => unknown_name_hint(cell, self.states.iter().map(String::as_str)),
        };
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
    fn a_marker_that_is_a_number_matches_by_value() {
        let coder = Coder::new(&Variable::binned("x", Bins::new(Scale::Numbers, vec![0.0])), &["-999".to_owned()]);
        assert_eq!(["-999", "-999.0", "-998"].map(|cell| coder.code(cell)), [Coded::Missing, Coded::Missing, state(0)]);
    }

    #[test]
    fn a_bin_includes_its_upper_cut_and_answers_to_its_label() {
        let variable = Variable::binned("x", Bins::new(Scale::Numbers, vec![0.0, 5.5]));
        assert_eq!(variable.states, ["<=0", "(0,5.5]", ">5.5"]);
        let coder = Coder::new(&variable, &[]);
        assert_eq!(["-3", "0", "5.5", "6", "(0,5.5]"].map(|cell| coder.code(cell)), [0, 0, 1, 2, 1].map(state));
    }
}
