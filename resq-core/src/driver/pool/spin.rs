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

/// The clock takes longer to read than the other side's news takes to arrive.
const LOOKS_PER_CLOCK_READING: u32 = 16;

/// A failure wastes about as much as this many successes save.
const FAILURE: u32 = 4;
/// Losing the core in mid-spin shows that there is none to spare, and a thread that has used up
/// its share by spinning waits longer for the next.
const PREEMPTION: u32 = 3 * FAILURE;
const MOST_DEBT: u32 = 11 * FAILURE;

/// Races between threads only blur the counts.
#[derive(Default)]
pub(super) struct Spinner {
    /// Raised by failures, and paid off by successes.
    debt: AtomicU32,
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
        let spent = spin_until(limit, is_ready);
        let debt = self.debt.load(Ordering::Relaxed);
        if spent < limit {
            return self.debt.store(debt.saturating_sub(1), Ordering::Relaxed);
        }
        let cost = if spent > 4 * limit {
            PREEMPTION
        } else {
            FAILURE
        };
        let debt = (debt + cost).min(MOST_DEBT);
        self.debt.store(debt, Ordering::Relaxed);
        self.chances_to_skip
            .store((1 << (debt / FAILURE - 1)) - 1, Ordering::Relaxed);
    }
}

/// Returns the time spent, as of the last look at the clock.
fn spin_until(limit: Duration, is_ready: impl Fn() -> bool) -> Duration {
    let started = Instant::now();
    let mut spent = Duration::ZERO;
    while spent < limit {
        for _ in 0..LOOKS_PER_CLOCK_READING {
            if is_ready() {
                return spent;
            }
            std::hint::spin_loop();
        }
        spent = started.elapsed();
    }
    spent
}
