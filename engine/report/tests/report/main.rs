//! Comparisons, pictures and pages, through the crate's public interface.

mod browser;
mod comparisons;
mod networks;
mod pictures;
