//! Puts the [`RowTrigger`]s on the writer while streams need them, and takes them out of the way
//! of anything that could change the schema.
//!
//! Nothing relies on this bookkeeping for correctness: a write counts on a trigger only if its
//! compiled program holds that trigger.

use std::collections::HashSet;

use resq_base::quote_identifier;
use rusqlite::config::DbConfig;

use super::prepared::Prepared;
use super::{Connection, WriteObserver};
use crate::deps::{RowTrigger, Source, TRIGGER_PREFIX, TableId, WriteSet};
use crate::error::Error;
use crate::sqlite::Keep;

#[derive(Default)]
pub(super) struct Triggers {
    /// To be created once no transaction is open, since a rollback would remove them again.
    wanted: Vec<(TableId, RowTrigger)>,
    /// The names that have been asked for, so that one which fails is not tried for every write.
    requested: HashSet<String>,
    /// The tables that may have some.
    tables: Vec<TableId>,
}

impl Triggers {
    /// Asks for the triggers that `writes` lacks on watched tables. Returns whether any is new.
    pub(super) fn request(&mut self, writes: &WriteSet, observer: &dyn WriteObserver) -> bool {
        let WriteSet::Known(writes) = writes else {
            return false;
        };
        let before = self.wanted.len();
        for write in writes.iter().filter(|w| !w.missing_triggers.is_empty()) {
            let table = &write.table.id;
            for trigger in &write.missing_triggers {
                if observer.is_watched(table) && self.requested.insert(trigger.name.clone()) {
                    self.wanted.push((table.clone(), trigger.clone()));
                }
            }
        }
        self.wanted.len() > before
    }
}

impl Connection {
    /// Creates the triggers that are wanted, and drops all if some table is no longer watched.
    #[inline]
    pub(super) fn update_triggers(&mut self) {
        let Triggers { wanted, tables, .. } = &self.triggers;
        if (wanted.is_empty() && tables.is_empty()) || !self.raw.is_autocommit() {
            return;
        }
        let is_watched = |table| self.recorder.as_ref().is_some_and(|r| r.is_watched(table));
        if !tables.iter().all(is_watched) {
            self.drop_triggers();
        } else if !wanted.is_empty() {
            self.create_triggers();
        }
    }

    #[cold]
    fn create_triggers(&mut self) {
        let wanted = std::mem::take(&mut self.triggers.wanted);
        for (table, _) in &wanted {
            if !self.triggers.tables.contains(table) {
                self.triggers.tables.push(table.clone());
            }
        }
        self.change_triggers(|raw| {
            let existing = trigger_names(raw)?;
            let mut missing = wanted.iter().filter(|(_, t)| !existing.contains(&t.name));
            missing.try_for_each(|(_, trigger)| raw.execute_batch(&trigger.sql))
        });
    }

    pub(super) fn drop_triggers(&mut self) {
        self.triggers.wanted.clear();
        self.triggers.requested.clear();
        if self.triggers.tables.is_empty() {
            return;
        }
        // In a transaction, a rollback would bring them back.
        if self.change_triggers(drop_all) && self.raw.is_autocommit() {
            self.triggers.tables.clear();
        }
    }

    /// Whether `error` may come from a trigger that names what another connection has since
    /// dropped. Then the statement does not compile, and so has not run.
    #[cold]
    pub(super) fn may_blame_triggers(&self, source: &Source, error: &Error) -> bool {
        !self.triggers.tables.is_empty()
            && error.sqlite_code() == Some(rusqlite::ffi::SQLITE_ERROR)
            && Prepared::only(&self.raw, &self.authorizer, source, Keep::Briefly).is_err()
    }

    /// Returns whether it succeeded. A failure costs only precision.
    fn change_triggers(
        &mut self,
        change: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<()>,
    ) -> bool {
        let result = self.interrupt.suspended(|| change(&self.raw));
        if let Err(error) = &result {
            tracing::debug!(target: "resq", %error, "could not change the triggers that report rows");
        }
        // A write that SQLite compiles again by itself would count as changing everything.
        self.statements.clear();
        self.after_transaction();
        result.is_ok()
    }
}

fn trigger_names(raw: &rusqlite::Connection) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT name FROM temp.sqlite_schema WHERE type = 'trigger' AND name GLOB ?1 || '*'";
    let mut statement = raw.prepare(sql)?;
    statement
        .query_map([TRIGGER_PREFIX], |row| row.get(0))?
        .collect()
}

fn drop_all(raw: &rusqlite::Connection) -> rusqlite::Result<()> {
    for name in trigger_names(raw)? {
        raw.execute_batch(&format!(
            "DROP TRIGGER IF EXISTS temp.{}",
            quote_identifier(&name)
        ))?;
    }
    // SQLite cannot drop a trigger whose table another connection has dropped, and would revive it
    // for a later table of that name.
    const WRITABLE: DbConfig = DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA;
    for name in trigger_names(raw)? {
        let was_writable = raw.db_config(WRITABLE)?;
        raw.set_db_config(WRITABLE, true)?;
        let deleted = raw.execute("DELETE FROM temp.sqlite_schema WHERE name = ?1", [name]);
        raw.set_db_config(WRITABLE, was_writable).and(deleted)?;
    }
    Ok(())
}
