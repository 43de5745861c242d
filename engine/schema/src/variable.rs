//! One discrete variable.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::time::DAY_SECONDS;
use crate::{Scale, SchemaError};

/// The most states that a variable can have. The one code beyond them is [`StateCode::MISSING`].
pub const MAX_STATES: usize = u16::MAX as usize;

/// The position of a state among its variable's states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StateCode(pub u16);

impl StateCode {
    /// A cell with no value, whatever the options later make of it.
    pub const MISSING: Self = Self(u16::MAX);

    pub fn index(self) -> usize {
        usize::from(self.0)
    }
}

/// How numbers become states: bin `i` holds the values in `(cuts[i - 1], cuts[i]]`, and both ends are open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bins {
    pub cuts: Vec<f64>,
    /// The mean of the training values in each bin.
    pub means: Vec<f64>,
    #[serde(default)]
    pub scale: Scale,
}

impl Bins {
    /// Bins that have seen no values. Each one's mean is its middle, or its only cut.
    pub fn new(scale: Scale, cuts: Vec<f64>) -> Self {
        let inner = cuts.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let means = [cuts.first().copied().unwrap_or(0.0)].into_iter().chain(inner).chain(cuts.last().copied());
        Self { means: means.collect(), cuts, scale }
    }

    /// From cuts as a user writes them.
    pub fn parse(variable: &str, cuts: &[String]) -> Result<Self, SchemaError> {
        let is_time = cuts.first().is_some_and(|cut| Scale::Times.parse(cut.trim()).is_some());
        let scale = if is_time { Scale::Times } else { Scale::Numbers };
        let parse = |cut: &String| {
            let bad_cut = || SchemaError::BadCut { variable: variable.to_owned(), cut: cut.clone() };
            scale.parse(cut.trim()).ok_or_else(bad_cut)
        };
        let bins = Self::new(scale, cuts.iter().map(parse).collect::<Result<_, _>>()?);
        match bins.fault(cuts.len() + 1) {
            Some(cause) => Err(SchemaError::BadBins { variable: variable.to_owned(), cause }),
            None => Ok(bins),
        }
    }

    /// An estimate as a cell. A time is rounded to the second, or to the day if all cuts are dates.
    pub fn show_estimate(&self, value: f64) -> String {
        let step = if self.cuts.iter().all(|cut| cut % DAY_SECONDS == 0.0) { DAY_SECONDS } else { 1.0 };
        self.scale.show(if self.scale == Scale::Times { (value / step).round() * step } else { value })
    }

    pub fn code(&self, value: f64) -> StateCode {
        StateCode(self.cuts.partition_point(|&cut| cut < value) as u16)
    }

    /// A label for each bin that shows its range.
    pub fn labels(&self) -> Vec<String> {
        let show = |&cut: &f64| if self.scale == Scale::Times { self.scale.show(cut) } else { cut.to_string() };
        let cuts: Vec<String> = self.cuts.iter().map(show).collect();
        let (Some(first), Some(last)) = (cuts.first(), cuts.last()) else {
            return vec!["any".to_owned()];
        };
        let inner = cuts.windows(2).map(|pair| format!("({},{}]", pair[0], pair[1]));
        [format!("<={first}")].into_iter().chain(inner).chain([format!(">{last}")]).collect()
    }

    fn fault(&self, value_states: usize) -> Option<&'static str> {
        if !self.cuts.iter().chain(&self.means).all(|number| number.is_finite()) {
            Some("a cut or a mean is not finite")
        } else if !self.cuts.is_sorted_by(|a, b| a < b) {
            Some("the cuts do not increase")
        } else if self.means.len() != self.cuts.len() + 1 || self.means.len() != value_states {
            Some("there must be one state and one mean for each bin")
        } else {
            None
        }
    }
}

/// A named variable and its states. [`crate::Schema::new`] checks it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub states: Vec<String>,
    /// Present if the first states are ranges of numbers or times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bins: Option<Bins>,
    /// The state that stands for a missing cell, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_state: Option<StateCode>,
}

impl Variable {
    pub fn labelled(name: impl Into<String>, states: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let states = states.into_iter().map(Into::into).collect();
        Self { name: name.into(), states, bins: None, missing_state: None }
    }

    pub fn binned(name: impl Into<String>, bins: Bins) -> Self {
        Self { name: name.into(), states: bins.labels(), bins: Some(bins), missing_state: None }
    }

    /// Gives missing cells a state of their own, unless they have one.
    pub fn add_missing_state(&mut self) {
        if self.missing_state.is_none() {
            let mut label = "missing".to_owned();
            while self.states.contains(&label) {
                label.push('_');
            }
            self.missing_state = Some(StateCode(self.states.len() as u16));
            self.states.push(label);
        }
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    pub fn label(&self, state: StateCode) -> &str {
        &self.states[state.index()]
    }

    /// Each state with its label.
    pub fn coded_states(&self) -> impl Iterator<Item = (StateCode, &str)> {
        self.states.iter().enumerate().map(|(index, label)| (StateCode(index as u16), label.as_str()))
    }

    pub fn check(&self) -> Result<(), SchemaError> {
        let variable = || self.name.clone();
        let states = self.states.len();
        if self.name.is_empty() {
            return Err(SchemaError::EmptyName);
        }
        if states == 0 {
            return Err(SchemaError::NoStates(variable()));
        }
        if states > MAX_STATES {
            return Err(SchemaError::TooManyStates { variable: variable(), states });
        }
        let mut seen = HashSet::default();
        if let Some(state) = self.states.iter().find(|state| !seen.insert(state.as_str())) {
            return Err(SchemaError::RepeatedState { variable: variable(), state: state.clone() });
        }
        let bin_count = self.bins.as_ref().map_or(0, |bins| bins.means.len());
        if self.missing_state.is_some_and(|state| !(bin_count..states).contains(&state.index())) {
            return Err(SchemaError::BadMissingState(variable()));
        }
        match self.bins.as_ref().and_then(|bins| bins.fault(states - usize::from(self.missing_state.is_some()))) {
            Some(cause) => Err(SchemaError::BadBins { variable: variable(), cause }),
            None => Ok(()),
        }
    }
}
