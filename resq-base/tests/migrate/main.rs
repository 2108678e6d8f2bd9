//! Migrations on plain connections.

mod adoption;
mod concurrency;
mod files;
mod foreign_keys;
mod history;
mod other_tools;
mod rebuilds;
mod scripts;

use std::path::Path;

use resq_base::migrate::{self, Migration, MigrationError, Policy};
use rusqlite::Connection;

/// Migrations named `1_step.sql`, `2_step.sql` and so on.
fn numbered(texts: &[&str]) -> Vec<Migration> {
    let name = |number| format!("{number}_step.sql");
    migrate::from_files((1..).map(name).zip(texts.iter().copied())).unwrap()
}

fn apply(connection: &Connection, texts: &[&str]) -> Result<(), MigrationError> {
    migrate::apply(connection, &numbered(texts), &Policy::default()).map(drop)
}

fn memory() -> Connection {
    Connection::open_in_memory().unwrap()
}

fn migrated(texts: &[&str]) -> Connection {
    let connection = memory();
    apply(&connection, texts).unwrap();
    connection
}

/// A database made without migrations.
fn existing(sql: &str) -> Connection {
    let connection = memory();
    connection
        .execute_batch("PRAGMA foreign_keys = OFF")
        .unwrap();
    connection.execute_batch(sql).unwrap();
    connection
        .execute_batch("PRAGMA foreign_keys = ON")
        .unwrap();
    connection
}

fn open_wal(path: &Path) -> Connection {
    let connection = Connection::open(path).unwrap();
    connection
        .execute_batch("PRAGMA journal_mode = WAL")
        .unwrap();
    connection
}

/// The first column of every row, as text.
fn column(connection: &Connection, sql: &str) -> Vec<String> {
    let sql = format!("WITH result(value) AS ({sql}) SELECT CAST(value AS TEXT) FROM result");
    let mut statement = connection.prepare(&sql).unwrap();
    let values = statement.query_map([], |row| row.get(0)).unwrap();
    values.map(Result::unwrap).collect()
}

fn history(connection: &Connection) -> Vec<String> {
    column(
        connection,
        "SELECT version || ' ' || origin FROM _resq_migrations",
    )
}

fn tables(connection: &Connection) -> Vec<String> {
    let sql =
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_*' ORDER BY 1";
    column(connection, sql)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, MigrationError>, parts: &[&str]) {
    let message = outcome.err().expect("an error").to_string();
    for part in parts {
        assert!(message.contains(part), "no `{part}` in: {message}");
    }
}
