//! Infers the types of a statement's columns and parameters.

mod fallback;

use rusqlite::Statement;

use crate::schema::Schema;
use crate::types::StatementTypes;

/// The types of `statement`, which SQLite prepared from `sql`. Every placeholder must be `?N`.
pub fn infer(schema: &Schema, statement: &Statement<'_>, sql: &str) -> StatementTypes {
    fallback::fallback(schema, statement, sql)
}
