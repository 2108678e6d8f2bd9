//! Leaves every commit in the main file, or says that it could not.

use resq_base::schema_pragma;

use super::Connection;
use super::config::schemas;
use crate::error::{Error, Result};

impl Connection {
    /// Closes the writer, after the pool's other connections. SQLite's own last checkpoint is
    /// skipped while another connection has the file open, and its failure is not reported.
    pub(crate) fn close(mut self) -> Result<()> {
        self.renew_if_damaged();
        if let Some(mut recorder) = self.recorder.take() {
            recorder.detach(&mut self.raw);
        }
        let lock_out_others =
            "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT";
        if self.origin.config.read_only {
            return Ok(());
        }
        let path = self.origin.config.path.display();
        // A program that was given the checkpoints keeps them for as long as it has the file open.
        if !self.wal_guard.makes_checkpoints && self.raw.execute_batch(lock_out_others).is_err() {
            tracing::warn!(
                target: "resq", %path,
                "`wal_autocheckpoint = 0` leaves checkpoints to the other connection that has the \
                 file open, so the latest commits stay in the `-wal` file"
            );
            return Ok(());
        }
        for schema in schemas(&self.raw)? {
            let pragma = schema_pragma(&schema, "wal_checkpoint(PASSIVE)");
            let (is_busy, logged, moved): (bool, i64, i64) =
                (self.raw.query_one(&pragma, [], |row| row.try_into())).map_err(|error| {
                    Error::from_rusqlite(error).while_doing(format_args!(
                        "the latest commits to `{schema}` are only in its `-wal` file, which must \
                         be kept with it"
                    ))
                })?;
            if is_busy || moved < logged {
                tracing::warn!(
                    target: "resq", %path, %schema,
                    "another connection is reading, so the latest commits stay in the `-wal` file"
                );
            }
        }
        Ok(())
    }
}
