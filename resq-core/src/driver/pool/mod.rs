//! The writer, the readers, their queues and the threads that serve them.

mod alarm;
mod closing;
mod lessee;
mod queue;
mod run_jobs;
mod schedule;
mod spin;
mod task;
mod warm_reads;
mod watchdog;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Semaphore;

use lessee::Lessee;
pub(crate) use lessee::{NestedWait, thread_uses_any_connection};
pub(crate) use queue::Priority;
pub(crate) use schedule::{Lane, SessionId};
use schedule::{Lease, Schedule};
use spin::Spinner;
pub(crate) use task::{Job, JobKind, Task, TaskHandle, Work, operation, run_on};
use warm_reads::WarmReads;

use crate::connection::config::{Config, cores};
use crate::connection::counters::Counters;
use crate::connection::{Connection, Interrupt};
use crate::error::{Error, ErrorKind, Result};

/// A caller that comes back within this time is worth spinning for.
const QUICK_RETURN: Duration = Duration::from_micros(200);

/// A pool that has been idle for less is probably between the calls of a loop.
const PAUSE_BETWEEN_CALLS: Duration = Duration::from_micros(10);

pub(crate) struct Pool {
    state: CachePadded<Mutex<State>>,
    /// Signalled, once the pool is closed, whenever a connection comes back.
    returned: Condvar,
    /// What a spinning worker watches, so that it need not take the lock.
    submissions: CachePadded<AtomicU64>,
    /// Calls in flight. One that spun among others would keep them from its executor.
    callers: CachePadded<AtomicUsize>,
    /// Has no permits; it is closed with the pool, which wakes whoever waits on it.
    closing: Semaphore,
    /// Counts the transactions, snapshots, `fetch` streams and nested calls that can keep a
    /// connection for any time. Waiting calls need the watchdog only if there is one.
    holders: AtomicUsize,
    is_watched: AtomicBool,
    next_session: AtomicU64,
    caller_spin: CachePadded<Spinner>,
    worker_spin: CachePadded<Spinner>,
    has_spare_core: bool,
    is_spinning_paused: AtomicBool,
    config: Arc<Config>,
    counters: Arc<Counters>,
}

struct State {
    schedule: Schedule,
    /// `None` if the program has its own SQL functions, which a read must not call twice.
    warm_reads: Option<WarmReads>,
    /// The last to sleep is the first woken.
    sleepers: Vec<Thread>,
    /// Workers that are awake and will look for a job. Never zero while one could run and a
    /// worker sleeps.
    searching: usize,
    is_spinning: bool,
    /// Workers that have given their connection back, and are waking the jobs' callers.
    answering: usize,
    /// Since when another connection's lock has failed every job of the writer.
    locked_out_since: Option<Instant>,
    last_finished: Instant,
    calls_come_quickly: bool,
    /// No new calls; those queued, and open transactions, go on.
    is_closed: bool,
    is_stopped: bool,
}

/// Times a job, but only if a slow one would be logged.
struct Stopwatch(Option<Instant>);

impl Stopwatch {
    #[inline]
    fn start() -> Self {
        Self(tracing::event_enabled!(target: "resq", tracing::Level::WARN).then(Instant::now))
    }

    #[inline]
    fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |started| started.elapsed())
    }
}

/// Counts as one of the pool's holders while it lives.
pub(crate) struct Hold(Arc<Pool>);

