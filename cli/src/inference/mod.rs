//! What `query`, `predict`, `impute` and `sample` share.

mod asker;
mod notes;
mod table;
mod table_output;

pub use asker::Asker;
pub use table::{Answered, TableTask};
pub use table_output::{TableOutput, coded_cells};
