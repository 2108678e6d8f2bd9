//! One subscriber's view of a live query.

use std::any::TypeId;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::call::Call;
use super::live_query::Live;
use crate::driver::callbacks::Callback;
use crate::driver::engine::Engine;
use crate::driver::streams::SharedStream;
use crate::error::{Error, Result};
use crate::live::Watching;
use crate::live::broadcast::{Broadcast, Item, Receiver};
use crate::live::protocol::SubscriberId;

/// The results of a live query, as they change.
///
/// The first item includes every write that had returned before the subscription. Later items are
/// committed states, in order, each different from the last; a slow consumer skips to the newest.
/// An error is an item, and the stream goes on. It ends when the database is closed.
///
/// Async code waits for items with [`next`](Self::next). A user interface takes
/// [`latest`](Self::latest) in each frame, and asks for a frame in [`on_change`](Self::on_change).
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
/// assert!(names.next().await.unwrap()?.is_empty());
/// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// assert_eq!(names.next().await.unwrap()?, ["Ada"]);
/// # Ok(()) }
/// ```
///
/// To keep one in a struct, name its item: `Subscription<Rows<User>>` for a list,
/// `Subscription<User>` after `one`, or `Subscription<Option<User>>` after `optional`. It keeps its
/// database open, and dropping it unsubscribes. [Streams](manual/streams/index.html) is the guide.
///
/// # Limits
///
/// | Case | What happens |
/// |---|---|
/// | The query calls `random()`, `date('now')`, or a function of yours with outside state | The passing of time runs nothing. The query runs when its tables change, for each new subscriber, and for [`fresh`](Self::fresh). |
/// | It reads a virtual table over data outside the file | A change to that data runs nothing. |
/// | It reads attached files | SQLite commits and snapshots each file separately, so an item can show one file's part of a transaction before another's. |
/// | It reads a temporary table | It fails, since those exist only on the writer's connection. |
/// | It has no `ORDER BY` | `ANALYZE` can give connections different plans, and so different orders of the same rows. |
/// | An argument cannot be encoded, such as NaN | The error is the only item, and the stream ends. |
/// | A `PartialEq` overlooks a change | No item is given, but `fresh`, `latest` and new subscribers get the new rows. |
///
/// # Where streams run
///
/// Quick streams run on a thread and connection of their own. A run there is stopped after 10 ms
/// and moved to the pool. Slower streams use at most half of the pool's readers, so they hold up
/// neither quick streams nor one-off reads. With `readers(1)`, they share that reader with one-off
/// reads. They wait for a reader without a timeout, so do not await one while your snapshots hold
/// them all.
///
/// Your own code cannot be stopped like that. An SQL function, a waker, or a row's decoding,
/// `PartialEq` or `Drop` that blocks can delay other streams until it returns. A panic in any of
/// them harms no other stream.
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription<V> {
    engine: Arc<Engine>,
    source: Source,
    callback: Option<Callback>,
    _item: PhantomData<fn() -> V>,
}

enum Source {
    Stream(Arc<SharedStream>, Receiver),
    /// It could not start, and this error is its one item.
    Failed {
        error: Error,
        is_given: bool,
    },
    /// The database had closed before.
    Closed,
}

impl Source {
    fn new<L: Live>(engine: &Engine, live: L) -> Self {
        match (engine.streams).subscribe(TypeId::of::<L>(), live.into_parts()) {
            Ok(Some((stream, subscriber))) => Self::Stream(stream, Receiver::new(subscriber)),
            Ok(None) => Self::Closed,
            Err(error) => Self::Failed {
                error,
                is_given: false,
            },
        }
    }

    /// Returns the waker of the task that was waiting for an item.
    fn leave(&self, engine: &Engine) -> Option<Waker> {
        let Self::Stream(stream, receiver) = self else {
            return None;
        };
        engine.streams.unsubscribe(stream);
        stream.broadcast.forget(receiver.id)
    }
}

