//! Keeps the write-ahead log small.
//!
//! SQLite reuses the log only at a moment when no read is in it, and reads that always overlap
//! leave no such moment. So when the log has outgrown its checkpoints, the writer pauses to let
//! the running reads end. Reads that start meanwhile do not need the log.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::MAIN_DB;
use rusqlite::hooks::Wal;

use super::Connection;
use super::config::{busy_timeout, schemas};
use crate::error::{Error, ErrorKind, Result};

/// A log is overgrown at this multiple of `wal_autocheckpoint`.
const OVERGROWN: u32 = 4;
/// The pause for a log that has just become overgrown. It grows with the log, so that longer reads
/// are outlasted in the end.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Shared with the hook, which runs on the thread that holds the writer.
#[derive(Default)]
pub(super) struct WalGuard(Arc<Logs>);

#[derive(Default)]
struct Logs {
    /// All that an ordinary write looks at.
    has_due: AtomicBool,
    overgrown: Mutex<Vec<Overgrown>>,
}

struct Overgrown {
    schema: CString,
    /// Its size at the last pause. The next comes when it has doubled, so that a long snapshot
    /// costs the writer little.
    pages: u32,
    due_pause: Option<Duration>,
}

impl WalGuard {
    /// Takes over from SQLite's automatic checkpoints, unless the program has turned those off.
    pub(super) fn install(&self, writer: &mut rusqlite::Connection) -> Result<()> {
        let threshold: u32 = writer
            .pragma_query_value(None, "wal_autocheckpoint", |row| row.get(0))
            .map_err(Error::from_rusqlite)?;
        let logs = Arc::clone(&self.0);
        let after_commit = move |wal: &mut Wal, pages: i32| {
            let pages = pages.unsigned_abs();
            if pages >= threshold {
                // The commit has succeeded, whatever becomes of this.
                let _ = wal.checkpoint();
                logs.note(wal, pages, threshold.saturating_mul(OVERGROWN));
            }
            Ok(())
        };
        writer
            .wal_hook((threshold > 0).then_some(after_commit))
            .map_err(Error::from_rusqlite)
    }

    /// To be called outside a transaction.
    #[inline]
    pub(super) fn restart_overgrown(&self, writer: &rusqlite::Connection) {
        if self.0.has_due.load(Ordering::Relaxed) {
            self.0.restart_due(writer);
        }
    }
}

impl Logs {
    fn note(&self, wal: &Wal, pages: u32, limit: u32) {
        let mut overgrown = self.overgrown.lock();
        let is_it = |log: &Overgrown| *log.schema == *wal.name();
        // A log that has shrunk was restarted, and one that has doubled is due again.
        overgrown
            .retain(|log| !is_it(log) || (log.pages..log.pages.saturating_mul(2)).contains(&pages));
        if pages >= limit && !overgrown.iter().any(is_it) {
            overgrown.push(Overgrown {
                schema: wal.name().to_owned(),
                pages,
                due_pause: Some((FIRST_PAUSE * (pages / limit)).min(LONGEST_PAUSE)),
            });
            self.has_due.store(true, Ordering::Relaxed);
        }
    }

    #[cold]
    fn restart_due(&self, writer: &rusqlite::Connection) {
        self.has_due.store(false, Ordering::Relaxed);
        // Taken out, since the hook can run at the end of any statement.
        let mut overgrown = std::mem::take(&mut *self.overgrown.lock());
        overgrown.retain_mut(|log| {
            let Some(pause) = log.due_pause.take() else {
                return true;
            };
            let (schema, pages) = (log.schema.to_string_lossy(), log.pages);
            checkpoint(writer, &schema, "RESTART", Some(pause))
                .inspect_err(|error| {
                    tracing::warn!(target: "resq", %schema, pages, %error, "the WAL keeps growing");
                })
                .is_err()
        });
        self.overgrown.lock().append(&mut overgrown);
    }
}

impl Connection {
    /// Empties the log of each file.
    pub(crate) fn checkpoint(&mut self) -> Result<()> {
        // SQLite would try, and report an I/O error.
        if self
            .raw
            .is_readonly(MAIN_DB)
            .map_err(Error::from_rusqlite)?
        {
            return Err(Error::new(
                ErrorKind::ReadOnly,
                "a read-only database cannot checkpoint",
            ));
        }
        (schemas(&self.raw)?.iter())
            .try_for_each(|schema| checkpoint(&self.raw, schema, "TRUNCATE", None))
    }
}

/// Tries for `patience`, or else for the busy timeout.
///
/// SQLite's own waiting is of no use here: it waits for one reader's slot to fall free, and new
/// reads can keep that slot taken for ever. A fresh attempt sees that they are no obstacle.
fn checkpoint(
    writer: &rusqlite::Connection,
    schema: &str,
    mode: &str,
    patience: Option<Duration>,
) -> Result<()> {
    let attempt = || -> rusqlite::Result<bool> {
        let busy_timeout = busy_timeout(writer)?;
        let deadline = Instant::now() + patience.unwrap_or(busy_timeout);
        writer.busy_timeout(Duration::ZERO)?;
        let checkpoint = resq_base::schema_pragma(schema, &format!("wal_checkpoint({mode})"));
        let is_blocked = loop {
            match writer.query_row(&checkpoint, [], |row| row.get(0)) {
                Ok(true) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                is_blocked => break is_blocked,
            }
        };
        writer.busy_timeout(busy_timeout).and(is_blocked)
    };
    if attempt().map_err(Error::from_rusqlite)? {
        return Err(Error::new(
            ErrorKind::Busy,
            "a snapshot, a long read or another process keeps the write-ahead log in use",
        ));
    }
    Ok(())
}
