//! Exact inference by bucket elimination.
//!
//! A [`Plan`] is made for the tables that one case makes relevant, cut down to its observed states. A [`Run`] then
//! does the arithmetic. Its buckets are the cliques of a junction tree, so a second pass gives every marginal.

mod lanes;
mod order;
mod plan;
mod run;
mod weight;

pub(crate) use lanes::{LANES, LaneSolver};
pub(crate) use plan::Plan;
pub(crate) use run::Run;
pub(crate) use weight::{Number, SAFE_TOTALS, Weight, Wide};
