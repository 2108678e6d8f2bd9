//! The query planner's statistics.

use resq_base::quote_identifier;

use super::Connection;
use crate::deps::Source;
use crate::error::{Error, Result};

/// `PRAGMA optimize`: analyze what needs it, with a limit on the work, among all tables and not
/// only those that this connection has queried.
const OPTIMIZE: u32 = 0x10012;
/// Only list what it would do.
const DRY_RUN: u32 = 1;

impl Connection {
    /// Other connections read statistics only with the schema, so the schema is made to change.
    pub(super) fn announce_statistics(&mut self, schema: &str) -> Result<()> {
        let view = format!("{}._resq_statistics", quote_identifier(schema));
        let touch = format!("CREATE VIEW {view} AS SELECT 1; DROP VIEW {view}");
        self.atomically(|writer| {
            (writer.run_with_unknown_changes(true, |raw| raw.execute_batch(&touch)))
                .map_err(Error::from_rusqlite)
        })
    }

    /// Renews the statistics that are missing or far out of date. It asks first, since a real run
    /// makes every stream run again.
    pub(crate) fn optimize(&mut self) -> Result<()> {
        let is_needed = self
            .run_with_unknown_changes(false, |raw| {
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
