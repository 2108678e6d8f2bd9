//! Databases that have tables but no history.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::script::Script;
use super::{HISTORY_TABLE, Migration, MigrationError, Result, run_schema};

/// The first few of `migrations`, which a database with no history has in effect had.
pub(super) fn already_applied<'a>(
    connection: &Connection,
    migrations: &'a [Migration],
    baseline: Option<i64>,
) -> Result<&'a [Migration]> {
    let tables = table_names(connection)?;
    if tables.is_empty() {
        return Ok(&[]);
    }
    let Some(baseline) = baseline else {
        for migration in migrations {
            refuse_replacing(&tables, migration).map_err(|e| e.in_file(&migration.file_name))?;
        }
        return Ok(&[]);
    };
    let adopted = &migrations[..migrations.partition_point(|m| m.version <= baseline)];
    check_schema(connection, adopted, baseline)?;
    Ok(adopted)
}

/// The program's tables, in lower case: not those that SQLite or a tool keeps for itself.
pub(super) fn table_names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut statement = connection.prepare(
        "SELECT lower(name) FROM main.sqlite_schema
         WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_litestream_*'
           AND name NOT IN (?1, '_sqlx_migrations')",
    )?;
    statement
        .query_map([HISTORY_TABLE], |row| row.get(0))?
        .collect()
}

/// A script that starts afresh with `DROP TABLE IF EXISTS` would succeed, and lose every row.
fn refuse_replacing(tables: &[String], migration: &Migration) -> Result<()> {
    let script = Script::new(&migration.sql)?;
    for statement in script.statements() {
        let table = statement
            .created_table()
            .or_else(|| statement.dropped_table());
        if let Some(table) = table.filter(|table| tables.contains(&table.to_ascii_lowercase())) {
            return Err(MigrationError::new(format!(
                "the database already has the table `{table}`, but no migration history; to adopt \
                 it, call `.baseline(n)` on the migrations with the number of the last one that \
                 its schema includes"
            ))
            .at_line(script.line_at(statement.start)));
        }
    }
    Ok(())
}

/// A wrong baseline would be recorded for good, so the database must have the columns it implies.
fn check_schema(connection: &Connection, adopted: &[Migration], baseline: i64) -> Result<()> {
    let model = Connection::open_in_memory()?;
    crate::math::register(&model)?;
    if adopted
        .iter()
        .any(|m| run_schema(&model, &m.file_name, &m.sql).is_err())
    {
        // They need the program's own functions or extensions, so there is nothing to compare.
        return Ok(());
    }
    for table in table_names(&model)? {
        let (expected, found) = (columns(&model, &table)?, columns(connection, &table)?);
        let missing = match expected.difference(&found).next() {
            None => continue,
            Some(_) if found.is_empty() => format!("table `{table}`"),
            Some(column) => format!("column `{column}` in `{table}`"),
        };
        return Err(MigrationError::new(format!(
            "the database cannot be adopted at baseline {baseline}: it has no {missing}, which the \
             migrations up to there create; choose an earlier baseline"
        )));
    }
    Ok(())
}

fn columns(connection: &Connection, table: &str) -> rusqlite::Result<BTreeSet<String>> {
    let sql = "SELECT lower(name) FROM pragma_table_xinfo(?1, 'main')";
    let mut statement = connection.prepare(sql)?;
    statement.query_map([table], |row| row.get(0))?.collect()
}
