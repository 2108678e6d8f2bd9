//! The histories that other tools keep. resq reads them, and never writes them.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::history::{Entry, History, exists};
use super::naming::{Naming, diesel_version};
use super::sections::comments;
use super::{Migration, MigrationError, Result, adopt};

/// A tool whose history resq can continue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Sqlx,
    Diesel,
    Refinery,
    Dbmate,
    Goose,
}

impl Tool {
    pub const ALL: [Self; 5] = [
        Self::Sqlx,
        Self::Diesel,
        Self::Refinery,
        Self::Dbmate,
        Self::Goose,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlx => "sqlx",
            Self::Diesel => "diesel",
            Self::Refinery => "refinery",
            Self::Dbmate => "dbmate",
            Self::Goose => "goose",
        }
    }

    pub fn table(self) -> &'static str {
        match self {
            Self::Sqlx => "_sqlx_migrations",
            Self::Diesel => "__diesel_schema_migrations",
            Self::Refinery => "refinery_schema_history",
            Self::Dbmate => "schema_migrations",
            Self::Goose => "goose_db_version",
        }
    }

    /// Selects the version, name, checksum and success of each migration that it has applied.
    fn query(self) -> String {
        let table = self.table();
        match self {
            // A history that was restored from a dump can hold its 48 bytes as hexadecimal text.
            Self::Sqlx => format!(
                "SELECT CAST(version AS TEXT), version || '_' || replace(description, ' ', '_'),
                        lower(iif(length(checksum) = 96, CAST(checksum AS TEXT), hex(checksum))),
                        success
                 FROM main.{table}"
            ),
            Self::Refinery => format!(
                "SELECT CAST(version AS TEXT), 'V' || version || '__' || name,
                        CAST(checksum AS TEXT), TRUE
                 FROM main.{table}"
            ),
            Self::Diesel | Self::Dbmate => format!(
                "SELECT CAST(version AS TEXT), CAST(version AS TEXT), '', TRUE FROM main.{table}"
            ),
            // The last row for a version says whether it stands. Version 0 marks a new table.
            Self::Goose => format!(
                "SELECT CAST(version_id AS TEXT), CAST(version_id AS TEXT), '', TRUE
                 FROM (SELECT version_id, is_applied, max(id) FROM main.{table} GROUP BY version_id)
                 WHERE is_applied AND version_id <> 0"
            ),
        }
    }

    /// Whether the database has its table. Other tools, which record only their latest version,
    /// use dbmate's name for a table with more columns.
    fn is_in(self, connection: &Connection) -> Result<bool> {
        let is_dbmates = || {
            Ok(adopt::columns(connection, self.table())?
                .into_iter()
                .eq(["version"]))
        };
        match self {
            Self::Dbmate => is_dbmates(),
            _ => Ok(exists(connection, self.table())?),
        }
    }

    /// Whether `migration` is named or laid out in its way.
    fn has_written(self, migration: &Migration) -> bool {
        let has_comment = |words| (comments(&migration.sql).iter()).any(|c| c.starts_with(words));
        match self {
            Self::Sqlx => true,
            Self::Diesel => Naming::of(&migration.file_name) == Naming::Folder,
            Self::Refinery => Naming::of(&migration.file_name) == Naming::Refinery,
            Self::Dbmate => has_comment("migrate:up"),
            Self::Goose => has_comment("+goose up"),
        }
    }

    /// Its entries, but for those that are `known`.
    fn read(self, connection: &Connection, known: &History) -> Result<History> {
        let mut entries = History::new();
        let mut statement = connection.prepare(&self.query())?;
        for row in statement.query_map([], |row| row.try_into())? {
            let (version, name, checksum, succeeded): (String, String, String, bool) = row?;
            let version = match self {
                Self::Diesel => diesel_version(&version),
                _ => version.parse().ok(),
            };
            // No file of the program can have a version that is not a number.
            let Some(version) = version.filter(|version| !known.contains_key(version)) else {
                continue;
            };
            if !succeeded {
                return Err(MigrationError::new(format!(
                    "sqlx left this migration partly applied; undo what it did and delete its row \
                     from `{}`, or finish it and set `success` to 1 in that row",
                    self.table()
                ))
                .in_file(&name));
            }
            let entry = Entry {
                name,
                checksum,
                only_in: Some(self),
            };
            entries.insert(version, entry);
        }
        Ok(entries)
    }

    /// Whether `entries` tell of `migrations`, and not of files that the program has since replaced
    /// with its own.
    fn tells_of(
        self,
        entries: &History,
        migrations: &[Migration],
        on: &Connection,
    ) -> Result<bool> {
        let had: Vec<_> = (migrations.iter())
            .filter(|migration| entries.contains_key(&migration.version))
            .collect();
        Ok(had.iter().any(|migration| self.has_written(migration))
            || (had.len() == entries.len() && adopt::first_missing(on, had)?.is_none()))
    }
}

/// Adds to `history` what other tools have applied of `migrations`. `origins` are those in resq's
/// own table.
pub(super) fn add_entries(
    connection: &Connection,
    migrations: &[Migration],
    history: &mut History,
    origins: &BTreeSet<String>,
    has_baseline: bool,
) -> Result<()> {
    for tool in Tool::ALL {
        // A history that was adopted once is still read, since its tool may have run again.
        let is_followed = tool == Tool::Sqlx || origins.contains(tool.name());
        let may_start = history.is_empty() && !has_baseline;
        if (is_followed || may_start) && tool.is_in(connection)? {
            let mut entries = tool.read(connection, history)?;
            if is_followed || tool.tells_of(&entries, migrations, connection)? {
                history.append(&mut entries);
            }
        }
    }
    Ok(())
}

/// Whether `table` is where resq or another tool keeps its history, or Litestream its state.
pub fn is_bookkeeping(table: &str) -> bool {
    let table = table.to_ascii_lowercase();
    table == super::HISTORY_TABLE
        || table.starts_with("sqlite_")
        || table.starts_with("_litestream_")
        || Tool::ALL.iter().any(|tool| tool.table() == table)
}
