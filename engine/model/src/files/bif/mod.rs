//! The Bayesian Interchange Format.
//!
//! Reading takes every common dialect. Writing keeps to what bnlearn, pyAgrum and pgmpy all read.

mod syntax;
mod write;

pub(super) use write::write;

use super::interchange::interpret;
use crate::{ModelError, Network};

pub(super) fn read(text: &str) -> Result<Network, ModelError> {
    interpret(text, syntax::parse(text))
}
