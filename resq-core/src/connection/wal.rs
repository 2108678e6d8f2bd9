//! Keeps the write-ahead log small.
//!
//! SQLite reuses the log only at a moment when no read is in it, and reads that always overlap
//! leave no such moment. So when the log has outgrown its checkpoints, the writer pauses to let
//! the running reads end. Reads that start meanwhile do not need the log.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use resq_base::schema_pragma;
use rusqlite::MAIN_DB;
use rusqlite::hooks::Wal;

use super::config::{Config, busy_timeout, schemas};
use super::{Connection, WriteObserver};
use crate::error::{Error, ErrorKind, Result};

/// A log is overgrown at this multiple of `wal_autocheckpoint`.
const OVERGROWN: u32 = 4;
/// The pause for a log that has just become overgrown. It grows with the log, so that longer reads
/// are outlasted in the end.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Shared with the hook, which runs on the thread that holds the writer.
#[derive(Default)]
pub(super) struct WalGuard {
    logs: Arc<Logs>,
    /// Whether checkpoints are resq's to make, and not another program's.
    pub makes_checkpoints: bool,
    patience: Duration,
    /// When writes began to wait for a log at its limit, and when the last of them failed.
    vain_wait: Option<(Instant, Instant)>,
}

#[derive(Default)]
struct Logs {
    /// All that an ordinary write looks at.
    has_due: AtomicBool,
    overgrown: Mutex<Vec<Overgrown>>,
    has_full: AtomicBool,
    /// The schemas whose logs have reached the limit.
    full: Mutex<Vec<CString>>,
    /// Maintained streams pin the state before each commit, which would defeat a checkpoint in
    /// the hook. So the hook leaves that of the main file to `checkpoint_deferred`.
    defers: AtomicBool,
    /// How many times over the main log is due for a checkpoint; zero if none was put off.
    deferred: AtomicU32,
    /// The same at the last wait for the streams. A log that stays long causes few waits.
    waited_at: AtomicU32,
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
    pub(super) fn install(
        &mut self,
        writer: &mut rusqlite::Connection,
        config: &Config,
    ) -> Result<()> {
        let threshold: u32 = writer
            .pragma_query_value(None, "wal_autocheckpoint", |row| row.get(0))
            .map_err(Error::from_rusqlite)?;
        (self.makes_checkpoints, self.patience) = (threshold > 0, config.wait_timeout);
        if config.wal_limit.is_some() && !self.makes_checkpoints {
            return Err(Error::misuse(
                "`wal_limit` needs checkpoints, which `wal_autocheckpoint = 0` turns off",
            ));
        }
        let limits = page_limits(writer, config.wal_limit)?;
        let logs = Arc::clone(&self.logs);
        let after_commit = move |wal: &mut Wal, pages: i32| {
            let pages = pages.unsigned_abs();
            if let Some((schema, _)) =
                (limits.iter()).find(|(schema, limit)| pages >= *limit && **schema == *wal.name())
            {
                logs.full.lock().push(schema.clone());
                logs.has_full.store(true, Ordering::Relaxed);
            }
            let defers = logs.defers.load(Ordering::Relaxed) && wal.name() == MAIN_DB;
            if defers {
                logs.deferred.store(pages / threshold, Ordering::Relaxed);
                logs.waited_at
                    .fetch_min(pages / threshold, Ordering::Relaxed);
            }
            if pages >= threshold {
                if !defers {
                    // The commit has succeeded, whatever becomes of this.
                    let _ = wal.checkpoint();
                }
                logs.note(wal, pages, threshold.saturating_mul(OVERGROWN));
            }
            Ok(())
        };
        writer
            .wal_hook((threshold > 0).then_some(after_commit))
            .map_err(Error::from_rusqlite)
    }

    /// To be called after a commit is published.
    #[inline]
    pub(super) fn checkpoint_deferred(
        &self,
        writer: &rusqlite::Connection,
        observer: &dyn WriteObserver,
    ) {
        let logs = &*self.logs;
        logs.defers
            .store(observer.pins_snapshots(), Ordering::Relaxed);
        let due = logs.deferred.load(Ordering::Relaxed);
        if due > 0 {
            logs.deferred.store(0, Ordering::Relaxed);
            let checkpoint = || _ = writer.execute_batch("PRAGMA main.wal_checkpoint(PASSIVE)");
            if logs.waited_at.swap(due, Ordering::Relaxed) < due {
                // Most of the log can be copied while the streams catch up. That costs no further
                // sync of the file, which SQLite leaves to the checkpoint that finishes.
                observer.wait_for_snapshots(&checkpoint);
            }
            checkpoint();
        }
    }

    /// To be called outside a transaction.
    #[inline]
    pub(super) fn restart_overgrown(&self, writer: &rusqlite::Connection) {
        if self.logs.has_due.load(Ordering::Relaxed) {
            self.logs.restart_due(writer);
        }
    }

    /// Called before each write. If a log is at its limit, it waits until that can be reused.
    #[inline]
    pub(super) fn make_room(&mut self, writer: &rusqlite::Connection) -> Result<()> {
        if self.logs.has_full.load(Ordering::Relaxed) && writer.is_autocommit() {
            return self.restart_full(writer);
        }
        Ok(())
    }

    /// The writes that are kept waiting share one timeout, so those after it fail at once.
    #[cold]
    fn restart_full(&mut self, writer: &rusqlite::Connection) -> Result<()> {
        let goes_on = self
            .vain_wait
            .filter(|(_, failed)| failed.elapsed() < self.patience);
        let since = goes_on.map_or_else(Instant::now, |(since, _)| since);
        // Copied, since the hook can run at the end of any statement.
        let full = self.logs.full.lock().clone();
        for schema in full {
            let patience = self.patience.saturating_sub(since.elapsed());
            checkpoint(writer, &schema.to_string_lossy(), "RESTART", Some(patience))
                .inspect_err(|_| self.vain_wait = Some((since, Instant::now())))
                .map_err(|error| error.while_doing("the log has reached `Builder::wal_limit`"))?;
        }
        self.logs.full.lock().clear();
        self.logs.has_full.store(false, Ordering::Relaxed);
        self.vain_wait = None;
        Ok(())
    }
}

/// For each schema, how many pages make a log of `bytes`.
fn page_limits(writer: &rusqlite::Connection, bytes: Option<u64>) -> Result<Vec<(CString, u32)>> {
    const FRAME_HEADER: u32 = 24;
    let Some(bytes) = bytes else {
        return Ok(Vec::new());
    };
    let limit = |schema: String| {
        let pragma = schema_pragma(&schema, "page_size");
        // SQLCipher gives it as text.
        let page: u32 = writer.query_one(&pragma, [], |row| {
            row.get(0)
                .or_else(|_| row.get(0).map(|text: String| text.parse().unwrap_or(0)))
        })?;
        let pages = bytes / u64::from(page + FRAME_HEADER);
        Ok((CString::new(schema)?, pages.try_into().unwrap_or(u32::MAX)))
    };
    let limits: rusqlite::Result<_> = schemas(writer)?.into_iter().map(limit).collect();
    limits.map_err(Error::from_rusqlite)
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
            let path = writer.path();
            tracing::debug!(target: "resq", path, %schema, pages, "writes pause for reads to end");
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
            // That changes the log's header, as another connection's commit would.
            .inspect(|()| self.check_other_writers())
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
        let checkpoint = schema_pragma(schema, &format!("wal_checkpoint({mode})"));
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
