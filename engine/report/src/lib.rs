//! What people read: comparisons of models, pictures, and self-contained HTML pages.

mod comparison;
mod drawing;
mod export;
mod pages;
mod sample;
pub mod study;

pub use comparison::{ChangedArc, Comparison, Difference, NamedArc, Verdict, compare};
pub use export::{Export, Picture, draw_comparison, draw_structure};
pub use pages::study_page;

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error(transparent)]
    Model(#[from] arcwright_model::ModelError),
    #[error(transparent)]
    Inference(#[from] arcwright_inference::InferenceError),
    #[error(transparent)]
    Schema(#[from] arcwright_schema::SchemaError),
    #[error("the graph cannot be laid out: {0}; write it as .dot")]
    Layout(#[from] graphlay::LayoutError),
    #[error("the two structures have no variable in common: one has {first:?} and the other {second:?}, for example")]
    NothingInCommon { first: String, second: String },
}
