//! The structure searches, and on top of them fitting, EM, the bootstrap, cross-validation and the transfer study.
//! All reach the data only through [`Statistics`].

mod bootstrap;
mod em;
mod error;
mod knowledge;
mod learner;
mod options;
mod search;
mod source_prior;
mod statistics;
mod study;
mod tables;

pub use bootstrap::{Bootstrapped, PairConfidence};
pub use em::POOLED_ROWS;
pub use error::{LearnError, some_names};
pub use knowledge::Constraints;
pub use learner::{Event, Learned, cross_validate, fit, judge_folds, learn, score_graph};
pub use options::{Algorithm, BootstrapOptions, FitOptions, LearnOptions};
pub use search::{Move, MoveKind, graph_by_name};
pub use source_prior::Difference;
pub use statistics::{Completion, Selection, Statistics};
pub use study::{Overlaps, Study, StudyOptions, Subdomain, Summary, Verdict, study};
