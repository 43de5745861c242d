//! The structure searches, and fitting a network to a graph. They reach the data only through [`Statistics`].

mod dag;
mod fit;
mod k2;
mod memo;
mod moves;
mod options;
mod search;
mod source;

use std::sync::Arc;

use arcwright_schema::{Schema, SchemaError};
use arcwright_stats::{Family, FamilyQuery, Neighbourhood, Score, StatsError};

pub use fit::{FitOptions, fit, score_graph};
pub use moves::{Move, MoveKind};
pub use options::{Algorithm, SearchOptions};
pub use search::{Found, search};
pub use source::graph_by_name;

/// The rows that are learned from. Each call may be a round trip to other machines, so questions come in batches.
pub trait Statistics {
    type Error: From<LearnError>;

    fn schema(&self) -> &Arc<Schema>;

    fn rows(&self) -> u64;

    /// One answer for each query, in order.
    fn neighbourhoods(&self, score: &Score, queries: &[FamilyQuery]) -> Result<Vec<Neighbourhood>, Self::Error>;

    /// Each family's counts: parents in its order, first slowest, and the child's state fastest.
    fn family_counts(&self, families: &[Family]) -> Result<Vec<Vec<u64>>, Self::Error>;

    /// How many queries make the next call worth its overhead. A search fills it up by guessing what it will need.
    fn preferred_batch(&self) -> usize;
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum LearnError {
    #[error(transparent)]
    Stats(#[from] StatsError),
    #[error("{flag} means nothing to {choice}")]
    MeaninglessFlag { flag: &'static str, choice: String },
    #[error("the algorithm {0} needs a source graph: give one with --transfer")]
    NoSource(&'static str),
    #[error("--order: {0}")]
    UnknownInOrder(SchemaError),
    #[error("--order names {0:?} twice")]
    RepeatedInOrder(String),
    #[error("the source and the table have no variable in common: the source has {in_source}, the table {in_table}")]
    NothingInCommon { in_source: String, in_table: String },
    #[error("the graph does not fit the table: {0}")]
    UnknownInGraph(SchemaError),
    #[error("the table of {child:?} given {parents} would have {cells} cells; --max-table-cells is {limit}")]
    FamilyTooLarge { child: String, parents: String, cells: String, limit: u64 },
    #[error("no rows are left to learn from")]
    NoRows,
    #[error("the learned network is not valid: {0}")]
    InvalidNetwork(String),
}

/// A few of the names, quoted, for a message.
fn some_names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 8;
    let mut names = names.into_iter();
    let listed: Vec<String> = names.by_ref().take(LISTED).map(|name| format!("{name:?}")).collect();
    match names.count() {
        0 if listed.is_empty() => "nothing".to_owned(),
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}
