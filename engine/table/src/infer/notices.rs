//! What users are told about their columns: one line for each topic, however many columns it concerns.

use std::collections::BTreeMap;

use super::Treatment;
use crate::error::{listed, quoted};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    NamedLikeData,
    Absent,
    NotInSchema,
    Empty,
    Id,
    SpoiledNumbers,
    FormattedNumbers,
    KeptMarker,
    CaseVariants,
    FullStops,
    TotalRow,
    NewStates,
    Unknown,
    Binned,
    BinnedForTarget,
}

#[derive(Default)]
pub struct Notices(BTreeMap<Topic, Vec<String>>);

impl Notices {
    pub fn add(&mut self, topic: Topic, column: &str) {
        self.0.entry(topic).or_default().push(quoted(column));
    }

    /// Reports a treatment that the user did not ask for.
    pub fn add_treatment(&mut self, treatment: Treatment, column: &str) {
        let topic = match treatment {
            Treatment::Quantiles => Topic::Binned,
            Treatment::TargetCuts => Topic::BinnedForTarget,
            Treatment::Id => Topic::Id,
            Treatment::Empty => Topic::Empty,
            Treatment::NotInSchema => Topic::NotInSchema,
            _ => return,
        };
        self.add(topic, column);
    }

    pub fn add_example(&mut self, topic: Topic, column: &str, example: &str) {
        self.0.entry(topic).or_default().push(format!("{} ({})", quoted(column), quoted(example)));
    }

    pub fn add_pair(&mut self, topic: Topic, column: &str, (first, second): (&str, &str)) {
        self.0.entry(topic).or_default().push(format!("{} ({} and {})", quoted(column), quoted(first), quoted(second)));
    }

    pub fn lines(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(topic, columns)| {
            let columns = listed(columns.into_iter());
            match topic {
                Topic::NamedLikeData => format!(
                    "the header looks like a row of data: {columns}; if the file has none, give --no-header or --names"
                ),
                Topic::Absent => format!("the table has no column for the schema's {columns}"),
                Topic::NotInSchema => format!("left out, since the schema lacks them: {columns}"),
                Topic::Empty => format!("left out as empty: {columns}"),
                Topic::Id => format!("left out as ids, since most values occur once: {columns}; --categorical keeps one"),
                Topic::SpoiledNumbers => format!(
                    "read as text, since some cells are not numbers: {columns}; \
                     if such a cell is missing, give it to --missing-marker"
                ),
                Topic::FormattedNumbers => format!(
                    "read as text: {columns}; to be binned, all cells must be numbers or dates in one notation, \
                     with no unit or sign such as %, or be given to --missing-marker"
                ),
                Topic::KeptMarker => format!(
                    "kept as a state in a column of text: {columns}; if it means a missing cell, give it to --missing-marker"
                ),
                Topic::CaseVariants => {
                    format!("states that differ only in case are kept apart: {columns}; --merge-case merges them")
                }
                Topic::FullStops => format!("states that differ only by a final full stop are kept apart: {columns}"),
                Topic::TotalRow => format!("one row may hold totals, but was read as data: {columns}"),
                Topic::NewStates => format!("values that the source model lacks were added as states: {columns}"),
                Topic::Unknown => format!("values that are none of the schema's states count as missing: {columns}"),
                Topic::BinnedForTarget => format!("cut into bins that predict the target: {columns}; see --cuts"),
                Topic::Binned => format!("cut into bins at quantiles: {columns}; see --bins and --categorical"),
            }
        })
    }
}
