//! What streams and the read cache decide: which results a change affects, and when to run them.

pub(crate) mod cache;
pub(crate) mod channel;
pub(crate) mod index;
mod watching;

pub use watching::{Precision, WatchedTable, Watching};
