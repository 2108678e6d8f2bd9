//! The compile-time analysis of SQL behind resq's macros. Depend on `resq`, not on this crate.

mod infer;
#[allow(dead_code)]
mod parse;
mod schema;
mod types;

pub use infer::infer;
pub use schema::{Affinity, Column, ForeignKey, Schema, Table, TableKind};
pub use types::{
    Declarations, FunctionKind, FunctionSignature, ResultColumn, SqlType, StatementTypes, Type,
};
