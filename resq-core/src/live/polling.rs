//! Decides when to look for commits by other connections, and what to do if that is not possible.

use std::time::{Duration, Instant};

use super::protocol::Check;

pub(super) struct Polling {
    pub interval: Duration,
    /// `None` while polling is paused, and once the last poll is done.
    pub due: Option<Instant>,
    /// The writer's own checks, as of the last poll, if that found it busy.
    checks_when_busy: Option<u64>,
    /// The file has changed since every stream was last run on suspicion.
    has_file_changed: bool,
}

impl Polling {
    pub(super) fn new(interval: Duration, now: Instant) -> Self {
        Self {
            interval,
            due: Some(now),
            checks_when_busy: None,
            has_file_changed: false,
        }
    }

    pub(super) fn is_due(&self, now: Instant) -> bool {
        self.due.is_some_and(|due| due <= now)
    }

    /// Returns whether every stream must run, because a commit may be hidden behind a busy writer.
    pub(super) fn checked(&mut self, check: Check, now: Instant, is_closing: bool) -> bool {
        let own_checks = match check {
            Check::Complete => None,
            Check::WriterBusy {
                own_checks,
                has_file_changed,
            } => {
                self.has_file_changed |= has_file_changed;
                Some(own_checks)
            }
        };
        if !self.is_due(now) {
            return false;
        }
        // Closing polls once, or other writers could keep the database open.
        self.due = (!is_closing).then(|| now + self.interval);
        // A busy writer checks after its commit, so it is given until the next poll to do that.
        let earlier = std::mem::replace(&mut self.checks_when_busy, own_checks);
        let is_stuck = own_checks.is_some() && (earlier == own_checks || is_closing);
        is_stuck && std::mem::take(&mut self.has_file_changed)
    }
}
