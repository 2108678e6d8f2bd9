//! Takes one task through the pool, from the caller's side.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use futures_timer::Delay;

use super::detached;
use super::engine::Engine;
use super::opaque::Opaque;
use super::pool::{JobKind, Lane, NestedWait, Priority, TaskHandle};
use crate::error::{Error, ErrorKind, Result};

/// After this many calls that never had to wait, one yields, so that other tasks get their turn.
/// On tokio, the task's own budget runs out sooner.
const CALLS_BETWEEN_YIELDS: u8 = 192;

thread_local! {
    static CALLS_SINCE_YIELD: Cell<u8> = const { Cell::new(0) };
}

/// Dropping it takes a queued task back, and interrupts a running read.
pub(crate) struct Ticket<T> {
    engine: Opaque<Arc<Engine>>,
    lane: Lane,
    priority: Priority,
    task: Arc<dyn TaskHandle<T>>,
    stage: Stage,
    /// A result that needed no worker, kept while the caller yields.
    early: Option<Box<Result<T>>>,
    /// Whether the pool counts it among its callers.
    is_counted: bool,
    /// Set only while it waits under a deadline.
    alarm: Option<Delay>,
    /// Set if the call was made from code that runs on one of the pool's own connections.
    nested: Opaque<Option<Box<NestedWait>>>,
}

#[derive(PartialEq)]
enum Stage {
    New,
    Started,
    Done,
}

impl<T> Ticket<T> {
    #[inline]
    pub(crate) fn new(
        engine: Arc<Engine>,
        lane: Lane,
        priority: Priority,
        task: Arc<dyn TaskHandle<T>>,
    ) -> Self {
        Self {
            engine: Opaque::new(engine),
            lane,
            priority,
            task,
            stage: Stage::New,
            early: None,
            is_counted: false,
            alarm: None,
            nested: Opaque::new(None),
        }
    }

    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<T>> {
        assert!(
            self.stage != Stage::Done,
            "a call was polled after it finished"
        );
        let result = match self.stage {
            Stage::New if detached::is_polling_detached() => self.start(false),
            Stage::New if crate::driver::thread::is_blocking() => self.start(true),
            Stage::New => {
                let result = self.start(false);
                // Yield only after the task is queued, or a later write could overtake it.
                if (result.is_some() || self.task.is_finished()) && take_turn(cx).is_pending() {
                    self.early = result.map(Box::new);
                    // It still counts as a caller while it yields, so that other callers do not spin.
                    self.set_counted(true);
                    return Poll::Pending;
                }
                result
            }
            _ => self.early.take().map(|result| *result),
        };
        let result = match result.or_else(|| self.task.take(cx.waker())) {
            Some(result) => result,
            None => {
                CALLS_SINCE_YIELD.set(0);
                let error = ready!(self.poll_alarm(cx));
                Err(self.task.label(error))
            }
        };
        (self.stage, self.alarm, *self.nested) = (Stage::Done, None, None);
        self.set_counted(false);
        Poll::Ready(result)
    }

    /// Returns the result, if the task does not get as far as the pool.
    #[inline]
    fn start(&mut self, is_blocking: bool) -> Option<Result<T>> {
        self.stage = Stage::Started;
        let task = Arc::get_mut(&mut self.task).expect("a task is shared only once it is queued");
        if let Some(output) = task.shortcut() {
            return Some(Ok(output));
        }
        // A paced read would wait for the very thread that runs it.
        if is_blocking
            && task.job_kind() != JobKind::PacedRead
            && let Some(result) = task.run_here(&self.engine.pool, self.lane)
        {
            return Some(result);
        }
        self.set_counted(true);
        let pool = &self.engine.pool;
        match pool.submit_call(self.lane, self.priority, self.task.clone()) {
            Ok(true) if !detached::is_polling_detached() => {
                pool.spin_for(|| self.task.is_finished())
            }
            Ok(_) => {}
            Err(error) => return Some(Err(self.task.label(error))),
        }
        None
    }

    #[inline]
    fn set_counted(&mut self, is_counted: bool) {
        if std::mem::replace(&mut self.is_counted, is_counted) != is_counted {
            self.engine.pool.count_caller(is_counted);
        }
    }

    /// Ends with an error if the task has waited too long to start. Once it has started, only
    /// its worker knows whether it wrote, so the worker answers.
    fn poll_alarm(&mut self, cx: &mut Context<'_>) -> Poll<Error> {
        let pool = &self.engine.pool;
        if self.nested.is_none() && !detached::is_polling_detached() {
            *self.nested = NestedWait::begin(pool).map(Box::new);
            let is_stuck = (self.nested.as_ref()).is_some_and(|wait| wait.blocks(self.lane));
            if is_stuck && pool.withdraw(self.lane, &*self.task) {
                return Poll::Ready(waits_for_itself());
            }
        }
        match self.deadline_error(cx).or_else(|| self.stall_error()) {
            Some(error) if self.engine.pool.withdraw(self.lane, &*self.task) => Poll::Ready(error),
            _ => Poll::Pending,
        }
    }

    /// Until there is one, the task is woken at its deadline.
    fn deadline_error(&mut self, cx: &mut Context<'_>) -> Option<Error> {
        let left = (self.task.deadline()?).saturating_duration_since(Instant::now());
        let is_late = left.is_zero()
            || Pin::new(self.alarm.get_or_insert_with(|| Delay::new(left)))
                .poll(cx)
                .is_ready();
        let message = "the query passed its deadline before it could start";
        is_late.then(|| Error::new(ErrorKind::Timeout, message))
    }

    /// Until there is one, the pool's watchdog looks out for it.
    fn stall_error(&self) -> Option<Error> {
        let (pool, patience) = (&self.engine.pool, self.engine.config.wait_timeout);
        // A transaction that is queued later can overtake a background task.
        let can_stall = (pool.has_holders() || self.priority == Priority::Background)
            && !matches!(self.lane, Lane::Session(_));
        if !can_stall {
            return None;
        }
        pool.watch_for_stalls();
        if pool.stalled_for(self.lane) < patience {
            return None;
        }
        let message = match self.lane {
            Lane::Write => format!(
                "a transaction has held the writer idle for {patience:?}; end it before you \
                 await anything else, and in the task that holds it write through `&mut tx` and \
                 not `&db`"
            ),
            _ => format!(
                "snapshots, `fetch` streams or SQL functions have held every reader for {patience:?}; drop them \
                 sooner, or raise `Builder::readers`"
            ),
        };
        Some(Error::new(ErrorKind::Timeout, message))
    }
}

impl<T> Drop for Ticket<T> {
    #[inline]
    fn drop(&mut self) {
        if self.stage == Stage::Started {
            self.engine.pool.cancel(self.lane, &*self.task);
        }
        self.set_counted(false);
    }
}

pub(crate) fn waits_for_itself() -> Error {
    Error::misuse(
        "this call was made inside `with_connection`, a transaction's closure or an SQL function, \
         and needs the connection which that is running on; use that connection, as with \
         `&mut tx`, or `start` the call and do not wait for it there",
    )
}

fn take_turn(cx: &mut Context<'_>) -> Poll<()> {
    let calls = CALLS_SINCE_YIELD.replace(0);
    // Unlike a task that wakes itself, this disturbs no other thread of the runtime.
    ready!(tokio::task::coop::poll_proceed(cx)).made_progress();
    if calls == CALLS_BETWEEN_YIELDS {
        cx.waker().wake_by_ref();
        return Poll::Pending;
    }
    CALLS_SINCE_YIELD.set(calls + 1);
    Poll::Ready(())
}
