//! Compares a database's history with a program's migrations.

use std::collections::BTreeMap;

use rusqlite::Connection;

use super::history::{self, Entry, Origin};
use super::{Migration, MigrationError, Result, adopt};

/// How much of a checksum a message shows, and a [`Policy`] must repeat.
const SHORT_CHECKSUM: usize = 12;

/// The differences between history and migrations that a program accepts; by default, none.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// A database with tables but no history has had the migrations up to this one.
    pub baseline: Option<i64>,
    /// Versions, each with the checksum of an earlier text that is as good as today's.
    pub accepted_edits: Vec<(i64, String)>,
    /// The history may hold migrations that the program lacks.
    pub allow_unknown: bool,
    /// A migration may be applied after one with a higher number.
    pub allow_out_of_order: bool,
}

/// What stands between a database and the last migration.
#[derive(Default)]
pub(super) struct Plan<'a> {
    /// To be recorded without being run.
    pub adopted: Vec<(&'a Migration, Origin)>,
    pub pending: Vec<&'a Migration>,
}

impl<'a> Plan<'a> {
    pub fn read(
        connection: &Connection,
        migrations: &'a [Migration],
        policy: &Policy,
    ) -> Result<Self> {
        policy.check_baseline(migrations)?;
        // One snapshot, or another process's first migration could pass for a foreign schema.
        let _snapshot = connection.unchecked_transaction()?;
        let history = history::read(connection)?;
        if history.is_empty() {
            Self::without_history(connection, migrations, policy)
        } else {
            Self::with_history(&history, migrations, policy)
        }
    }

    pub fn is_empty(&self) -> bool {
        self.adopted.is_empty() && self.pending.is_empty()
    }

    fn without_history(
        connection: &Connection,
        migrations: &'a [Migration],
        policy: &Policy,
    ) -> Result<Self> {
        let adopted = adopt::already_applied(connection, migrations, policy.baseline)?;
        Ok(Self {
            adopted: adopted.iter().map(|m| (m, Origin::Baseline)).collect(),
            pending: migrations[adopted.len()..].iter().collect(),
        })
    }

    fn with_history(
        history: &BTreeMap<i64, Entry>,
        migrations: &'a [Migration],
        policy: &Policy,
    ) -> Result<Self> {
        policy.check_unknown(history, migrations)?;
        let mut plan = Self::default();
        for migration in migrations {
            if let Some(entry) = history.get(&migration.version) {
                policy.check_edit(entry, migration)?;
                plan.adopted
                    .extend(entry.only_in_sqlx.then_some((migration, Origin::Sqlx)));
            } else {
                policy.check_order(history, migration)?;
                plan.pending.push(migration);
            }
        }
        Ok(plan)
    }
}

impl Policy {
    fn check_baseline(&self, migrations: &[Migration]) -> Result<()> {
        match self.baseline {
            Some(version) if version != 0 && !has_version(migrations, version) => {
                Err(MigrationError::new(format!(
                    "the baseline is {version}, but no migration has that number"
                )))
            }
            _ => Ok(()),
        }
    }

    fn check_unknown(
        &self,
        history: &BTreeMap<i64, Entry>,
        migrations: &[Migration],
    ) -> Result<()> {
        let unknown = history.iter().find(|(v, _)| !has_version(migrations, **v));
        let Some((version, entry)) = unknown.filter(|_| !self.allow_unknown) else {
            return Ok(());
        };
        let cause = if migrations.iter().all(|known| known.version < *version) {
            "a newer version of the program has opened it; run that version"
        } else {
            "the file was deleted or renumbered, or is on another branch; put it back"
        };
        Err(MigrationError::new(format!(
            "the database has had this migration, which the program lacks: {cause}, or call \
             `.allow_unknown()` on the migrations if this program can work with that schema"
        ))
        .in_file(&entry.name))
    }

    fn check_edit(&self, entry: &Entry, migration: &Migration) -> Result<()> {
        let version = migration.version;
        let old = short(&entry.checksum);
        let mut accepted = self.accepted_edits.iter();
        if entry.matches(migration) || accepted.any(|(v, sum)| *v == version && short(sum) == old) {
            return Ok(());
        }
        Err(MigrationError::new(format!(
            "this migration was edited after the database had it as `{}`; undo the edit and make \
             the change in a new migration, or call `.accept_edit({version}, \"{old}\")` on the \
             migrations if both texts give the same schema",
            entry.name
        ))
        .in_file(&migration.file_name))
    }

    fn check_order(&self, history: &BTreeMap<i64, Entry>, migration: &Migration) -> Result<()> {
        match history.last_key_value() {
            Some((last, entry)) if *last > migration.version && !self.allow_out_of_order => {
                Err(MigrationError::new(format!(
                    "this migration is new, but the database has already had the later `{}`; give \
                     it a number above {last}, or call `.allow_out_of_order()` on the migrations \
                     if their order does not matter",
                    entry.name
                ))
                .in_file(&migration.file_name))
            }
            _ => Ok(()),
        }
    }
}

fn has_version(migrations: &[Migration], version: i64) -> bool {
    migrations.iter().any(|known| known.version == version)
}

fn short(checksum: &str) -> &str {
    checksum.get(..SHORT_CHECKSUM).unwrap_or(checksum)
}
