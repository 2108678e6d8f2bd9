//! The engine of resq. Depend on `resq`, not on this crate.

#![cfg_attr(docsrs, feature(doc_cfg))]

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
pub use api::check::Schema;
pub use api::database::Database;
pub use api::diffs::Diffs;
pub use api::executor::Executor;
pub use api::fts5::fts5_query;
pub use api::live_query::{Live, LiveQuery};
pub use api::migrations::{MigrationProgress, Migrations, PendingMigration};
pub use api::observation::{Observation, observe};
pub use api::query::{Query, RowStream, Sql, sql};
pub use api::row_changes::RowChanges;
pub use api::started::Started;
pub use api::stats::Stats;
pub use api::subscription::Subscription;
pub use api::table::Table;
pub use api::transaction::{Snapshot, Transaction};
pub use connection::Done;
pub use connection::config::{Patching, Synchronous};
pub use deps::RowChange;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use live::{Change, Diff, Maintenance, Precision, WatchedTable, Watching};
pub use resq_base::check::{Finding, FindingKind};
pub use row::{ColumnIndex, DynamicRow, Row, Rows};
/// The rusqlite that resq runs on. It follows its own versions, not resq's promise of compatibility.
pub use rusqlite;
pub use value::{Decode, Encode, Encodings, Json, SqlType, Value, ValueRef};

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_base::StatementKind;
    pub use serde::{Serialize, Serializer};

    pub use crate::api::check::{schema, try_decode};
    pub use crate::api::live_query::live;
    pub use crate::api::migrations::{migrations, with_encodings, with_modes};
    pub use crate::api::query::{batch, batch_returning, query, variant};
    pub use crate::api::table::{statements, writes};
    pub use crate::deps::{Descriptor, FilterCase, FilterKey, Join, RowFilter, WatchPlan};
    pub use crate::row::generated_traits::{Fields, Serialized, clone, debug, eq, serialize};
    pub use crate::row::{
        Child, Cursor, Field, Generated, GeneratedChildren, GeneratedValue, ReadRows, Reader,
        Record, Role, Shape, Struct, check, read_generated, table,
    };
    pub use crate::value::argument::{List, Mapped, Takes};
    pub use crate::value::storage::{Storage, TextOrBlob, TextOrJsonb, TextOrNumber};
    pub use crate::value::{Arguments, Encode, Value};
    pub use crate::value::{
        Converted, Converting, ForColumn, Logical, StoredColumn, argument, encode_by_default,
        lenient, stated_encodings, unknown_variant,
    };
}
