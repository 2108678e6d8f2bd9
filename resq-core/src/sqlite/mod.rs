//! Safe wrappers over SQLite's C interface. All of resq's `unsafe` code is in this module.
#![allow(unsafe_code)]

mod authorizer;
mod bound_rows;
mod cell;
mod gathering;
mod last_rowid;
mod list;
mod packed;
mod replica;
mod row_sink;
mod statement;
mod status;
mod wal_header;

pub(crate) use authorizer::{Action, set_authorizer};
pub(crate) use bound_rows::{BoundRows, register_rows_function};
pub(crate) use cell::Argument;
pub use cell::{Value, ValueRef};
pub(crate) use gathering::gathering_vfs;
pub(crate) use last_rowid::LastRowid;
pub(crate) use list::register_list_function;
pub(crate) use packed::{ArgumentRef, PackedArguments, Unpacker};
pub(crate) use replica::{marker_of, replica_vfs};
pub(crate) use row_sink::{FedRow, Number, register_feed_function, with_sink};
pub(crate) use statement::{Bindings, Bound, Keep, ResultColumn, Statement};
pub(crate) use status::{has_deferred_violations, memory_used};
pub(crate) use wal_header::{HeaderSample, WalHeaders};
