//! The loop of the pool's threads.
//!
//! There is a thread for each connection, so no job that could run waits for one. But no thread
//! belongs to a connection: the one that is awake takes the next job, read or write, which
//! spares a caller that mixes them a wake-up at each change.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::MutexGuard;

use super::{Pool, State, Stopwatch, shared_commit, spin};

impl Pool {
    pub(super) fn work(&self) {
        let mut jobs = Vec::new();
        let mut state = self.state.lock();
        loop {
            let Some(mut lease) = state.schedule.take(&mut jobs) else {
                if state.is_stopped {
                    return;
                }
                sleep(&mut state);
                continue;
            };
            state.searching -= 1;
            self.wake_if_needed(state);

            let stopwatch = Stopwatch::start();
            shared_commit::run(&jobs, &mut lease.connection, &self.counters);
            let elapsed = stopwatch.elapsed();

            // The connection goes back first, or the caller's next job would wake another thread.
            state = self.state.lock();
            let orphans = self.give_back(&mut state, lease);
            state.searching += 1;
            state.last_finished = Instant::now();
            let will_spin = self.may_spin(&state) && self.worker_spin.should_try();
            state.is_spinning |= will_spin;
            let submissions = self.submissions.load(Ordering::Relaxed);
            drop(state);

            // Wakers, and the destructors of unclaimed rows, are the program's code.
            let _ = catch_unwind(AssertUnwindSafe(|| {
                jobs.iter().for_each(|job| self.finish(&**job, elapsed));
                Self::refuse(orphans);
                jobs.clear();
            }));
            jobs.clear();
            if will_spin {
                let has_news = || self.submissions.load(Ordering::Relaxed) != submissions;
                self.worker_spin.spin(spin::WORKER_LIMIT, has_news);
            }
            state = self.state.lock();
            state.is_spinning &= !will_spin;
        }
    }

    fn may_spin(&self, state: &State) -> bool {
        self.has_spare_core
            && state.calls_come_quickly
            && !state.is_spinning
            && state.schedule.leased() == 0
            && !state.schedule.has_runnable()
    }
}

fn sleep(state: &mut MutexGuard<'_, State>) {
    let me = std::thread::current();
    state.searching -= 1;
    state.sleepers.push(me.clone());
    // Whoever wakes this thread takes it off the list and counts it as searching.
    while state.sleepers.iter().any(|sleeper| sleeper.id() == me.id()) {
        MutexGuard::unlocked(state, std::thread::park);
    }
}
