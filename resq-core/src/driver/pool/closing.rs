//! How the pool stops taking calls, finishes those it has, and ends.

use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::schedule::WRITER;
use super::{Lane, Pool};
use crate::connection::Connection;

impl Pool {
    pub(crate) async fn closed(&self) {
        let _ = self.closing.acquire().await;
    }

    /// Refuses new calls from now on.
    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.closing.close();
    }

    /// Waits for queued work. It ends snapshots, and a transaction once that has been idle for
    /// the wait timeout.
    pub(crate) fn drain(&self) {
        let patience = self.config.wait_timeout;
        let mut state = self.state.lock();
        while !state.schedule.is_drained() {
            match state.schedule.lease_abandoned(patience) {
                Some(mut lease) => {
                    // They have waited as long as a call may, and each could sit idle as long again.
                    let waiting =
                        (lease.seat == WRITER).then(|| state.schedule.take_queued_transactions());
                    MutexGuard::unlocked(&mut state, || {
                        Self::refuse(waiting.into_iter().flatten());
                        lease.connection.roll_back(0);
                        self.end_lease(lease);
                    })
                }
                None => {
                    let left = patience.saturating_sub(state.schedule.stalled_for(Lane::Write));
                    self.returned
                        .wait_for(&mut state, left.max(Duration::from_millis(1)));
                }
            }
        }
        // A started call logs its failure when it is answered, and the program may end after this.
        let deadline = Instant::now() + patience;
        while state.answering > 0 && !self.returned.wait_until(&mut state, deadline).timed_out() {}
    }

    /// Ends the workers. Returns the connections in the order in which to close them.
    pub(crate) fn stop(&self) -> Vec<Connection> {
        let mut state = self.state.lock();
        state.is_stopped = true;
        state.searching += state.sleepers.len();
        state
            .sleepers
            .drain(..)
            .for_each(|sleeper| sleeper.unpark());
        state.schedule.take_connections()
    }
}
