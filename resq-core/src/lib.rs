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
pub use value::{Encode, Value, ValueRef};

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_base::StatementKind;

    pub use crate::arguments::Arguments;
    pub use crate::descriptor::{Descriptor, FilterKey, Join, RowFilter, WatchPlan};
    pub use crate::migrations::migrations;
    pub use crate::row::{Column, ReadRows};
    pub use crate::sqlite::Cursor;
}
