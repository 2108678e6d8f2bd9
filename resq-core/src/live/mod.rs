//! Live queries: results that follow the database.

mod channel;
mod diff;
mod hub;
mod index;
mod mailbox;
mod query;
mod runner;
mod streams;
mod subscription;
mod watching;

pub use diff::{Change, Diff, Diffs};
pub use query::{Live, LiveQuery, live};
pub(crate) use streams::Streams;
pub use subscription::Subscription;
pub use watching::{Precision, WatchedTable, Watching};
