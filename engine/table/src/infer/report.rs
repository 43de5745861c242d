//! What was made of each column.

use arcwright_schema::{Scale, Variable};

use crate::Notation;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    States,
    Quantiles,
    TargetCuts,
    GivenCuts,
    Pinned,
    FromModel,
    Id,
    Empty,
    Ignored,
    NotInSchema,
    Weight,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnReport {
    pub name: String,
    pub treatment: Treatment,
    /// The treatment in words.
    pub description: String,
    /// The share of the rows, by weight, in which it is missing.
    pub missing_share: f64,
}

pub fn describe(treatment: Treatment, variable: Option<&Variable>, notation: Notation) -> String {
    let how = match treatment {
        Treatment::States => "",
        Treatment::Quantiles => " at quantiles",
        Treatment::TargetCuts => " chosen for the target",
        Treatment::GivenCuts => " at the given cuts",
        Treatment::Pinned => " from the schema",
        Treatment::FromModel => " from the model",
        Treatment::Id => "left out as an id",
        Treatment::Empty => "left out as empty",
        Treatment::Ignored => "left out as asked",
        Treatment::NotInSchema => "left out, since the schema lacks it",
        Treatment::Weight => "the rows' weights",
    };
    let Some(variable) = variable else { return how.to_owned() };
    let (count, noun) = variable.bins.as_ref().map_or((variable.state_count(), "state"), |it| (it.means.len(), "bin"));
    let plural = if count == 1 { "" } else { "s" };
    let holds_times = variable.bins.as_ref().is_some_and(|bins| bins.scale == Scale::Times);
    let kind = notation.describe().or(holds_times.then_some("dates")).map(|kind| format!(" ({kind})"));
    format!("{count} {noun}{plural}{how}{}", kind.unwrap_or_default())
}
