//! The future that every operation returns.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use tokio::sync::oneshot;

use crate::driver::engine::Engine;
use crate::driver::pool::{JobKind, Lane, Task, Work};
use crate::driver::ticket::Ticket;
use crate::error::{Error, Result, catch_panic};

/// An operation on the database: `.await` it on any executor, or [`wait`](Self::wait) for it.
///
/// Nothing happens until then. Dropping it is harmless: a write happens wholly or not at all,
/// and a running read is interrupted.
#[must_use = "a call does nothing until you `.await` it or `.wait()` for it"]
pub struct Call<'a, T>(Inner<'a, T>);

enum Inner<'a, T> {
    Task(Ticket<T>),
    Steps(Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>),
}

impl<'a, T> Call<'a, T> {
    /// Blocks this thread until the operation is done. Statements run on this thread when a
    /// connection is free, so do not call it from async code.
    #[inline]
    pub fn wait(self) -> Result<T> {
        crate::driver::thread::block_on(self)
    }

    #[inline]
    pub(crate) fn task(
        engine: Arc<Engine>,
        lane: Lane,
        job_kind: JobKind,
        deadline: Option<Instant>,
        work: impl Work<Output = T>,
    ) -> Self {
        Self(Inner::Task(Ticket::new(
            engine,
            lane,
            Task::new(work, job_kind, deadline),
        )))
    }

    pub(crate) fn steps(steps: impl Future<Output = Result<T>> + Send + 'a) -> Self {
        Self(Inner::Steps(Box::pin(steps)))
    }

    /// Work that needs no connection of the pool. It runs to its end even if the call is dropped.
    pub(crate) fn on_thread(
        name: &'static str,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Self
    where
        T: Send + 'static,
    {
        Self::steps(async move {
            let (sender, receiver) = oneshot::channel();
            crate::driver::thread::spawn(name, move || {
                let _ = sender.send(catch_panic(work));
            })?;
            receiver.await.unwrap_or_else(|_| Err(Error::closed()))
        })
    }
}

impl<T> Future for Call<'_, T> {
    type Output = Result<T>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T>> {
        match &mut self.get_mut().0 {
            Inner::Task(ticket) => ticket.poll(cx),
            Inner::Steps(steps) => steps.as_mut().poll(cx),
        }
    }
}

impl<T> fmt::Debug for Call<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
