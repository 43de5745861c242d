//! Holds inference against the joint table of small seeded networks, and against networks with known answers.

mod batches;
mod extremes;
mod judging;
mod message_passing;
mod queries;
mod reference;
