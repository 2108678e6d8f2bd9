//! The state of the connection around one migration.
//!
//! Each migration starts from the same settings, so it acts alike at compile time, on a new
//! database and as the only one pending.

use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension};

use super::Result;
use crate::quote_identifier;

/// SQLite's own defaults, which existing scripts were written for.
const OPTIONS: [(DbConfig, bool); 3] = [
    (DbConfig::SQLITE_DBCONFIG_DQS_DDL, true),
    (DbConfig::SQLITE_DBCONFIG_DQS_DML, true),
    (DbConfig::SQLITE_DBCONFIG_DEFENSIVE, false),
];

/// The settings that change what later statements do, or how safely.
const PRAGMAS: [&str; 10] = [
    "query_only",
    "foreign_keys",
    "ignore_check_constraints",
    "legacy_alter_table",
    "recursive_triggers",
    "reverse_unordered_selects",
    "writable_schema",
    "locking_mode",
    "journal_mode",
    "synchronous",
];

/// What to put back.
pub(super) struct Session<'a> {
    connection: &'a Connection,
    options: Vec<(DbConfig, bool)>,
    pragmas: Vec<(&'static str, Value)>,
    temporary_objects: Vec<(String, String)>,
}

impl<'a> Session<'a> {
    /// Runs `work`. Foreign keys are usually off, so that dropping a table to rebuild it cascades
    /// nowhere.
    pub fn around(
        connection: &'a Connection,
        foreign_keys: bool,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let session = Self::save(connection)?;
        let outcome = session.configure(foreign_keys).and_then(|()| work());
        let restored = session.restore();
        outcome.and(restored)
    }

    fn save(connection: &'a Connection) -> rusqlite::Result<Self> {
        let option = |(option, _)| Ok((option, connection.db_config(option)?));
        let setting = |name| Ok((name, pragma(connection, name)?));
        Ok(Self {
            connection,
            options: OPTIONS
                .map(option)
                .into_iter()
                .collect::<rusqlite::Result<_>>()?,
            pragmas: PRAGMAS
                .map(setting)
                .into_iter()
                .collect::<rusqlite::Result<_>>()?,
            temporary_objects: temporary_objects(connection)?,
        })
    }

    fn configure(&self, foreign_keys: bool) -> Result<()> {
        for (option, value) in OPTIONS {
            self.connection.set_db_config(option, value)?;
        }
        Ok(self
            .connection
            .pragma_update(None, "foreign_keys", foreign_keys)?)
    }

    fn restore(self) -> Result<()> {
        let connection = self.connection;
        if !connection.is_autocommit() {
            connection.execute_batch("ROLLBACK")?;
        }
        for object in temporary_objects(connection)? {
            if !self.temporary_objects.contains(&object) {
                let (kind, name) = (object.0, quote_identifier(&object.1));
                connection.execute_batch(&format!("DROP {kind} IF EXISTS temp.{name}"))?;
            }
        }
        for (name, value) in self.pragmas {
            if pragma(connection, name)? != value {
                let set = connection.pragma_update_and_check(None, name, value, |_| Ok(()));
                set.optional()?;
            }
        }
        for (option, value) in self.options {
            connection.set_db_config(option, value)?;
        }
        Ok(())
    }
}

fn pragma(connection: &Connection, name: &str) -> rusqlite::Result<Value> {
    connection.pragma_query_value(None, name, |row| row.get(0))
}

/// The type and name of each.
fn temporary_objects(connection: &Connection) -> rusqlite::Result<Vec<(String, String)>> {
    let sql =
        r"SELECT type, name FROM temp.sqlite_schema WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\'";
    let mut statement = connection.prepare(sql)?;
    statement.query_map([], |row| row.try_into())?.collect()
}
