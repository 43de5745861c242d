//! What can stop learning.

use arcwright_model::ModelError;
use arcwright_schema::SchemaError;
use arcwright_stats::StatsError;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum LearnError {
    #[error(transparent)]
    Stats(#[from] StatsError),
    #[error("{flag} means nothing to {choice}")]
    MeaninglessFlag { flag: &'static str, choice: String },
    #[error("the algorithm {algorithm} needs {what}")]
    Needs { algorithm: &'static str, what: &'static str },
    #[error("{place}: {cause}")]
    UnknownName { place: &'static str, cause: SchemaError },
    #[error("{flag} names {name:?} twice")]
    RepeatedName { flag: &'static str, name: String },
    #[error("the constraints contradict each other: {0}")]
    Contradiction(String),
    #[error("the source and the table have no variable in common: the source has {in_source}, the table {in_table}")]
    NothingInCommon { in_source: String, in_table: String },
    #[error("the table of {child:?} given {parents} would have {cells} cells; --max-table-cells is {limit}")]
    FamilyTooLarge { child: String, parents: String, cells: String, limit: u64 },
    #[error("no rows are left to learn from")]
    NoRows,
    #[error("the study cannot be run: {0}")]
    NoStudy(String),
    #[error("the learned network is not valid: {0}")]
    InvalidNetwork(String),
}

impl From<ModelError> for LearnError {
    fn from(error: ModelError) -> Self {
        Self::InvalidNetwork(error.to_string())
    }
}

impl LearnError {
    pub(crate) fn unknown_in(place: &'static str) -> impl Fn(SchemaError) -> Self {
        move |cause| Self::UnknownName { place, cause }
    }
}

/// A few of the names, quoted, for a message.
pub fn some_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 8;
    let mut names = names.into_iter();
    let listed: Vec<String> = names.by_ref().take(LISTED).map(|name| format!("{name:?}")).collect();
    match names.count() {
        0 if listed.is_empty() => "nothing".to_owned(),
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
