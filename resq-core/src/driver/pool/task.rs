//! One piece of work for a connection, and the place where its result waits.
//!
//! A [`Task`] holds a [`Work`] and its result. The pool sees it as a [`Job`], and the caller's
//! ticket sees it as a [`TaskHandle`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::alarm::Alarm;
use super::{Lane, Pool, SessionId, Stopwatch};
use crate::connection::Connection;
use crate::error::{Error, Result};

pub(crate) trait Work: Send + 'static {
    type Output: Send + 'static;

    /// The SQL, or the name of the operation, for logs and errors.
    fn label(&self) -> &str;

    /// Called once, unless the work may share a commit or has a `repeatable_slot`.
    fn run(&mut self, connection: &mut Connection) -> Result<Self::Output>;

    /// The slot of its statement, if it is one checked statement that can be stopped and run again.
    fn repeatable_slot(&self) -> Option<usize> {
        None
    }

    /// Frees what it no longer needs. Called once the caller has been answered.
    fn release(&mut self) {}

    /// The answer, if it is known without a connection.
    fn shortcut(&mut self) -> Option<Self::Output> {
        None
    }
}

/// Work that is a closure.
pub(crate) struct Operation<F> {
    label: &'static str,
    run: Option<F>,
}

pub(crate) fn operation<T, F>(label: &'static str, run: F) -> Operation<F>
where
    F: FnOnce(&mut Connection) -> Result<T>,
{
    Operation {
        label,
        run: Some(run),
    }
}

impl<T, F> Work for Operation<F>
where
    T: Send + 'static,
    F: FnOnce(&mut Connection) -> Result<T> + Send + 'static,
{
    type Output = T;

    fn label(&self) -> &str {
        self.label
    }

    fn run(&mut self, connection: &mut Connection) -> Result<T> {
        self.run.take().expect("an operation shares no commit")(connection)
    }
}

/// How the pool may treat a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum JobKind {
    /// Once started, it runs to its end, alone.
    Exclusive,
    /// It is interrupted when its caller goes away.
    Read,
    /// A read that also waits for its caller, and so can keep a connection for any time.
    PacedRead,
    /// A write that may share a commit, and so may be undone and run again.
    SharedWrite,
    /// It starts this session, which then has the connection to itself.
    Opens(SessionId),
}

/// Where a job stands in its queue. It is set and read under the pool's lock.
#[derive(Default)]
pub(crate) struct Place {
    number: AtomicU64,
    /// Known only for a job of the writer.
    pub(super) queued_at: OnceLock<Instant>,
}

impl Place {
    pub(super) fn number(&self) -> u64 {
        self.number.load(Ordering::Relaxed)
    }

    pub(super) fn set(&self, number: u64) {
        self.number.store(number, Ordering::Relaxed);
    }
}

/// A task as the pool sees it.
pub(crate) trait Job: Send + Sync {
    fn job_kind(&self) -> JobKind;

    fn place(&self) -> &Place;

    /// See [`Work::repeatable_slot`].
    fn repeatable_slot(&self) -> Option<usize>;

    /// Stores the result, and returns a copy of any error.
    fn run(&self, connection: &mut Connection) -> Option<Error>;

    fn fail(&self, error: Error);

    /// Hands the stored result to the caller.
    fn finish(&self, elapsed: Duration, is_slow: bool);

    /// Has the caller look at its call again.
    fn wake_caller(&self);
}

/// A task as its caller sees it.
pub(crate) trait TaskHandle<T>: Job {
    fn shortcut(&mut self) -> Option<T>;

    /// Runs on this thread, if a connection is free and no other job waits for it.
    fn run_here(&mut self, pool: &Pool, lane: Lane) -> Option<Result<T>>;

    fn deadline(&self) -> Option<Instant>;

    /// Adds the task's SQL to an error that arose outside it.
    fn label(&self, error: Error) -> Error;

    fn is_finished(&self) -> bool;

    /// Takes the result, or else has `waker` woken when there is one.
    fn take(&self, waker: &Waker) -> Option<Result<T>>;
}

/// The order of the fields keeps those that a worker writes off the cache line of the flag that
/// its caller spins on.
#[repr(C)]
pub(crate) struct Task<W: Work> {
    is_finished: AtomicBool,
    place: Place,
    options: RunOptions,
    /// Locked for the whole run, so the caller must not touch it then.
    work: Mutex<W>,
    outcome: Mutex<Outcome<W::Output>>,
}

