//! What resq's macros and its engine must agree on. Depend on `resq`, not on this crate.

mod affinity;
pub mod check;
pub mod children;
mod column_facts;
pub mod definition;
pub mod encoding;
pub mod lexer;
mod limits;
mod list;
pub mod math;
pub mod migrate;
mod names;
pub mod objects;
mod odd_space;
pub mod patch;
mod quoting;
mod statement_kind;

pub use affinity::Affinity;
pub use column_facts::{ColumnFacts, Content, Nulls};
pub use limits::with_limit;
pub use list::{is_alone_in_list, select_list};
pub use names::{
    field_and_key, field_key, field_name, fingerprint, has_symbols, is_numbered, quote_identifier,
    schema_pragma, tidy_type,
};
pub use odd_space::OddSpace;
pub use quoting::{quote_if_needed, quote_text};
pub use statement_kind::StatementKind;
