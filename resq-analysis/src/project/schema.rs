//! Reads a schema, and infers the types of its views.

use rusqlite::Connection;

use crate::schema::{Declarations, Schema};
use crate::types::view_types;

impl Schema {
    /// Describes the main database of `connection`. Register the user's functions first, or
    /// the views that call them have no columns.
    pub fn read(connection: &Connection, declarations: Declarations) -> rusqlite::Result<Self> {
        let mut schema = Self::describe(connection, declarations)?;
        schema.set_view_types(view_types);
        Ok(schema)
    }
}
