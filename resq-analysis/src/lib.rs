//! The compile-time analysis of SQL behind resq's macros. Depend on `resq`, not on this crate.
//!
//! `check` takes a statement through these stages, each of which is a folder:
//!
//! 1. `project` loads the crate's `schema` into a database in memory.
//! 2. `template` turns placeholders and braces into plain SQL, which SQLite then accepts or refuses.
//! 3. `parse` reads that SQL into a syntax tree.
//! 4. [`bind`] resolves its names, and gives the tree that every analysis reads.
//! 5. `types` infers the types of columns and parameters, and [`watch`] finds what a stream needs.

pub mod bind;
mod check;
mod diagnostic;
mod parse;
pub mod patch;
mod project;
mod schema;
mod template;
mod types;
mod warning;
pub mod watch;

pub use check::{CheckedColumn, CheckedQuery, Request, check, expand_fragments};
pub use diagnostic::{Diagnostic, Subject, did_you_mean, excerpt, one_of};
pub use project::{Project, ProjectError, open_untouched};
pub use schema::{
    Affinity, Column, Declarations, ForeignKey, FunctionKind, FunctionSignature, Schema, SqlType,
    StatedEncodings, Table, TableKind, Type,
};
pub use template::{Argument, Expansion, Input, Override, Parameter, Segment, Switch};
pub use types::{Mixed, Origin, ResultColumn, StatementTypes, Usage, infer};
pub use warning::{Place, Report, SourceFile, Warning, WarningKind};
