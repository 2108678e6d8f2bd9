//! A call that runs whether or not anyone waits for it.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::sync::oneshot;

use super::call::Call;
use crate::driver::detached::Detached;
use crate::error::{Error, Result};

/// A call that [`Call::start`] has queued. `.await` it or [`wait`](Self::wait) for its result, or
/// drop it: the call runs either way, and a failure that nobody collects is logged. The result, errors
/// included, is what awaiting the call itself would have given.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let saving = resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).start();
/// // The write goes on while the program does something else.
/// assert_eq!(saving.await?.rows_affected, 1);
/// # Ok(()) }
/// ```
pub struct Started<T, E = Error> {
    /// `None` once the result has been given.
    answer: Option<oneshot::Receiver<Uncollected<T, E>>>,
    call: Arc<Detached>,
}

/// Logs a failure that is dropped with it.
struct Uncollected<T, E> {
    result: Option<Result<T, E>>,
    log: fn(&E),
}

impl<T, E> Drop for Uncollected<T, E> {
    fn drop(&mut self) {
        if let Some(Err(error)) = &self.result {
            (self.log)(error);
        }
    }
}

impl<T: Send + 'static, E: From<Error> + fmt::Display + Send + 'static> Started<T, E> {
    pub(super) fn new(call: Call<'static, T, E>) -> Self {
        let (sender, answer) = oneshot::channel();
        let log = |error: &E| tracing::error!(target: "resq", %error, "a started call failed");
        Self {
            answer: Some(answer),
            call: Detached::start(async move {
                let result = Some(call.await);
                drop(sender.send(Uncollected { result, log }));
            }),
        }
    }
}

impl<T, E: From<Error>> Started<T, E> {
    /// Blocks this thread until the call is done, and gives its result. Do not use it in async
    /// code.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let add = || resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).start();
    /// let (first, second) = (add(), add());
    /// assert_eq!(second.wait().unwrap_err().kind(), resq::ErrorKind::UniqueViolation);
    /// assert!(first.wait().is_ok());
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If [`finished`](Self::finished) has given the result already.
    pub fn wait(self) -> Result<T, E> {
        crate::driver::thread::block_on(self)
    }

    /// The result if the call is done, without waiting. It is given once, and `None` from then on.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let mut saving = resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).start();
    ///
    /// // In a user interface, look once in each frame.
    /// let done = loop {
    ///     if let Some(result) = saving.finished() {
    ///         break result?;
    ///     }
    /// };
    /// assert_eq!(done.rows_affected, 1);
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn finished(&mut self) -> Option<Result<T, E>> {
        match self.answer.as_mut()?.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => None,
            answer => Some(self.collect(answer.ok())),
        }
    }

    fn collect(&mut self, answer: Option<Uncollected<T, E>>) -> Result<T, E> {
        self.answer = None;
        let result = answer.and_then(|mut answer| answer.result.take());
        result.unwrap_or_else(|| Err(Error::closed().into()))
    }
}

impl<T, E: From<Error>> Future for Started<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        if crate::driver::pool::thread_uses_any_connection() {
            self.call.poll_for_waiter();
        }
        let answer = (self.answer.as_mut()).expect("a started call was polled after it finished");
        let answer = ready!(Pin::new(answer).poll(cx));
        Poll::Ready(self.collect(answer.ok()))
    }
}

impl<T, E> fmt::Debug for Started<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Started").finish_non_exhaustive()
    }
}
