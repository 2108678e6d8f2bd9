//! Wakes the queued calls of a lane whose connections have waited `wait_timeout` for the program.
//!
//! That moment is the same for all of them, so they share one timer.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_timer::Delay;

use super::{Lane, Pool, worker};
use crate::driver::detached::Detached;

impl Pool {
    /// Watches the read and write lanes from now until no call is in flight.
    pub(crate) fn watch_for_stalls(self: &Arc<Self>) {
        if self.is_watched.swap(true, Ordering::AcqRel) {
            return;
        }
        let pool = Arc::downgrade(self);
        Detached::start(async move {
            while let Some(pause) = pool.upgrade().and_then(|pool| pool.wake_stalled()) {
                Delay::new(pause).await;
            }
        });
    }

    /// Returns the time until a stall could next run out, unless the watch is over.
    fn wake_stalled(&self) -> Option<Duration> {
        let patience = self.config.wait_timeout;
        let mut pause = patience;
        for lane in [Lane::Read, Lane::Write] {
            match patience.saturating_sub(self.stalled_for(lane)) {
                Duration::ZERO => self.wake_queued(lane),
                left => pause = pause.min(left),
            }
        }
        // A call that found the watch on has been counted by now. A later one turns it on itself.
        self.is_watched.swap(false, Ordering::AcqRel);
        let goes_on = self.callers.load(Ordering::Relaxed) > 0
            && !self.is_watched.swap(true, Ordering::AcqRel);
        goes_on.then_some(pause)
    }

    /// Each call then finds the stall for itself, and leaves the queue.
    fn wake_queued(&self, lane: Lane) {
        let jobs = (self.state.lock().schedule.queue(lane)).map(|queue| queue.jobs());
        for job in jobs.into_iter().flatten() {
            job.wake_caller();
            worker::discard(job);
        }
    }
}
