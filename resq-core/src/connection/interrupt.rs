//! Stops a running statement: at its deadline, or when nobody waits for it any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// How many of SQLite's instructions run between two checks.
const CHECK_EVERY: i32 = 1000;

/// A progress handler and not `sqlite3_interrupt`, which can hit the next statement instead.
#[derive(Default)]
pub(crate) struct Interrupt {
    cancelled: AtomicBool,
    is_suspended: AtomicBool,
    deadline: Mutex<Option<Instant>>,
}

impl Interrupt {
    pub(super) fn install(connection: &mut rusqlite::Connection) -> Result<Arc<Self>> {
        let interrupt = Arc::new(Self::default());
        let shared = Arc::clone(&interrupt);
        connection
            .progress_handler(CHECK_EVERY, Some(move || shared.is_due()))
            .map_err(Error::from_rusqlite)?;
        Ok(interrupt)
    }

    pub(crate) fn set_cancelled(&self, cancelled: bool) {
        self.cancelled.store(cancelled, Ordering::Relaxed);
    }

    pub(super) fn set_deadline(&self, deadline: Option<Instant>) {
        *self.deadline.lock() = deadline;
    }

    /// Lets `work` run to its end. A cancellation still stops what comes after it.
    pub(super) fn suspended<T>(&self, work: impl FnOnce() -> T) -> T {
        self.is_suspended.store(true, Ordering::Relaxed);
        let output = work();
        self.is_suspended.store(false, Ordering::Relaxed);
        output
    }

    pub(crate) fn is_due(&self) -> bool {
        let is_late = || (self.deadline.lock()).is_some_and(|deadline| Instant::now() >= deadline);
        !self.is_suspended.load(Ordering::Relaxed)
            && (self.cancelled.load(Ordering::Relaxed) || is_late())
    }
}
