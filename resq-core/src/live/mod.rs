//! What streams and the read cache decide. Nothing here has a thread, a clock or a connection.

pub(crate) mod broadcast;
pub(crate) mod cache;
mod diff;
pub(crate) mod patch;
mod polling;
pub(crate) mod protocol;
pub(crate) mod scheduler;
mod watching;

pub use diff::{Change, Diff};
pub use watching::{Maintenance, Precision, WatchedTable, Watching};
