//! The record of applied migrations, in format 1, and that of sqlx.

use std::collections::BTreeMap;

use rusqlite::Connection;

use super::script::Script;
use super::{HISTORY_TABLE, Migration, MigrationError, Result};

const FORMAT: i64 = 1;
const SQLX_TABLE: &str = "_sqlx_migrations";

/// How a migration came to be in the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Applied,
    Baseline,
    Sqlx,
}

/// A migration that the database has had.
pub(super) struct Entry {
    pub name: String,
    pub checksum: String,
    /// Whether only sqlx's table holds it, with sqlx's kind of checksum.
    pub only_in_sqlx: bool,
}

impl Entry {
    pub fn matches(&self, migration: &Migration) -> bool {
        if self.only_in_sqlx {
            migration.has_sqlx_checksum(&self.checksum)
        } else {
            migration.checksum() == self.checksum
        }
    }
}

/// Every entry, by version.
pub(super) fn read(connection: &Connection) -> Result<BTreeMap<i64, Entry>> {
    let mut entries = BTreeMap::new();
    if exists(connection, HISTORY_TABLE)? {
        check_format(connection)?;
        let sql = format!("SELECT version, name, checksum FROM main.{HISTORY_TABLE}");
        let mut statement = connection.prepare(&sql)?;
        for row in statement.query_map([], |row| row.try_into())? {
            let (version, name, checksum) = row?;
            let entry = Entry {
                name,
                checksum,
                only_in_sqlx: false,
            };
            entries.insert(version, entry);
        }
    }
    if exists(connection, SQLX_TABLE)? {
        add_sqlx_entries(connection, &mut entries)?;
    }
    Ok(entries)
}

pub(super) fn holds(connection: &Connection, version: i64) -> Result<bool> {
    let sql = format!("SELECT 1 FROM main.{HISTORY_TABLE} WHERE version = ?1");
    Ok(exists(connection, HISTORY_TABLE)? && connection.prepare(&sql)?.exists([version])?)
}

pub(super) fn record(connection: &Connection, migration: &Migration, origin: Origin) -> Result<()> {
    connection.execute_batch(&format!(
        "CREATE TABLE IF NOT EXISTS main.{HISTORY_TABLE} (
    version INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    checksum TEXT NOT NULL,
    origin TEXT NOT NULL,
    applied_at TEXT NOT NULL,
    format INTEGER NOT NULL
)"
    ))?;
    let origin = match origin {
        Origin::Applied => "applied",
        Origin::Baseline => "baseline",
        Origin::Sqlx => "sqlx",
    };
    connection.execute(
        &format!(
            "INSERT OR IGNORE INTO main.{HISTORY_TABLE}
                 (version, name, checksum, origin, applied_at, format)
             VALUES (?1, ?2, ?3, ?4, strftime('%Y-%m-%dT%H:%M:%SZ'), {FORMAT})"
        ),
        (
            migration.version,
            &migration.file_name,
            migration.checksum(),
            origin,
        ),
    )?;
    Ok(())
}

/// A dump of a migrated database holds its history, which the next open would take for its own.
pub(super) fn refuse_writes(script: &Script) -> Result<()> {
    for statement in script.statements() {
        if let Some(table @ (HISTORY_TABLE | SQLX_TABLE)) = statement.filled_table().as_deref() {
            return Err(MigrationError::new(format!(
                "`{table}` is a migration history, which a migration cannot write; remove the \
                 statements about it"
            ))
            .at_line(script.line_at(statement.start)));
        }
    }
    Ok(())
}

fn exists(connection: &Connection, table: &str) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM main.sqlite_schema WHERE type = 'table' AND name = ?1";
    connection.prepare(sql)?.exists([table])
}

fn check_format(connection: &Connection) -> Result<()> {
    let sql = format!("SELECT max(format) FROM main.{HISTORY_TABLE}");
    match connection.query_row(&sql, [], |row| row.get::<_, Option<i64>>(0))? {
        Some(format) if format > FORMAT => Err(MigrationError::new(format!(
            "the database's migration history is in format {format}, and this version of resq \
             reads format {FORMAT}; open it with a newer version of the program"
        ))),
        _ => Ok(()),
    }
}

fn add_sqlx_entries(connection: &Connection, entries: &mut BTreeMap<i64, Entry>) -> Result<()> {
    let mut statement = connection.prepare(&format!(
        "SELECT version, version || '_' || replace(description, ' ', '_'),
                lower(hex(checksum)), success
         FROM main.{SQLX_TABLE}"
    ))?;
    for row in statement.query_map([], |row| row.try_into())? {
        let (version, name, checksum, succeeded): (i64, String, String, bool) = row?;
        if !succeeded && !entries.contains_key(&version) {
            return Err(MigrationError::new(format!(
                "sqlx left this migration partly applied; undo what it did and delete its row from \
                 `{SQLX_TABLE}`, or finish it and set `success` to 1 in that row"
            ))
            .in_file(&name));
        }
        let entry = Entry {
            name,
            checksum,
            only_in_sqlx: true,
        };
        entries.entry(version).or_insert(entry);
    }
    Ok(())
}
