//! The Bayesian Interchange Format.
//!
//! Reading takes every common dialect. Writing keeps to what bnlearn, pyAgrum and pgmpy all read, and puts what
//! that cannot say into properties.

mod names;
mod properties;
mod read;
mod syntax;
mod table;
mod write;

pub(super) use read::read;
pub(super) use write::write;

/// The most probabilities, in one file, that may come from repeating a row. A few lines can ask for any number.
const MAX_REPEATED_CELLS: usize = 1 << 24;

/// What is wrong, and where.
struct Fault {
    place: Place,
    cause: String,
}

/// A point in the text, as the number of bytes after it, which is what a parser knows.
#[derive(Clone, Copy)]
struct Place(usize);

impl Place {
    fn fault(self, cause: impl ToString) -> Fault {
        Fault { place: self, cause: cause.to_string() }
    }
}