impl Hold {
    pub(crate) fn pool(&self) -> &Pool {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holders.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Pool {
    pub(crate) fn start(
        writer: Connection,
        readers: Vec<Connection>,
        config: &Arc<Config>,
        counters: &Arc<Counters>,
    ) -> Result<Arc<Self>> {
        let threads = readers.len() + 1;
        let pool = Arc::new(Self {
            state: CachePadded::new(Mutex::new(State {
                schedule: Schedule::new(writer, readers),
                warm_reads: config.setups.is_empty().then(WarmReads::default),
                sleepers: Vec::new(),
                searching: threads,
                is_spinning: false,
                answering: 0,
                locked_out_since: None,
                last_finished: Instant::now(),
                calls_come_quickly: false,
                is_closed: false,
                is_stopped: false,
            })),
            returned: Condvar::new(),
            submissions: CachePadded::default(),
            callers: CachePadded::default(),
            closing: Semaphore::new(0),
            holders: AtomicUsize::new(0),
            is_watched: AtomicBool::new(false),
            next_session: AtomicU64::new(0),
            caller_spin: CachePadded::default(),
            worker_spin: CachePadded::default(),
            has_spare_core: cores() > 1,
            is_spinning_paused: false.into(),
            config: Arc::clone(config),
            counters: Arc::clone(counters),
        });
        for _ in 0..threads {
            let worker = Arc::clone(&pool);
            crate::driver::thread::spawn("resq-worker", move || worker.work())
                .inspect_err(|_| drop(pool.stop()))?;
        }
        Ok(pool)
    }

    /// Queues a caller's job, if there is room. Returns whether a spinning worker can start it at once.
    pub(crate) fn submit_call(
        &self,
        lane: Lane,
        priority: Priority,
        job: Arc<dyn Job>,
    ) -> Result<bool> {
        let is_session = matches!(lane, Lane::Session(_));
        self.enqueue(
            lane,
            priority,
            job,
            (!is_session).then_some(self.config.queue_limit),
        )
    }

    /// Queues one of resq's own jobs, which are few and must not be lost.
    pub(crate) fn submit(&self, lane: Lane, job: Arc<dyn Job>) -> Result<()> {
        self.enqueue(lane, Priority::Foreground, job, None)
            .map(drop)
    }

    fn enqueue(
        &self,
        lane: Lane,
        priority: Priority,
        job: Arc<dyn Job>,
        limit: Option<usize>,
    ) -> Result<bool> {
        if lane == Lane::Write {
            job.place().queued_at.get_or_init(Instant::now);
        }
        let mut state = self.state.lock();
        let is_refused = state.is_closed && !matches!(lane, Lane::Session(_));
        let queue = state
            .schedule
            .queue(lane)
            .filter(|_| !is_refused)
            .ok_or_else(Error::closed)?;
        if let Some(limit) = limit.filter(|limit| queue.count(priority) >= *limit) {
            let message = format!(
                "the queue is full: {limit} calls are waiting, which is `Builder::queue_limit`"
            );
            return Err(Error::new(ErrorKind::Overloaded, message));
        }
        let is_alone = queue.is_empty();
        queue.push(job, priority);
        if lane == Lane::Write {
            state.schedule.reclaim_writer();
        }
        let has_spinning_worker = is_alone && state.is_spinning && state.schedule.has_runnable();
        if !state.is_spinning {
            state.calls_come_quickly = state.last_finished.elapsed() < QUICK_RETURN;
        }
        self.wake_if_needed(state);
        Ok(has_spinning_worker)
    }

    /// Spins until a job is done, if its call is the only one and recent spins have succeeded.
    pub(crate) fn spin_for(&self, is_finished: impl Fn() -> bool) {
        if self.callers.load(Ordering::Relaxed) == 1 && self.caller_spin.should_try() {
            self.caller_spin.spin(spin::CALLER_LIMIT, is_finished);
        }
    }

    /// A caller spins only for a worker that does.
    pub(crate) fn pause_spinning(&self, is_paused: bool) {
        self.is_spinning_paused.store(is_paused, Ordering::Relaxed);
    }

    pub(crate) fn count_caller(&self, is_in_flight: bool) {
        if is_in_flight {
            self.callers.fetch_add(1, Ordering::Relaxed);
        } else {
            self.callers.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Uses the writer on this thread, if it is free.
    pub(crate) fn with_free_writer(&self, work: impl FnOnce(&mut Connection)) -> bool {
        self.with_free(Lane::Write, JobKind::Exclusive, work)
            .is_some()
    }

    /// Reads on the writer, if it is idle. A commit empties every other connection's page cache,
    /// so just after one this is several times faster. A write that arrives interrupts `read`.
    pub(crate) fn read_on_idle_writer<T>(
        &self,
        read: impl FnOnce(&mut Connection) -> T,
    ) -> Option<T> {
        let mut state = self.state.lock();
        if state.is_closed || state.last_finished.elapsed() < PAUSE_BETWEEN_CALLS {
            return None;
        }
        let lease = state.schedule.borrow_writer()?;
        drop(state);
        Some(self.use_here(lease, read))
    }

    #[inline]
    fn with_free<T>(
        &self,
        lane: Lane,
        job_kind: JobKind,
        work: impl FnOnce(&mut Connection) -> T,
    ) -> Option<T> {
        let lease = self.lease_now(lane, job_kind)?;
        Some(self.use_here(lease, work))
    }

    #[inline]
    fn use_here<T>(&self, mut lease: Lease, work: impl FnOnce(&mut Connection) -> T) -> T {
        let lessee = Lessee::of(self, lease.seat);
        let output = work(&mut lease.connection);
        drop(lessee);
        self.end_lease(lease);
        output
    }

    fn lease_now(&self, lane: Lane, job_kind: JobKind) -> Option<Lease> {
        let mut state = self.state.lock();
        if state.is_closed {
            return None;
        }
        state.schedule.lease_now(lane, job_kind)
    }

    fn end_lease(&self, lease: Lease) {
        let mut state = self.state.lock();
        let orphans = self.give_back(&mut state, lease);
        self.wake_if_needed(state);
        Self::refuse(orphans);
    }

    fn give_back(
        &self,
        state: &mut State,
        lease: Lease,
    ) -> impl IntoIterator<Item = Arc<dyn Job>> + use<> {
        if state.is_closed {
            self.returned.notify_all();
        }
        state.schedule.give_back(lease)
    }

    fn finish(&self, job: &dyn Job, elapsed: Duration) {
        job.finish(elapsed, self.is_slow(job.job_kind(), elapsed));
    }

    #[inline]
    fn is_slow(&self, job_kind: JobKind, elapsed: Duration) -> bool {
        elapsed >= self.config.slow_query && job_kind != JobKind::PacedRead
    }

    fn refuse(jobs: impl IntoIterator<Item = Arc<dyn Job>>) {
        for job in jobs {
            job.fail(Error::closed());
            job.finish(Duration::ZERO, false);
            worker::discard(job);
        }
    }

    fn wake_if_needed(&self, mut state: MutexGuard<'_, State>) {
        if !state.schedule.has_runnable() {
            return;
        }
        let sleeper = if state.searching == 0 {
            state.sleepers.pop()
        } else {
            None
        };
        state.searching += usize::from(sleeper.is_some());
        drop(state);
        self.submissions.fetch_add(1, Ordering::Relaxed);
        if let Some(sleeper) = sleeper {
            sleeper.unpark();
        }
    }

    /// Withdraws a job, or interrupts it if it is a running read.
    pub(crate) fn cancel(&self, lane: Lane, job: &dyn Job) -> bool {
        let mut state = self.state.lock();
        state.schedule.interrupt(job);
        state.schedule.withdraw(lane, job)
    }

    /// Returns whether the job was still queued, and so will never run.
    pub(crate) fn withdraw(&self, lane: Lane, job: &dyn Job) -> bool {
        self.state.lock().schedule.withdraw(lane, job)
    }

    pub(crate) fn new_session(&self) -> SessionId {
        SessionId(self.next_session.fetch_add(1, Ordering::Relaxed))
    }

    pub(crate) fn hold(self: &Arc<Self>) -> Hold {
        self.holders.fetch_add(1, Ordering::Relaxed);
        Hold(Arc::clone(self))
    }

    pub(crate) fn has_holders(&self) -> bool {
        self.holders.load(Ordering::Relaxed) > 0
    }

    /// Runs `wait`, in which the connection that `interrupt` belongs to waits for the program.
    pub(crate) fn stalled<T>(&self, interrupt: &Arc<Interrupt>, wait: impl FnOnce() -> T) -> T {
        self.state.lock().schedule.set_stalled(interrupt, true);
        let output = wait();
        self.state.lock().schedule.set_stalled(interrupt, false);
        output
    }

    /// How long every connection of a lane has been waiting for the program.
    pub(crate) fn stalled_for(&self, lane: Lane) -> Duration {
        self.state.lock().schedule.stalled_for(lane)
    }

    /// The lengths of the read and write queues.
    pub(crate) fn waiting(&self) -> (usize, usize) {
        self.state.lock().schedule.waiting()
    }
}
