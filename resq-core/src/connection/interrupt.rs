//! Stops a running statement: at its deadline, or when nobody waits for it any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// How many of SQLite's instructions run between two checks.
const CHECK_EVERY: i32 = 1000;

/// It works through a progress handler, since `sqlite3_interrupt` can hit the next statement.
pub(crate) struct Interrupt {
    cancelled: AtomicBool,
    /// Locked while `sqlite3_interrupt` is called, so that it hits only work that is late.
    limit: Mutex<Limit>,
    handle: rusqlite::InterruptHandle,
    /// Whether it has stopped something since `Connection::restore_statistics` last looked.
    pub(super) has_fired: AtomicBool,
    /// About how many instructions the connection has run. Only the thread that has it counts.
    pub(super) steps: AtomicU64,
    /// Work is interrupted when `steps` passes this, unless it is zero.
    pub(super) step_limit: AtomicU64,
}

#[derive(Default)]
struct Limit {
    deadline: Option<Instant>,
    is_suspended: bool,
}

impl Limit {
    fn is_passed(&self) -> bool {
        (self.deadline).is_some_and(|deadline| Instant::now() >= deadline)
    }
}

impl Interrupt {
    pub(super) fn install(connection: &mut rusqlite::Connection) -> Result<Arc<Self>> {
        let interrupt = Arc::new(Self {
            cancelled: AtomicBool::new(false),
            limit: Mutex::default(),
            handle: connection.get_interrupt_handle(),
            has_fired: AtomicBool::new(false),
            steps: AtomicU64::new(0),
            step_limit: AtomicU64::new(0),
        });
        let shared = Arc::clone(&interrupt);
        connection
            .progress_handler(CHECK_EVERY, Some(move || shared.should_stop()))
            .map_err(Error::from_rusqlite)?;
        Ok(interrupt)
    }

    pub(crate) fn set_cancelled(&self, cancelled: bool) {
        self.cancelled.store(cancelled, Ordering::Relaxed);
    }

    pub(super) fn set_deadline(&self, deadline: Option<Instant>) {
        self.limit.lock().deadline = deadline;
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.limit.lock().deadline
    }

    fn should_stop(&self) -> bool {
        let stops = self.count_steps() || self.is_due();
        if stops {
            self.has_fired.store(true, Ordering::Relaxed);
        }
        stops
    }

    /// Returns whether they have passed their limit.
    fn count_steps(&self) -> bool {
        let steps = self.steps.load(Ordering::Relaxed) + CHECK_EVERY as u64;
        self.steps.store(steps, Ordering::Relaxed);
        (1..steps).contains(&self.step_limit.load(Ordering::Relaxed))
            && !self.limit.lock().is_suspended
    }

    /// Lets `work` run to its end. A cancellation still stops what comes after it.
    pub(super) fn suspended<T>(&self, work: impl FnOnce() -> T) -> T {
        self.limit.lock().is_suspended = true;
        let output = work();
        self.limit.lock().is_suspended = false;
        output
    }

    pub(crate) fn is_due(&self) -> bool {
        let limit = self.limit.lock();
        !limit.is_suspended && (self.cancelled.load(Ordering::Relaxed) || limit.is_passed())
    }

    /// Stops work that is past its deadline, even inside one instruction. Any thread may call it.
    pub(crate) fn break_in_if_late(&self) {
        let limit = self.limit.lock();
        if !limit.is_suspended && limit.is_passed() {
            self.has_fired.store(true, Ordering::Relaxed);
            self.handle.interrupt();
        }
    }
}
