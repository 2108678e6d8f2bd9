//! The record of applied migrations, in format 1.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::other_tools::Tool;
use super::script::Script;
use super::{HISTORY_TABLE, Migration, MigrationError, Result};

const FORMAT: i64 = 1;

/// Every migration that a database has had, by version.
pub(super) type History = BTreeMap<i64, Entry>;

/// How a migration came to be in the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Applied,
    Baseline,
    UserVersion,
    Tool(Tool),
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Baseline => "baseline",
            Self::UserVersion => "user_version",
            Self::Tool(tool) => tool.name(),
        }
    }
}

/// A migration that the database has had.
pub(super) struct Entry {
    pub name: String,
    /// Empty for a tool that keeps none.
    pub checksum: String,
    /// The tool whose table holds it, if resq's does not yet.
    pub only_in: Option<Tool>,
}

impl Entry {
    pub fn matches(&self, migration: &Migration) -> bool {
        match self.only_in {
            None => migration.checksum() == self.checksum,
            Some(Tool::Sqlx) => migration.has_sqlx_checksum(&self.checksum),
            Some(Tool::Refinery) => {
                let name = self.name.split_once("__").map_or("", |(_, name)| name);
                migration.has_refinery_checksum(name, &self.checksum)
            }
            Some(Tool::Diesel | Tool::Dbmate | Tool::Goose) => true,
        }
    }
}

/// The entries of resq's own table, and the names of their origins.
pub(super) fn read(connection: &Connection) -> Result<(History, BTreeSet<String>)> {
    let (mut entries, mut origins) = (History::new(), BTreeSet::new());
    if exists(connection, HISTORY_TABLE)? {
        check_format(connection)?;
        let sql = format!("SELECT version, name, checksum, origin FROM main.{HISTORY_TABLE}");
        let mut statement = connection.prepare(&sql)?;
        for row in statement.query_map([], |row| row.try_into())? {
            let (version, name, checksum, origin) = row?;
            let entry = Entry {
                name,
                checksum,
                only_in: None,
            };
            entries.insert(version, entry);
            origins.insert(origin);
        }
    }
    Ok((entries, origins))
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
            origin.name(),
        ),
    )?;
    Ok(())
}

/// A dump of a migrated database holds its history, which the next open would take for its own.
pub(super) fn refuse_writes(script: &Script) -> Result<()> {
    for statement in script.statements() {
        let is_history = |table: &String| table == HISTORY_TABLE || table == Tool::Sqlx.table();
        if let Some(table) = statement.filled_table().filter(is_history) {
            return Err(MigrationError::new(format!(
                "`{table}` is a migration history, which a migration cannot write; remove the \
                 statements about it"
            ))
            .at_line(script.line_at(statement.start)));
        }
    }
    Ok(())
}

pub(super) fn exists(connection: &Connection, table: &str) -> rusqlite::Result<bool> {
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