/// How a task's work is run.
struct RunOptions {
    job_kind: JobKind,
    deadline: Option<Instant>,
    span: tracing::Span,
}

/// Runs `work` on a connection that the caller has, as a task would.
#[inline]
pub(crate) fn run_on<W: Work>(
    connection: &mut Connection,
    work: &mut W,
    deadline: Option<Instant>,
) -> Result<W::Output> {
    RunOptions::new(work, JobKind::Exclusive, deadline).run(work, connection)
}

impl RunOptions {
    #[inline]
    fn new(work: &impl Work, job_kind: JobKind, deadline: Option<Instant>) -> Self {
        Self {
            job_kind,
            deadline,
            span: tracing::debug_span!(target: "resq", "query", sql = work.label()),
        }
    }

    #[inline]
    fn run<W: Work>(&self, work: &mut W, connection: &mut Connection) -> Result<W::Output> {
        let _entered = self.span.enter();
        let _alarm = (self.deadline).map(|deadline| Alarm::set(deadline, connection.interrupt()));
        connection.with_deadline(self.deadline, |connection| {
            catch_unwind(AssertUnwindSafe(|| work.run(connection))).unwrap_or_else(|payload| {
                connection.recover();
                Err(Error::from_panic(&*payload))
            })
        })
    }

    #[cold]
    fn report_slow(&self, sql: &str, elapsed: Duration) {
        tracing::warn!(target: "resq", parent: &self.span, sql, ?elapsed, "slow query");
    }
}

struct Outcome<T> {
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

impl<W: Work> Task<W> {
    #[inline]
    pub(crate) fn new(work: W, job_kind: JobKind, deadline: Option<Instant>) -> Arc<Self> {
        Arc::new(Self {
            is_finished: AtomicBool::new(false),
            place: Place::default(),
            options: RunOptions::new(&work, job_kind, deadline),
            work: Mutex::new(work),
            outcome: Mutex::new(Outcome {
                result: None,
                waker: None,
            }),
        })
    }
}

impl<W: Work> Job for Task<W> {
    fn job_kind(&self) -> JobKind {
        self.options.job_kind
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn repeatable_slot(&self) -> Option<usize> {
        self.work.lock().repeatable_slot()
    }

    fn run(&self, connection: &mut Connection) -> Option<Error> {
        let result = self.options.run(&mut *self.work.lock(), connection);
        let error = result.as_ref().err().cloned();
        self.outcome.lock().result = Some(result);
        error
    }

    fn fail(&self, error: Error) {
        self.outcome.lock().result = Some(Err(self.label(error)));
    }

    fn finish(&self, elapsed: Duration, is_slow: bool) {
        if is_slow {
            self.options.report_slow(self.work.lock().label(), elapsed);
        }
        let waker = {
            let mut outcome = self.outcome.lock();
            self.is_finished.store(true, Ordering::Release);
            outcome.waker.take()
        };
        wake(waker);
        self.work.lock().release();
    }

    fn wake_caller(&self) {
        let waker = self.outcome.lock().waker.take();
        wake(waker);
    }
}

/// A waker is the program's code, and the other callers must still be woken.
#[inline]
fn wake(waker: Option<Waker>) {
    let _ = catch_unwind(AssertUnwindSafe(|| waker.map(Waker::wake)));
}

impl<W: Work> TaskHandle<W::Output> for Task<W> {
    fn shortcut(&mut self) -> Option<W::Output> {
        self.work.get_mut().shortcut()
    }

    fn run_here(&mut self, pool: &Pool, lane: Lane) -> Option<Result<W::Output>> {
        let (options, work) = (&self.options, self.work.get_mut());
        let stopwatch = Stopwatch::start();
        let result = pool.with_free(lane, options.job_kind, |connection| {
            options.run(work, connection)
        })?;
        let elapsed = stopwatch.elapsed();
        if pool.is_slow(options.job_kind, elapsed) {
            options.report_slow(work.label(), elapsed);
        }
        Some(result)
    }

    fn deadline(&self) -> Option<Instant> {
        self.options.deadline
    }

    fn label(&self, error: Error) -> Error {
        error.in_sql(self.work.lock().label())
    }

    #[inline]
    fn is_finished(&self) -> bool {
        self.is_finished.load(Ordering::Acquire)
    }

    fn take(&self, waker: &Waker) -> Option<Result<W::Output>> {
        let mut outcome = self.outcome.lock();
        if self.is_finished() {
            return outcome.result.take();
        }
        outcome.waker = Some(waker.clone());
        None
    }
}
