//! The compile-time analysis of SQL behind resq's macros. Depend on `resq`, not on this crate.

mod types;

pub use types::{
    Declarations, FunctionKind, FunctionSignature, ResultColumn, SqlType, StatementTypes, Type,
};
