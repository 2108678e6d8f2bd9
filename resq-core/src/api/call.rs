//! The future that every operation returns.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use tokio::sync::oneshot;

use super::started::Started;
use crate::driver::engine::Engine;
use crate::driver::pool::{JobKind, Lane, Priority, Task, Work};
use crate::driver::ticket::Ticket;
use crate::error::{Error, Result, catch_panic};

/// An operation on the database: `.await` it on any executor, or [`wait`](Self::wait) for it.
/// Either gives a `Result<T, E>`.
///
/// Nothing happens until then, unless you [`start`](Self::start) it. Dropping it is harmless: a
/// write happens wholly or not at all, and a running read is interrupted.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let add = |name: &str| resq::query!("INSERT INTO users (name) VALUES (:name)").execute(&db);
/// drop(add("Ada")); // never ran
/// add("Bea").await?;
/// assert_eq!(resq::query!(String, "SELECT name FROM users").fetch_all(&db).await?, ["Bea"]);
/// # Ok(()) }
/// ```
///
/// The method that makes a call says how it fails, and [`Database`](crate::Database#errors) lists
/// the errors that any call can give. `E` is other than [`Error`] only for a [transaction's
/// closure](crate::Database::transaction).
#[must_use = "a call does nothing until you `.await` it or `.wait()` for it"]
pub struct Call<'a, T, E = Error>(Inner<'a, T, E>);

enum Inner<'a, T, E> {
    Task(Ticket<T>),
    Steps(Pin<Box<dyn Future<Output = Result<T, E>> + Send + 'a>>),
}

impl<'a, T, E: From<Error>> Call<'a, T, E> {
    /// Blocks this thread until the operation is done. Statements run on this thread when a
    /// connection is free, so do not call it from async code.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&db).wait()?, 0);
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// If you must block inside a tokio task, use this and not another executor's `block_on`, which
    /// would hang once tokio's budget for the task is spent.
    #[inline]
    pub fn wait(self) -> Result<T, E> {
        crate::driver::thread::block_on(self)
    }

    pub(crate) fn steps(steps: impl Future<Output = Result<T, E>> + Send + 'a) -> Self {
        Self(Inner::Steps(Box::pin(steps)))
    }
}

impl<T> Call<'_, T> {
    #[inline]
    pub(crate) fn task(
        engine: Arc<Engine>,
        (lane, priority): (Lane, Priority),
        job_kind: JobKind,
        deadline: Option<Instant>,
        work: impl Work<Output = T>,
    ) -> Self {
        let task = Task::new(work, job_kind, deadline);
        Self(Inner::Task(Ticket::new(engine, lane, priority, task)))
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

impl<T: Send + 'static, E: From<Error> + fmt::Display + Send + 'static> Call<'static, T, E> {
    /// Queues the call now, behind those that were started before it, and returns at once. It
    /// needs no async runtime.
    ///
    /// The call runs even if the handle is dropped, and [`Database::close`](crate::Database::close)
    /// waits for it. A program that ends without `close` loses the calls that are still queued. A
    /// failure that nobody collects is logged as a `tracing` error. A call on a transaction or a
    /// snapshot borrows it, and so cannot be started.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// # resq::query!("INSERT INTO teams VALUES (1, '')").execute(&db).wait()?;
    /// // One write for each keystroke, and the last one stays.
    /// let [.., last] = ["r", "re", "red"].map(|name| {
    ///     resq::query!("UPDATE teams SET name = :name WHERE id = 1").execute(&db).start()
    /// });
    /// last.wait()?;
    /// assert_eq!(resq::query!(String, "SELECT name FROM teams").fetch_one(&db).wait()?, "red");
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn start(self) -> Started<T, E> {
        Started::new(self)
    }
}

impl<T, E: From<Error>> Future for Call<'_, T, E> {
    type Output = Result<T, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        match &mut self.get_mut().0 {
            Inner::Task(ticket) => ticket.poll(cx).map_err(E::from),
            Inner::Steps(steps) => steps.as_mut().poll(cx),
        }
    }
}

impl<T, E> fmt::Debug for Call<'_, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}
