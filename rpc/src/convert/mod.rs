//! Between the engine's types and the contract's messages.

mod instances;
mod options;
mod reports;
pub mod results;
mod schema;
mod statistics;

pub use instances::instance_summary;
pub use options::algorithm;
pub use reports::study_report;
pub use schema::column_report;

use crate::{Failure, Result};

/// A type that travels as a message. What arrives is checked.
pub trait Wire: Sized {
    type Message;

    fn to_wire(self) -> Self::Message;

    fn from_wire(message: Self::Message) -> Result<Self>;
}

pub fn to_wire_all<T: Wire>(items: impl IntoIterator<Item = T>) -> Vec<T::Message> {
    items.into_iter().map(T::to_wire).collect()
}

pub fn from_wire_all<T: Wire>(messages: Vec<T::Message>) -> Result<Vec<T>> {
    messages.into_iter().map(T::from_wire).collect()
}

/// The value of an enum field. prost's own accessors would take an unknown number for the default.
pub fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number).map_err(|_| Failure::invalid("BAD_OPTION", format!("{number} is not a known {field}")))
}

fn malformed(cause: impl std::fmt::Display) -> Failure {
    Failure::invalid("MALFORMED", format!("a message is malformed: {cause}"))
}
