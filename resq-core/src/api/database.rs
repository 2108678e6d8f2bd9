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
/// Open it once, and clone the handle wherever you need it: a clone is a reference count. Queries
/// take it as `&db`.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
/// use resq::{Database, query};
///
/// let db = Database::builder().migrations(resq::migrations!()).open("app.db").await?;
/// let task = tokio::spawn({
///     let db = db.clone();
///     async move { query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await }
/// });
/// task.await.unwrap()?;
/// assert_eq!(query!(String, "SELECT name FROM users").fetch_all(&db).await?, ["Ada"]);
/// db.close().await?;
/// # Ok(()) }
/// ```
///
/// The file closes with [`close`](Self::close), or in the background once the last handle, call and
/// subscription is dropped. [Production](manual/production/index.html) covers durability and the
/// order of calls.
///
/// # Errors
///
/// Besides its own errors, any call can fail with one of these.
///
/// | Kind | Cause |
/// |---|---|
/// | [`Closed`](crate::ErrorKind::Closed) | The database has been closed. |
/// | [`Busy`](crate::ErrorKind::Busy) | Another process held the write lock past [`Builder::busy_timeout`]. |
/// | [`Timeout`](crate::ErrorKind::Timeout) | An idle transaction or snapshot kept it waiting past [`Builder::wait_timeout`]. |
/// | [`Overloaded`](crate::ErrorKind::Overloaded) | The queue is at [`Builder::queue_limit`]. |
/// | [`Misuse`](crate::ErrorKind::Misuse) | It comes from inside an SQL function or a closure, and needs the very connection that runs that code. |
/// | [`Full`](crate::ErrorKind::Full), [`Io`](crate::ErrorKind::Io), [`Corrupt`](crate::ErrorKind::Corrupt) | The disk or the file has failed. |
///
/// # Limits
///
/// - Up to 64 single writes that are already waiting share one commit, and none returns before that
///   commit. A write there may be undone and run again.
/// - BEGIN, SAVEPOINT and ATTACH are refused as queries. So are `last_insert_rowid()`, `changes()`
///   and `total_changes()` outside a transaction. [`execute_script`](Self::execute_script) may use
///   them all.
/// - Inside a transaction, as in SQLite itself, a statement that fails on the type of a STRICT
///   column can keep the rows that it had already written. Run it through `batch` or a nested
///   transaction if you go on after that error.
/// - SQLite's query planner stability guarantee is on, so that a statement is prepared once for all
///   arguments. No plan depends on an argument's value.
#[derive(Clone)]
pub struct Database {
    pub(crate) engine: Arc<Engine>,
    pub(crate) priority: Priority,
}

