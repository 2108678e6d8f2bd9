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

    /// Returns the deadline that this one replaces.
    pub(super) fn set_deadline(&self, deadline: Option<Instant>) -> Option<Instant> {
        std::mem::replace(&mut self.deadline.lock(), deadline)
    }

    pub(crate) fn is_due(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
            || self
                .deadline
                .lock()
                .is_some_and(|deadline| Instant::now() >= deadline)
    }
}
