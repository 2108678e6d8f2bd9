//! The engine of resq. Depend on `resq`, not on this crate.

mod api;
mod capture;
mod connection;
mod deps;
mod driver;
mod error;
mod live;
mod row;
mod sqlite;
mod value;

pub use api::backup::BackupProgress;
pub use api::builder::Builder;
pub use api::call::Call;
pub use api::database::Database;
pub use api::diff::{Change, Diff, Diffs};
pub use api::executor::Executor;
pub use api::live_query::{Live, LiveQuery};
pub use api::migrations::Migrations;
pub use api::query::{Query, RowStream, Sql, sql};
pub use api::stats::Stats;
pub use api::subscription::Subscription;
pub use api::transaction::{Snapshot, Transaction};
pub use connection::Done;
pub use connection::config::Synchronous;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use live::{Precision, WatchedTable, Watching};
pub use row::{Row, Rows};
/// The rusqlite that resq runs on. It follows its own versions, not resq's promise of compatibility.
pub use rusqlite;
pub use value::{Decode, Encode, Json, SqlType, Value, ValueRef};

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_base::StatementKind;
    pub use serde;

    pub use crate::api::live_query::live;
    pub use crate::api::migrations::migrations;
    pub use crate::api::query::{batch, batch_returning, change_existing, query, variant};
    pub use crate::deps::{Descriptor, FilterKey, Join, RowFilter, WatchPlan};
    pub use crate::row::{
        Cursor, Field, Generated, ReadRows, Reader, Record, Role, Shape, Struct, check,
        read_generated, serialize_generated, table,
    };
    pub use crate::value::Arguments;
    pub use crate::value::storage::{Class, Storage, TextOrBlob, TextOrNumber};
    pub use crate::value::{Base64, Converted, Converting, argument, unknown_variant};
}
