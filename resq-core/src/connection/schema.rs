//! Keeps a connection from working with a schema that another has changed.
//!
//! SQLite notices a change when a statement opens the file, and when a name is not found. That
//! leaves out other errors in preparing, and statements that open no table.

use std::sync::Arc;

use resq_base::lexer::tokens;
use resq_base::{definition, quote_identifier};

use super::config::schemas;
use crate::deps::{Access, Catalog, SchemaVersion, TableName};
use crate::error::{Error, Result};

/// The `known` catalog, read again if the schema has changed since.
pub(super) fn refresh<'a>(
    known: &'a mut Option<Arc<Catalog>>,
    connection: &rusqlite::Connection,
) -> Result<&'a Arc<Catalog>> {
    let schemas = versions(connection).map_err(Error::from_rusqlite)?;
    let catalog = match known.take().filter(|catalog| catalog.schemas == schemas) {
        Some(catalog) => catalog,
        None => Arc::new(read_catalog(connection, schemas).map_err(Error::from_rusqlite)?),
    };
    Ok(known.insert(catalog))
}

pub(super) fn versions(connection: &rusqlite::Connection) -> rusqlite::Result<Vec<SchemaVersion>> {
    let mut list = connection.prepare_cached("SELECT seq, name FROM pragma_database_list")?;
    let read = |row: &rusqlite::Row<'_>| {
        let (number, name): (i64, String) = row.try_into()?;
        let version = connection.query_row(
            &resq_base::schema_pragma(&name, "schema_version"),
            [],
            |row| row.get(0),
        )?;
        Ok(SchemaVersion {
            number,
            name,
            version,
        })
    };
    list.query_map([], read)?.collect()
}

fn read_catalog(
    connection: &rusqlite::Connection,
    schemas: Vec<SchemaVersion>,
) -> rusqlite::Result<Catalog> {
    let mut catalog = Catalog::default();
    for schema in schemas {
        let tables = definition::tables(connection, &schema.name)?;
        let triggers = definition::triggers(connection, &schema.name)?;
        catalog.add_schema(schema, tables, &triggers);
    }
    Ok(catalog)
}

/// Has SQLite read each file's schema again, if that has changed.
#[cold]
pub(super) fn reload(connection: &rusqlite::Connection) -> Result<()> {
    views(connection).map(drop)
}

/// Whether the statement `sql` depends on the schema, and yet can run without a look at the file.
pub(super) fn is_unchecked_by(
    connection: &rusqlite::Connection,
    sql: &str,
    accesses: &[Access],
) -> Result<bool> {
    if tokens(sql)
        .next()
        .is_some_and(|first| first.is_word("EXPLAIN"))
    {
        return Ok(true);
    }
    let opens_file = |access: &Access| match access {
        Access::Read {
            table: TableName { schema, name },
            ..
        } => connection.table_exists(schema.as_deref(), name) == Ok(true),
        Access::Function { .. } => false,
        _ => true,
    };
    if accesses.iter().any(opens_file) || !tokens(sql).any(|t| t.is_word("FROM") || t.is_word("IN"))
    {
        return Ok(false);
    }
    let views = views(connection)?;
    let is_view = |name: String| views.iter().any(|view| view.eq_ignore_ascii_case(&name));
    Ok(tokens(sql).any(|token| is_view(token.unquoted())))
}

fn views(connection: &rusqlite::Connection) -> Result<Vec<String>> {
    let of = |schema: &String| {
        let schema = quote_identifier(schema);
        let sql = format!("SELECT name FROM {schema}.sqlite_schema WHERE type = 'view'");
        connection
            .prepare(&sql)?
            .query_map([], |row| row.get(0))?
            .collect()
    };
    let each: rusqlite::Result<Vec<Vec<String>>> = schemas(connection)?.iter().map(of).collect();
    Ok(each.map_err(Error::from_rusqlite)?.concat())
}
