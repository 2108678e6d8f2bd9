//! The compile-time analysis of SQL behind resq's macros. Depend on `resq`, not on this crate.

mod catalog;
mod check;
mod diagnostic;
mod infer;
mod parse;
mod project;
mod schema;
mod template;
mod types;
mod warning;
pub mod watch;

pub use check::{CheckedColumn, CheckedQuery, Request, check, expand_fragments};
pub use diagnostic::{Diagnostic, Subject, did_you_mean, excerpt, one_of};
pub use infer::infer;
pub use project::{Project, ProjectError};
pub use schema::{Affinity, Column, ForeignKey, Schema, Table, TableKind};
pub use template::{Argument, Expansion, Input, Override, Parameter, Segment, Switch};
pub use types::{
    Declarations, FunctionKind, FunctionSignature, ResultColumn, SqlType, StatementTypes, Type,
};
pub use warning::{Place, Report, SourceFile, Warning, WarningKind};