impl Database {
    /// Settings for opening, migrations among them. [`Builder`] has an example of each.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Opens a file with the default settings and no migrations, and creates it if need be. It
    /// fails as [`Builder::open`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// let db = resq::Database::open("app.db").await?;
    /// assert!(db.path().exists());
    /// # Ok(()) }
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Call<'static, Self> {
        Self::builder().open(path)
    }

    /// Opens a new, empty file that is deleted when the database closes. To give it your schema,
    /// use [`Builder::open_temporary`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// let db = resq::Database::open_temporary().await?;
    /// assert_eq!(resq::sql("SELECT count(*) FROM sqlite_schema").fetch_one::<i64>(&db).await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// It fails as [`Builder::open`] does.
    pub fn open_temporary() -> Call<'static, Self> {
        Self::builder().open_temporary()
    }

    /// The file, as an absolute path. Do not open it or its `-shm` file with [`std::fs`] in this
    /// process: closing either drops SQLite's locks.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// let db = resq::Database::open("app.db").await?;
    /// assert!(db.path().is_absolute() && db.path().ends_with("app.db"));
    /// # Ok(()) }
    /// ```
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
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let sync = db.background();
    /// let pages = [["Ada", "Bea"], ["Cy", "Dan"]].map(|page| {
    ///     sync.batch(page.map(|name| resq::query!("INSERT INTO users (name) VALUES (:name)"))).start()
    /// });
    /// // This does not wait for the pages that are still queued.
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).await?;
    /// for page in pages {
    ///     assert_eq!(page.await?.rows_affected, 2);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// An edit can thus run before a background write that was queued earlier. [A sync in the
    /// background](manual/recipes/sync/index.html) shows how to keep that write from undoing it.
    pub fn background(&self) -> Self {
        Self {
            engine: Arc::clone(&self.engine),
            priority: Priority::Background,
        }
    }

    /// Starts a write transaction, once the writes queued before it are done. It rolls back unless
    /// you commit it.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&mut tx).await?;
    /// let teams = || resq::query!(i64, "SELECT count(*) FROM teams").fetch_one(&db);
    /// assert_eq!(teams().await?, 0); // Others do not see it yet.
    /// tx.commit().await?;
    /// assert_eq!(teams().await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// It takes the file's write lock at once, so it fails with [`Busy`](crate::ErrorKind::Busy) if
    /// another process keeps that past [`Builder::busy_timeout`].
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

    /// Fixes the latest committed state, for several reads that must agree. It blocks no write, but
    /// keeps a reader until it is dropped.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut snapshot = db.snapshot().await?;
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).await?;
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM teams").fetch_one(&mut snapshot).await?, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// It fails with [`Timeout`](crate::ErrorKind::Timeout) if idle snapshots hold every reader
    /// past [`Builder::wait_timeout`].
    pub fn snapshot(&self) -> Call<'static, Snapshot> {
        Snapshot::open(Arc::clone(&self.engine), self.priority)
    }

    /// Runs every query in one transaction, or none. It takes what `query!` and [`sql`](crate::sql)
    /// give.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let add = |name: &str| resq::query!("INSERT INTO teams (name) VALUES (:name)");
    /// assert_eq!(db.batch(["red", "blue"].map(add)).await?.rows_affected, 2);
    ///
    /// let clash = db.batch(["green", "red"].map(add)).await.unwrap_err();
    /// assert_eq!(clash.kind(), resq::ErrorKind::UniqueViolation);
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM teams").fetch_one(&db).await?, 2);
    /// # Ok(()) }
    /// ```
    ///
    /// It uses the iterator up before it returns, and so holds all the arguments in memory. It
    /// fails with the error of the first query that fails, and then nothing is written.
    ///
    /// A long batch that only repeats one plain `INSERT … VALUES (…)` is the fastest, since it can
    /// often run as one statement.
    pub fn batch<T: 'static>(
        &self,
        queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    ) -> Call<'static, Done> {
        batch(self, queries)
    }

    /// Runs several statements on the writer. They are not checked at compile time, and take no
    /// arguments.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// db.execute_script("CREATE TABLE tags (name TEXT); INSERT INTO tags VALUES ('a'), ('b')").await?;
    /// assert_eq!(resq::sql("SELECT count(*) FROM tags").fetch_one::<i64>(&db).await?, 2);
    /// # Ok(()) }
    /// ```
    ///
    /// A pragma or an ATTACH in a script reaches only the writer, so give those to the [`Builder`].
    /// `locking_mode` is always set back. A script that writes runs every stream again.
    ///
    /// # Errors
    ///
    /// It stops at the first statement that fails, and leaves `foreign_keys` as it found it. The
    /// earlier statements stay committed, unless the script wraps them in BEGIN and COMMIT. A
    /// transaction that is left open is rolled back and reported.
    pub fn execute_script(&self, script: impl Into<String>) -> Call<'static, ()> {
        let script = script.into();
        self.into_target()
            .exclusive("script", move |writer| writer.execute_script(&script))
    }

    /// Subscribes to a tuple of up to eight `stream!` queries. Each item comes from one snapshot,
    /// so its parts never disagree. If any part fails, the item is that error.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// let mut page = db.subscribe((
    ///     resq::stream!(String, "SELECT name FROM users ORDER BY name LIMIT 20"),
    ///     resq::stream!(i64, "SELECT count(*) FROM users").one(),
    /// ));
    /// let (names, total) = page.next().await.unwrap()?;
    /// assert_eq!((names.len(), total), (1, 1));
    /// # Ok(()) }
    /// ```
    pub fn subscribe<L: Live>(&self, queries: L) -> Subscription<L::Item> {
        Subscription::new(Arc::clone(&self.engine), queries)
    }

    /// Lends the writer's connection to `work`, which may run on another thread. Afterwards every
    /// stream runs again.
    ///
    /// The types here are [`rusqlite`]'s, and follow its versions.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let added = db.with_connection(|c| c.execute("INSERT INTO teams (name) VALUES (?)", ["red"]));
    /// assert_eq!(added.await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// It gives the closure's error as an [`Error`], or [`Panic`](crate::ErrorKind::Panic) if the
    /// closure panics. A transaction that is left open is rolled back and reported.
    ///
    /// A write through the database from inside `work` fails at once. resq cannot tell when `work`
    /// waits for a write on another thread, and then both wait for ever.
    pub fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Call<'static, T> {
        self.into_target()
            .exclusive("with_connection", |writer| writer.with_raw(work))
    }

    /// Copies one committed state of the main file to `path`, on a reader, while writes go on.
    /// Attached files are not copied.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// db.backup("monday.db").await?;
    ///
    /// let copy = resq::Database::builder().read_only(true).open("monday.db").await?;
    /// assert_eq!(resq::query!(String, "SELECT name FROM users").fetch_all(&copy).await?, ["Ada"]);
    /// # Ok(()) }
    /// ```
    ///
    /// The copy is written to `.resq-backup-*` in the same folder, flushed, and renamed. So it
    /// appears, replacing any older file, only once it is complete. A call that fails or is dropped
    /// removes the partial file; a killed process leaves it. The copy has the database's key, and
    /// on Unix only its owner can read it.
    ///
    /// # Errors
    ///
    /// | Kind | Cause |
    /// |---|---|
    /// | [`Io`](crate::ErrorKind::Io), [`Full`](crate::ErrorKind::Full) | The copy cannot be written. |
    /// | [`Corrupt`](crate::ErrorKind::Corrupt) | There is an older file at the path, so resq checked the database's pages, and one is damaged. The older file stays. |
    /// | [`Misuse`](crate::ErrorKind::Misuse) | The path is one of the database's own files, or has a `-wal` or `-journal` file beside it, which shows a database in use. |
    pub fn backup(&self, path: impl AsRef<Path>) -> Call<'static, ()> {
        self.backup_with_progress(path, |_| {})
    }

    /// [`backup`](Self::backup), calling `on_progress` after each step, on the thread that copies.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap(); std::env::set_current_dir(&folder).unwrap();
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let (report, reports) = std::sync::mpsc::channel();
    /// db.backup_with_progress("monday.db", move |progress| _ = report.send(progress)).await?;
    /// let last = reports.try_iter().last().unwrap();
    /// assert_eq!(last.copied_pages, last.total_pages);
    /// # Ok(()) }
    /// ```
    ///
    /// It fails as `backup` does.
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
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// db.checkpoint().await?;
    /// assert_eq!(db.stats().wal_bytes, 0);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Writes wait while it waits for older reads, up to [`Builder::busy_timeout`]. Then it fails
    /// with [`Busy`](crate::ErrorKind::Busy).
    ///
    /// # Automatic checkpoints
    ///
    /// The writer makes a checkpoint whenever the log has `wal_autocheckpoint` pages: by default
    /// 1,000, or about 4 MB. Reads that always overlap would still let the log grow, so at four
    /// times that size the writer pauses for up to 100 ms to let them end. If they do not, it logs
    /// a warning. It tries again each time the log has doubled, for twice as long, up to 2 s.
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
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut users = resq::stream!(i64, "SELECT count(*) FROM users").one().subscribe(&db);
    /// # users.next().await;
    /// db.pause_polling(); // The app leaves the screen.
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(users.next().await.unwrap()?, 1);
    /// db.resume_polling(); // It comes back.
    /// # Ok(()) }
    /// ```
    pub fn pause_polling(&self) {
        self.engine.streams.pause_polling(true);
    }

    /// Undoes [`pause_polling`](Self::pause_polling), and looks for other processes' commits at once.
    pub fn resume_polling(&self) {
        self.engine.streams.pause_polling(false);
    }

    /// Counters and sizes, for monitoring. [`Stats`] has an example.
    pub fn stats(&self) -> Stats {
        Stats::of(&self.engine)
    }

    /// Refuses new calls, finishes the queued ones, gives each stream its last item and ends it,
    /// and closes the file, for every clone.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let saving = resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).start();
    /// db.close().await?;
    /// assert_eq!(saving.await?.rows_affected, 1);
    /// assert_eq!(db.begin().await.unwrap_err().kind(), resq::ErrorKind::Closed);
    /// # Ok(()) }
    /// ```
    ///
    /// Snapshots and `fetch` streams are cut off. An open transaction may finish, but is rolled
    /// back once it has been idle for [`Builder::wait_timeout`]. Slow streams share one such
    /// timeout for their last items, and one that does not finish in its share ends with
    /// [`Timeout`](crate::ErrorKind::Timeout).
    ///
    /// # Errors
    ///
    /// It fails if the write-ahead log cannot be moved into the main file, as on a full disk. If
    /// another program's read prevents that, or `wal_autocheckpoint = 0` leaves it to a program
    /// that has the file open, it only logs a warning. No commit is lost, so long as the `-wal` file
    /// stays with the database.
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
