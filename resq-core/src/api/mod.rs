//! The types that a program holds.

pub(crate) mod backup;
pub(crate) mod builder;
pub(crate) mod call;
pub(crate) mod check;
pub(crate) mod closure;
pub(crate) mod database;
pub(crate) mod diffs;
pub(crate) mod executor;
pub(crate) mod fts5;
pub(crate) mod live_query;
mod migrated_copy;
mod migrating;
pub(crate) mod migrations;
pub(crate) mod observation;
pub(crate) mod query;
pub(crate) mod row_changes;
pub(crate) mod session;
pub(crate) mod started;
pub(crate) mod stats;
pub(crate) mod subscription;
pub(crate) mod table;
pub(crate) mod target;
pub(crate) mod transaction;
