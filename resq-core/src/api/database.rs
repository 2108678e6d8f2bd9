//! The handle that a program holds.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::backup::{BackupProgress, backup};
use super::builder::Builder;
use super::call::Call;
use super::closure;
use super::executor::{Executor, Handle, IntoTarget};
use super::live_query::Live;
use super::query::{Query, batch};
use super::stats::Stats;
use super::subscription::Subscription;
use super::target::Target;
use super::transaction::{Snapshot, Transaction};
use crate::connection::{Connection, Done};
use crate::driver::engine::Engine;
use crate::driver::pool::Priority;
use crate::driver::ticket::waits_for_itself;
use crate::error::Error;

/// An open SQLite file: one writer, a pool of readers, and the streams on them.
///
/// A clone is a reference count. The file closes with [`close`](Self::close), or in the
/// background once the last handle, call and subscription is dropped.
#[derive(Clone)]
pub struct Database {
    pub(crate) engine: Arc<Engine>,
    pub(crate) priority: Priority,
}

impl Database {
    /// Settings for opening, migrations among them.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Opens a file with the default settings, and creates it if need be.
    pub fn open(path: impl AsRef<Path>) -> Call<'static, Self> {
        Self::builder().open(path)
    }

    /// Opens a new file that is deleted when the database closes.
    pub fn open_temporary() -> Call<'static, Self> {
        Self::builder().open_temporary()
    }

    /// The file, as an absolute path. Do not open it or its `-shm` file with [`std::fs`] in this
    /// process: closing either drops SQLite's locks.
    pub fn path(&self) -> &Path {
        &self.engine.config.path
    }

    /// The same database, for work that nobody is watching, such as a sync or an import.
    ///
    /// Calls on this handle keep their own order, and give way to calls on the others. One that has
    /// given way for a tenth of a second runs next, so they never starve. A call that has begun is
    /// not interrupted, and a transaction is one call: keep each as short as an edit may wait.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let sync = db.background();
    /// for page in [["Ada", "Bea"], ["Cy", "Dan"]] {
    ///     let rows = page.map(|name| resq::query!("INSERT INTO users (name) VALUES (:name)"));
    ///     sync.batch(rows).start();
    /// }
    /// // This does not wait for the pages that are still queued.
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).wait()?;
    /// # db.close().wait()?;
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn background(&self) -> Self {
        Self {
            engine: Arc::clone(&self.engine),
            priority: Priority::Background,
        }
    }

    /// Starts a write transaction, once the writes queued before it are done.
    pub fn begin(&self) -> Call<'static, Transaction<'static>> {
        Transaction::begin_on(self.into_target())
    }

    /// Runs `work` in a write transaction, which commits if it gives `Ok` and rolls back if it
    /// gives `Err`.
    ///
    /// The closure runs whole on the thread that has the writer, so its queries cost less than
    /// those after [`begin`](Self::begin). For the same reason it owns what it captures.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// use resq::query;
    ///
    /// let name = String::from("Ada");
    /// let team = db.transaction(async move |mut tx| {
    ///     let team = query!(i64, "INSERT INTO teams (name) VALUES ('red') RETURNING id");
    ///     let team = team.fetch_one(&mut tx).await?;
    ///     query!("INSERT INTO users (name, team) VALUES (:name, :team)").execute(&mut tx).await?;
    ///     Ok::<_, resq::Error>(team)
    /// });
    /// assert_eq!(team.await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// It gives the closure's error, or one of resq's converted to `E`: a failure to begin or to
    /// commit, [`Panic`](crate::ErrorKind::Panic) if the closure panics, or
    /// [`Timeout`](crate::ErrorKind::Timeout) if it awaits anything but its queries for longer
    /// than [`Builder::wait_timeout`]. After any of them, nothing is written.
    pub fn transaction<T, E>(
        &self,
        work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Call<'static, T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        closure::transaction(self.into_target(), work)
    }

    /// Fixes the latest committed state, for several reads that must agree.
    pub fn snapshot(&self) -> Call<'static, Snapshot> {
        Snapshot::open(Arc::clone(&self.engine), self.priority)
    }

    /// Runs every query in one transaction, or none. It takes what `query!` and
    /// [`sql`](crate::sql) give, and uses the iterator up before it returns.
    pub fn batch<T: 'static>(
        &self,
        queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    ) -> Call<'static, Done> {
        batch(self, queries)
    }

    /// Runs several statements on the writer, up to the first that fails. They may BEGIN and
    /// COMMIT; a transaction left open is rolled back and reported.
    pub fn execute_script(&self, script: impl Into<String>) -> Call<'static, ()> {
        let script = script.into();
        self.into_target()
            .exclusive("script", move |writer| writer.execute_script(&script))
    }

    /// Subscribes to a tuple of `stream!` queries. Each item comes from one snapshot, so its parts
    /// never disagree.
    pub fn subscribe<L: Live>(&self, queries: L) -> Subscription<L::Item> {
        Subscription::new(Arc::clone(&self.engine), queries)
    }

    /// Lends the writer's connection to `work`, which may run on another thread. Afterwards every
    /// stream runs again, and a transaction left open is rolled back and reported.
    ///
    /// The types here are [`rusqlite`]'s, and follow its versions.
    pub fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Call<'static, T> {
        self.into_target()
            .exclusive("with_connection", |writer| writer.with_raw(work))
    }

    /// Copies one committed state of the main file to `path`, on a reader, while writes go on.
    ///
    /// The copy appears, replacing any older file, only once it is complete and on the disk. It
    /// has the database's key. Dropping the call abandons it.
    pub fn backup(&self, path: impl AsRef<Path>) -> Call<'static, ()> {
        self.backup_with_progress(path, |_| {})
    }

    /// [`backup`](Self::backup), calling `on_progress` after each step, on the thread that copies.
    pub fn backup_with_progress(
        &self,
        path: impl AsRef<Path>,
        on_progress: impl FnMut(BackupProgress) + Send + 'static,
    ) -> Call<'static, ()> {
        backup(self, path.as_ref().to_owned(), on_progress)
    }

    /// Moves every commit from the write-ahead log into the file, and empties the log. resq keeps
    /// the log small without this.
    ///
    /// Writes wait while it waits for older reads, up to [`Builder::busy_timeout`]. Then it fails
    /// with [`ErrorKind::Busy`](crate::ErrorKind::Busy).
    pub fn checkpoint(&self) -> Call<'static, ()> {
        self.into_target()
            .exclusive("checkpoint", Connection::checkpoint)
    }

    /// Stops what resq does by the clock, as a mobile app must in the background: looking for other
    /// processes' commits, and spinning between calls. It applies to every clone.
    ///
    /// Everything still works. Only another process's commit reaches streams late: at the next write,
    /// subscription or [`fresh`](Subscription::fresh), or at [`resume_polling`](Self::resume_polling).
    ///
    /// ```
    /// # let db = resq::Database::open_temporary().wait()?;
    /// db.pause_polling(); // the app leaves the screen
    /// db.resume_polling(); // it comes back
    /// # Ok::<_, resq::Error>(())
    /// ```
    pub fn pause_polling(&self) {
        self.engine.streams.pause_polling(true);
    }

    /// Undoes [`pause_polling`](Self::pause_polling), and looks for other processes' commits at once.
    pub fn resume_polling(&self) {
        self.engine.streams.pause_polling(false);
    }

    /// Counters and sizes, for monitoring.
    pub fn stats(&self) -> Stats {
        Stats::of(&self.engine)
    }

    /// Refuses new calls, finishes the queued ones, gives each stream its last item and ends it,
    /// and closes the file, for every clone.
    ///
    /// Snapshots and `fetch` streams are cut off. An open transaction may finish, but is rolled
    /// back once it has been idle for [`Builder::wait_timeout`].
    ///
    /// # Errors
    /// If the write-ahead log cannot be moved into the main file, as on a full disk. No commit is
    /// lost, so long as the `-wal` file stays with the database.
    pub fn close(&self) -> Call<'static, ()> {
        let engine = Arc::clone(&self.engine);
        Call::steps(async move {
            let refuse_own_wait = || {
                let is_stuck = !crate::driver::detached::is_polling_detached()
                    && engine.pool.is_used_by_this_thread();
                is_stuck.then(waits_for_itself).map_or(Ok(()), Err)
            };
            refuse_own_wait()?;
            let mut closed = std::pin::pin!(engine.close()?);
            // A started call can begin on one thread, and be waited for on another.
            std::future::poll_fn(|cx| {
                refuse_own_wait()?;
                closed.as_mut().poll(cx)
            })
            .await
        })
    }
}

/// A call on a database borrows nothing, so it can have any lifetime.
macro_rules! executors {
    ($($(#[$doc:meta])* $reference:ty,)*) => {$(
        $(#[$doc])*
        impl Executor<'_> for $reference {}

        impl<'a> IntoTarget<'a> for $reference {
            #[inline]
            fn into_target(self) -> Target<'a> {
                Target::database(Arc::clone(&self.engine), self.priority)
            }
        }

        impl Handle for $reference {
            #[inline]
            fn as_target(&self) -> Target<'_> {
                (*self).into_target()
            }
        }
    )*};
}

executors! {
    &Database,
    /// So that `&db` also works where `db` is already a reference.
    &&Database,
    /// For a program that shares its database that way, though a clone would do.
    &Arc<Database>,
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database")
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}
