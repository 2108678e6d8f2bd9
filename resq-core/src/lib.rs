//! The engine of resq. Depend on `resq`, not on this crate.

mod arguments;
mod descriptor;
mod error;
mod migrations;
mod row;
mod sqlite;
mod value;

pub use error::{BoxError, Error, ErrorKind, Result};
pub use migrations::Migrations;
pub use row::Row;
pub use value::{Decode, Encode, Json, SqlType, Value, ValueRef};

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_base::StatementKind;
    pub use serde;

    pub use crate::arguments::Arguments;
    pub use crate::descriptor::{Descriptor, FilterKey, Join, RowFilter, WatchPlan};
    pub use crate::migrations::migrations;
    pub use crate::row::{
        Column, Content, Generated, Nulls, Place, Planner, ReadRows, Reader, Record,
        read_generated, serialize_generated, shape, table,
    };
    pub use crate::sqlite::Cursor;
    pub use crate::value::storage::{Class, Storage};
    pub use crate::value::{Base64, Converted, Converting, argument, unknown_variant};
}
