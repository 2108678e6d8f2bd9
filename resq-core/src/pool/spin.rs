//! Decides when a thread may spin instead of sleeping.
//!
//! Waking a thread costs several times a small query, and spinning avoids it. But a spin is
//! pure loss unless the other side has a core of its own and answers soon, so each failure puts
//! the next attempt off for longer.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

/// The longest that a caller keeps its executor waiting.
pub(super) const CALLER_LIMIT: Duration = Duration::from_micros(60);
/// Long enough for a sleeping caller to wake and send its next query.
pub(super) const WORKER_LIMIT: Duration = Duration::from_micros(100);

const MOST_FAILURES: u32 = 10;

/// Races between threads only blur the counts.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Spinner {
    failures: AtomicU32,
    chances_to_skip: AtomicU32,
}

impl Spinner {
    pub(super) fn should_try(&self) -> bool {
        let to_skip = self.chances_to_skip.load(Ordering::Relaxed);
        if to_skip > 0 {
            self.chances_to_skip.store(to_skip - 1, Ordering::Relaxed);
        }
        to_skip == 0
    }

    pub(super) fn spin(&self, limit: Duration, is_ready: impl Fn() -> bool) {
        let failures = self.failures.load(Ordering::Relaxed);
        if spin_until(limit, is_ready) {
            self.failures
                .store(failures.saturating_sub(1), Ordering::Relaxed);
        } else {
            self.failures
                .store((failures + 1).min(MOST_FAILURES), Ordering::Relaxed);
            self.chances_to_skip
                .store((1 << failures) - 1, Ordering::Relaxed);
        }
    }
}

fn spin_until(limit: Duration, is_ready: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    loop {
        for _ in 0..16 {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if started.elapsed() >= limit {
            return false;
        }
    }
}
