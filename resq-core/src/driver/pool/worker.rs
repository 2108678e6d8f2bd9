//! The loop of the pool's threads.
//!
//! There is a thread for each connection, so no job that could run waits for one. But no thread
//! belongs to a connection: the one that is awake takes the next job, read or write, which
//! spares a caller that mixes them a wake-up at each change.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use parking_lot::MutexGuard;

use super::lessee::Lessee;
use super::run_jobs::{self, Ran};
use super::schedule::{Lease, WRITER};
use super::warm_reads::WarmRead;
use super::{Job, Pool, State, Stopwatch, spin};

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
            let locked_out_since = state.locked_out_since.filter(|_| lease.seat == WRITER);
            let mut warm_read = state.begin_warm_read(&lease, &*jobs[0]);
            self.wake_if_needed(state);

            let stopwatch = Stopwatch::start();
            let ran = match &mut warm_read {
                Some(read) => {
                    read.run(self, &*jobs[0], &mut lease);
                    None
                }
                None => Some(self.run(&jobs, &mut lease, locked_out_since)),
            };
            let elapsed = stopwatch.elapsed();

            // The connection goes back first, or the caller's next job would wake another thread.
            state = self.state.lock();
            state.end_warm_read(warm_read);
            if let Some(ran) = ran.filter(|_| lease.seat == WRITER) {
                let waited_from = || Instant::now().checked_sub(self.config.busy_timeout);
                state.locked_out_since = (ran
                    .is_locked_out
                    .then(|| locked_out_since.or_else(waited_from)))
                .flatten();
                state.schedule.put_back(jobs.drain(ran.count..));
            }
            state.answering += 1;
            let orphans = self.give_back(&mut state, lease);
            state.searching += 1;
            state.last_finished = Instant::now();
            let will_spin = self.may_spin(&state) && self.worker_spin.should_try();
            state.is_spinning |= will_spin;
            let submissions = self.submissions.load(Ordering::Relaxed);
            drop(state);

            jobs.iter().for_each(|job| self.finish(&**job, elapsed));
            Self::refuse(orphans);
            jobs.drain(..).for_each(discard);
            if will_spin {
                let has_news = || self.submissions.load(Ordering::Relaxed) != submissions;
                self.worker_spin.spin(spin::WORKER_LIMIT, has_news);
            }
            state = self.state.lock();
            state.is_spinning &= !will_spin;
            state.answering -= 1;
            if state.is_closed {
                self.returned.notify_all();
            }
        }
    }

    /// Jobs that queued while the writer waited in vain for another connection's lock have waited
    /// too, so that time counts towards their busy timeout.
    fn run(
        &self,
        jobs: &[Arc<dyn Job>],
        lease: &mut Lease,
        locked_out_since: Option<Instant>,
    ) -> Ran {
        let _lessee = Lessee::of(self, lease.seat);
        let may_stop_early = lease.may_stop_early;
        let must_give_way = || may_stop_early && self.state.lock().schedule.has_foreground_writes();
        let run =
            |connection: &mut _| run_jobs::run(jobs, connection, &self.counters, &must_give_way);
        let queued_at = || jobs.last()?.place().queued_at.get().copied();
        match locked_out_since.and_then(|since| Some(since.max(queued_at()?))) {
            Some(since) => lease.connection.having_waited(since.elapsed(), run),
            None => run(&mut lease.connection),
        }
    }

    fn may_spin(&self, state: &State) -> bool {
        self.has_spare_core
            && !self.is_spinning_paused.load(Ordering::Relaxed)
            && state.calls_come_quickly
            && !state.is_spinning
            && state.schedule.leased() == 0
            && !state.schedule.has_runnable()
    }
}

impl State {
    fn begin_warm_read(&mut self, lease: &Lease, job: &dyn Job) -> Option<WarmRead> {
        (self.warm_reads.as_mut()?).begin(&mut self.schedule, lease, job)
    }

    fn end_warm_read(&mut self, read: Option<WarmRead>) {
        if let Some((reads, read)) = self.warm_reads.as_mut().zip(read) {
            reads.end(&mut self.schedule, read);
        }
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

/// The destructors of rows that nobody collected are the program's code.
pub(super) fn discard(job: Arc<dyn Job>) {
    let _ = catch_unwind(AssertUnwindSafe(|| drop(job)));
}
