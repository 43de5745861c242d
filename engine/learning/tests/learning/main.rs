//! The fast counting, scoring and searching against slow, literal references, on seeded random tables.

mod beyond_greedy;
mod counting;
mod data;
mod reference;
mod searches;
mod transfer;
