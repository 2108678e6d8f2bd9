//! Follows up on what a statement did to the writer that the pool would otherwise not learn of.

use resq_base::quote_identifier;

use super::Connection;
use crate::deps::{Source, TableKind};
use crate::error::{Error, Result};

/// `PRAGMA optimize`: analyze what needs it, with a limit on the work, among all tables and not
/// only those that this connection has queried.
const OPTIMIZE: u32 = 0x10012;
/// Only list what it would do.
const DRY_RUN: u32 = 1;

impl Connection {
    /// Called after a pragma, DDL, a script or the program's own use of the connection.
    pub(super) fn settle(&mut self) {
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
        let written = self.authorizer.take_unobserved_writes();
        if !written.is_empty() && self.is_any_the_programs(&written) {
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

    /// Other connections read statistics only with the schema, so the schema is made to change.
    fn announce_statistics(&mut self, schema: &str) -> Result<()> {
        let view = format!("{}._resq_statistics", quote_identifier(schema));
        let touch = format!("CREATE VIEW {view} AS SELECT 1; DROP VIEW {view}");
        self.atomically(|writer| {
            (writer.unrecorded(true, |raw| raw.execute_batch(&touch))).map_err(Error::from_rusqlite)
        })
    }

    /// Renews the statistics that are missing or far out of date. It asks first, since a real run
    /// makes every stream run again.
    pub(crate) fn optimize(&mut self) -> Result<()> {
        let is_needed = self
            .unrecorded(false, |raw| {
                raw.prepare(&format!("PRAGMA optimize = {}", OPTIMIZE | DRY_RUN))?
                    .exists([])
            })
            .map_err(Error::from_rusqlite)?;
        if is_needed {
            let was_customised = self.is_customised;
            self.execute(
                &Source::run_time(&format!("PRAGMA optimize = {OPTIMIZE}")),
                &[],
            )?;
            self.is_customised = was_customised;
        }
        Ok(())
    }
}