impl<V: Clone + 'static> Subscription<V> {
    pub(crate) fn new(engine: Arc<Engine>, live: impl Live<Item = V>) -> Self {
        Self {
            source: Source::new(&engine, live),
            engine,
            callback: None,
            _item: PhantomData,
        }
    }

    /// The next item, or `None` once the database has closed. Dropping the future loses nothing.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// db.close().await?;
    ///
    /// let mut shown = 0;
    /// while let Some(count) = users.next().await {
    ///     shown = count?;
    /// }
    /// assert_eq!(shown, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// An item is an error if the query failed, or if a row did not fit its type. The stream goes
    /// on after that.
    pub async fn next(&mut self) -> Option<Result<V>> {
        poll_fn(|cx| self.poll_item(cx)).await
    }

    /// [`next`](Self::next) for a program with no async runtime.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// assert_eq!(users.blocking_next().unwrap()?, 0);
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn blocking_next(&mut self) -> Option<Result<V>> {
        crate::driver::thread::block_on(self.next())
    }

    /// The result now, changed or not. It includes every write that has returned, and
    /// [`next`](Self::next) goes on from it.
    ///
    /// A write that was only [started](Call::start) may be missing, so wait for its handle first.
    ///
    /// It does not wait for `min_interval`. It runs the query only if a commit may have changed the
    /// result, or if that depends on more than the database, as with `date('now')`. It fails with
    /// the query's error, or with [`ErrorKind::Closed`](crate::ErrorKind::Closed).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(names.fresh().await?, ["Ada"]);
    /// # Ok(()) }
    /// ```
    pub fn fresh(&mut self) -> Call<'_, V> {
        Call::steps(async move {
            let (stream, receiver) = match &mut self.source {
                Source::Stream(stream, receiver) => (stream, receiver),
                Source::Failed { error, is_given } => {
                    *is_given = true;
                    return Err(error.clone());
                }
                Source::Closed => return Err(Error::closed()),
            };
            // A new subscriber's first item is just what is wanted.
            let id = (self.engine.streams.visit(stream)).ok_or_else(Error::closed)?;
            let (mut visitor, _forget) = (Receiver::new(id), Forget(&stream.broadcast, id));
            let item = poll_fn(|cx| visitor.poll(&stream.broadcast, cx.waker())).await;
            let item = item.ok_or_else(Error::closed)?;
            receiver.skip_to(visitor);
            typed(item)
        })
    }

    /// The newest item so far, without waiting; `None` until there is a first. It runs no SQL, and
    /// takes nothing away from [`next`](Self::next). After the database has closed, it keeps giving
    /// the last item.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// # users.fresh().await?;
    /// let label = match users.latest() {
    ///     Some(Ok(count)) => format!("{count} users"),
    ///     Some(Err(error)) => error.to_string(),
    ///     None => "Loading".to_owned(),
    /// };
    /// # assert_eq!(label, "0 users");
    /// # Ok(()) }
    /// ```
    pub fn latest(&self) -> Option<Result<V>> {
        match &self.source {
            Source::Stream(stream, receiver) => stream.broadcast.latest(receiver.id).map(typed),
            Source::Failed { error, .. } => Some(Err(error.clone())),
            Source::Closed => None,
        }
    }

    /// Calls `callback` after [`latest`](Self::latest) has changed, and once if there already is an
    /// item. It replaces any earlier callback, and lasts through [`switch`](Self::switch).
    ///
    /// Calls come on a background thread, one at a time, and one call can stand for several items.
    /// A callback that blocks or panics affects nothing else, and is called again for later items.
    ///
    /// It is not called when the database closes.
    ///
    /// ```
    /// # fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let (repaint, frames) = std::sync::mpsc::channel();
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// users.on_change(move || _ = repaint.send(()));
    /// frames.recv().unwrap();
    /// assert_eq!(users.latest().unwrap()?, 0);
    /// # Ok(()) }
    /// ```
    pub fn on_change(&mut self, callback: impl FnMut() + Send + 'static) {
        self.callback = Some(Callback::new(callback));
        self.listen();
    }

    fn listen(&self) {
        let Some(waker) = self.callback.as_ref().map(Callback::waker) else {
            return;
        };
        match &self.source {
            Source::Stream(stream, receiver) => stream.broadcast.listen(receiver.id, &waker),
            Source::Failed { .. } => waker.wake(),
            Source::Closed => {}
        }
    }

    /// Follows another query from now on: other arguments or other SQL, with the same type of item.
    ///
    /// No item of the old query follows, so [`latest`](Self::latest) is `None` until the new one
    /// has its first. That item is given even if it equals the last, and so is any error.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada'), ('Bea')").execute(&db).await?;
    /// let first = |n: i64| resq::stream!(String, "SELECT name FROM users ORDER BY name LIMIT :n");
    /// let mut names = first(1).subscribe(&db);
    /// names.switch(first(2));
    /// assert_eq!(names.next().await.unwrap()?, ["Ada", "Bea"]);
    /// # Ok(()) }
    /// ```
    pub fn switch(&mut self, query: impl Live<Item = V>) {
        // The new one starts first, so that a switch to the same query keeps its result.
        let old = std::mem::replace(&mut self.source, Source::new(&self.engine, query));
        let waiting_task = old.leave(&self.engine);
        self.listen();
        waiting_task.into_iter().for_each(Waker::wake);
    }

    /// Which changes run the query again. It is known once the first item has arrived.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
    /// names.next().await;
    /// assert_eq!(names.watching().unwrap().tables[0].name, "users");
    /// # Ok(()) }
    /// ```
    pub fn watching(&self) -> Option<Watching> {
        let Source::Stream(stream, _) = &self.source else {
            return None;
        };
        let (requests, reads) = stream.watched();
        let maintenance = || self.engine.streams.maintenance(stream);
        (!reads.is_empty()).then(|| Watching::of(&requests, &reads, maintenance()))
    }

    pub(crate) fn poll_item(&mut self, cx: &Context<'_>) -> Poll<Option<Result<V>>> {
        match &mut self.source {
            Source::Stream(stream, receiver) => {
                (receiver.poll(&stream.broadcast, cx.waker())).map(|item| item.map(typed))
            }
            Source::Failed { error, is_given } => {
                Poll::Ready((!std::mem::replace(is_given, true)).then(|| Err(error.clone())))
            }
            Source::Closed => Poll::Ready(None),
        }
    }
}

/// Takes the waker of an abandoned `fresh` off its stream.
struct Forget<'a>(&'a Broadcast, SubscriberId);

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        self.0.forget(self.1);
    }
}

fn typed<V: Clone + 'static>(item: Item) -> Result<V> {
    let value = item?;
    Ok(V::clone(
        value
            .downcast_ref()
            .expect("streams are keyed by their type"),
    ))
}

impl<V: Clone + 'static> futures_core::Stream for Subscription<V> {
    type Item = Result<V>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<V>>> {
        self.get_mut().poll_item(cx)
    }
}

impl<V> Drop for Subscription<V> {
    fn drop(&mut self) {
        self.source.leave(&self.engine);
    }
}

impl<V> fmt::Debug for Subscription<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
