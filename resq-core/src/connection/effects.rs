//! Follows up on what a statement did to the writer that the pool would otherwise not learn of.

use super::Connection;
use crate::deps::TableKind;
use crate::error::Error;

impl Connection {
    /// Undoes an exclusive locking mode, and makes the readers load new statistics. Called after a
    /// pragma, DDL, a script or the program's own use of the connection.
    pub(super) fn apply_effects_to_pool(&mut self) {
        let effects = self.authorizer.take_effects();
        let mut settled = Ok(());
        if effects.sets_locking_mode {
            // An exclusive lock is released by the next read.
            let unlock = "PRAGMA locking_mode = NORMAL; PRAGMA schema_version";
            settled = self.raw.execute_batch(unlock).map_err(Error::from_rusqlite);
            self.authorizer.take_effects();
        }
        for schema in &effects.analyzed {
            settled = settled.and(self.announce_statistics(schema));
        }
        if let Err(error) = settled {
            tracing::warn!(target: "resq", %error, "a change to the writer did not reach the pool");
        }
    }

    /// An SQL function can write through the connection that it runs on, which no write set
    /// foresees. Called after each statement, before its changes are published.
    #[inline]
    pub(super) fn record_nested_writes(&mut self) {
        if let Some(written) = self.authorizer.take_unobserved_writes()
            && self.is_any_the_programs(&written)
        {
            // The authorizer hears of a statement only when it is prepared.
            self.raw.flush_prepared_statement_cache();
            if let Some(recorder) = &mut self.recorder {
                recorder.record_everything();
            }
        }
    }

    /// A virtual table prepares its own writes to its shadow tables.
    #[cold]
    fn is_any_the_programs(&mut self, written: &[(String, String)]) -> bool {
        let Ok(catalog) = self.refresh_dependencies() else {
            return true;
        };
        written.iter().any(|(schema, name)| {
            let table = catalog.table(schema, name);
            !table.is_some_and(|table| matches!(table.kind, TableKind::Shadow { .. }))
        })
    }
}
