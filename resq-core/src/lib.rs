//! The engine of resq. Depend on `resq`, not on this crate.

mod arguments;
mod authorizer;
mod backup;
mod builder;
mod cache;
mod call;
mod changes;
mod config;
mod connection;
mod counters;
mod database;
mod descriptor;
#[cfg(feature = "sqlcipher")]
mod encryption;
mod engine;
mod error;
mod executor;
mod live;
mod migrations;
mod pool;
mod query;
mod request;
mod row;
mod rows;
mod session;
mod sqlite;
mod stats;
mod thread;
mod ticket;
mod transaction;
mod value;

pub use backup::BackupProgress;
pub use builder::Builder;
pub use call::Call;
pub use config::Synchronous;
pub use connection::Done;
pub use database::Database;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use executor::Executor;
pub use live::{
    Change, Diff, Diffs, Live, LiveQuery, Precision, Subscription, WatchedTable, Watching,
};
pub use migrations::Migrations;
pub use query::{Query, RowStream, Sql, sql};
pub use row::Row;
pub use rows::Rows;
/// The rusqlite that resq runs on. It follows its own versions, not resq's promise of compatibility.
pub use rusqlite;
pub use stats::Stats;
pub use transaction::{Snapshot, Transaction};
pub use value::{Decode, Encode, Json, SqlType, Value, ValueRef};

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_base::StatementKind;
    pub use serde;

    pub use crate::arguments::Arguments;
    pub use crate::descriptor::{Descriptor, FilterKey, Join, RowFilter, WatchPlan};
    pub use crate::live::live;
    pub use crate::migrations::migrations;
    pub use crate::query::{batch, batch_returning, change_existing, query, variant};
    pub use crate::row::{
        Generated, Place, Planner, ReadRows, Reader, Record, read_generated, serialize_generated,
        shape, table,
    };
    // Named in compile errors, which print the shortest path.
    pub use crate::row::shape::{RowType, TupleField};
    pub use crate::sqlite::Cursor;
    pub use crate::value::storage::{Class, Storage, TextOrBlob, TextOrNumber};
    pub use crate::value::{Base64, Converted, Converting, argument, unknown_variant};
}
