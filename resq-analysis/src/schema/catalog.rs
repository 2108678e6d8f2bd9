//! The names that SQLite knows, for suggestions. A failure only costs a suggestion.

use rusqlite::{Connection, Params};

pub(crate) fn table_names(connection: &Connection) -> Vec<String> {
    let sql = "SELECT name FROM pragma_table_list WHERE type <> 'shadow' ORDER BY name";
    names(connection, sql, [])
}

pub(crate) fn columns_of(connection: &Connection, table: &str) -> Vec<String> {
    names(
        connection,
        "SELECT name FROM pragma_table_xinfo(?1)",
        [table],
    )
}

pub(crate) fn function_names(connection: &Connection) -> Vec<String> {
    let sql = "SELECT DISTINCT name FROM pragma_function_list ORDER BY name";
    names(connection, sql, [])
}

pub(crate) fn names(connection: &Connection, sql: &str, parameters: impl Params) -> Vec<String> {
    let read = || -> rusqlite::Result<_> {
        let mut statement = connection.prepare(sql)?;
        statement.query_map(parameters, |row| row.get(0))?.collect()
    };
    read().unwrap_or_default()
}
