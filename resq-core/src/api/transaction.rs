//! Write transactions and read snapshots.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::call::Call;
use super::executor::Handle;
use super::query::{Query, batch};
use super::session::{Session, roll_back};
use super::target::Target;
use crate::connection::{Connection, Done};
use crate::driver::engine::Engine;
use crate::driver::pool::{Lane, Priority};
use crate::error::Error;

/// A write transaction, which rolls back when it is dropped. Run queries on `&mut tx`.
///
/// [`Database::begin`](crate::Database::begin) gives one, and
/// [`Database::transaction`](crate::Database::transaction) lends one to a closure.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// use resq::query;
///
/// let mut tx = db.begin().await?;
/// query!("INSERT INTO teams (name) VALUES ('red')").execute(&mut tx).await?;
///
/// let count = || query!(i64, "SELECT count(*) FROM teams");
/// assert_eq!(count().fetch_one(&mut tx).await?, 1);
/// assert_eq!(count().fetch_one(&db).await?, 0); // not committed yet
///
/// tx.commit().await?;
/// assert_eq!(count().fetch_one(&db).await?, 1);
/// # Ok(()) }
/// ```
///
/// It has the writer to itself, so other writes wait for it. Reads do not. Its lifetime is that of
/// the transaction that it is nested in, and `'static` for an outermost one.
///
/// # In a closure
///
/// The closure runs whole on the thread that has the writer, so its statements need no hand-off
/// between threads. That has these consequences:
///
/// - It must own what it captures.
/// - Once it has started, it runs to its end even if you drop the call.
/// - [`Query::fetch`] reads all its rows before it gives the first. Use `begin` for a large result.
/// - If it awaits anything but its queries for longer than
///   [`wait_timeout`](crate::Builder::wait_timeout), it is rolled back and fails with
///   [`Timeout`](crate::ErrorKind::Timeout).
/// - A panic rolls it back, and becomes an error of kind [`Panic`](crate::ErrorKind::Panic).
///
/// # Errors
///
/// A statement that fails leaves the transaction usable. The exceptions are `OR ROLLBACK`,
/// `RAISE(ROLLBACK)`, an interrupted write, and some full-disk and I/O errors. After those, SQLite
/// rolls everything back, and each later call, `commit` included, fails with
/// [`RolledBack`](crate::ErrorKind::RolledBack).
///
/// A write through `&db` cannot run while the transaction is open. Inside the closure, it fails at
/// once with [`Misuse`](crate::ErrorKind::Misuse). After `begin` it waits, and fails with
/// [`Timeout`](crate::ErrorKind::Timeout) once the transaction has been idle for `wait_timeout`.
#[must_use = "a transaction rolls back unless it is committed"]
pub struct Transaction<'a> {
    session: Session<'a>,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(session: Session<'a>) -> Self {
        Self { session }
    }

    pub(super) fn begin_on(target: Target<'a>) -> Call<'a, Self> {
        Call::steps(async move {
            let session = match target.as_database().cloned() {
                Some(engine) => {
                    Session::open(engine, (Lane::Write, target.priority), |writer| {
                        writer.begin(0)
                    })
                    .await
                }
                None => Session::nest(target).await,
            };
            session.map(Self::new)
        })
    }

    /// Starts a transaction nested in this one, as a savepoint. Rolling that back undoes only its
    /// own writes.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&mut tx).await?;
    ///
    /// let mut trial = tx.begin().await?;
    /// resq::query!("DELETE FROM users").execute(&mut trial).await?;
    /// trial.rollback().await?;
    ///
    /// tx.commit().await?;
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&db).await?, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`RolledBack`](crate::ErrorKind::RolledBack) if an earlier failure has ended this transaction.
    pub fn begin(&mut self) -> Call<'_, Transaction<'_>> {
        Handle::begin(self)
    }

    /// [`Database::transaction`](crate::Database::transaction), nested in this one as a savepoint.
    /// This transaction goes on whether or not `work` succeeds.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// let attempt = tx.transaction(async |tx| {
    ///     resq::query!("INSERT INTO users (name, team) VALUES ('Ada', 99)").execute(tx).await
    /// });
    /// assert_eq!(attempt.await.unwrap_err().kind(), resq::ErrorKind::ForeignKeyViolation);
    /// tx.commit().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// That of `work`, whose writes are then undone. It fails with
    /// [`RolledBack`](crate::ErrorKind::RolledBack) if an earlier failure has ended this transaction.
    pub fn transaction<T, E>(
        &mut self,
        work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Call<'_, T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        Handle::transaction(self, work)
    }

    /// Makes its writes permanent, or part of the transaction that it is nested in.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&mut tx).await?;
    /// tx.commit().await?;
    /// assert_eq!(resq::query!(String, "SELECT name FROM teams").fetch_all(&db).await?, ["red"]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// A commit can fail on a deferred foreign key or a full disk, or with
    /// [`RolledBack`](crate::ErrorKind::RolledBack) after an earlier failure. Its writes are then rolled back.
    pub fn commit(self) -> Call<'a, ()> {
        Call::steps(self.session.end("COMMIT", Connection::commit))
    }

    /// Undoes its writes, as dropping it does, and waits until that is done.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut tx = db.begin().await?;
    /// resq::query!("DELETE FROM users").execute(&mut tx).await?;
    /// tx.rollback().await?;
    /// assert_eq!(resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&db).await?, 2);
    /// # Ok(()) }
    /// ```
    pub fn rollback(self) -> Call<'a, ()> {
        Call::steps(self.session.end("ROLLBACK", roll_back))
    }

    /// Runs every query, or none; the transaction goes on either way.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// let inserts = ["Ada", "Bo"].map(|name| resq::query!("INSERT INTO users (name) VALUES (:name)"));
    /// assert_eq!(tx.batch(inserts).await?.rows_affected, 2);
    /// tx.commit().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// That of the first query that fails. The queries before it are undone.
    pub fn batch<T: 'static>(
        &mut self,
        queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    ) -> Call<'_, Done> {
        batch(self, queries)
    }

    /// Runs several unchecked statements, separated by semicolons.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut tx = db.begin().await?;
    /// tx.execute_script("INSERT INTO teams (name) VALUES ('red'); UPDATE teams SET name = 'blue'").await?;
    /// tx.commit().await?;
    /// assert_eq!(resq::query!(String, "SELECT name FROM teams").fetch_all(&db).await?, ["blue"]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// It stops at the first statement that fails. One that would begin or end a transaction is refused.
    pub fn execute_script(&mut self, script: impl Into<String>) -> Call<'_, ()> {
        let script = script.into();
        self.session
            .target()
            .exclusive("script", move |writer| writer.execute_script(&script))
    }

    /// Lends the writer's `rusqlite` connection to `work`, inside this transaction. See
    /// [`Database::with_connection`](crate::Database::with_connection).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut tx = db.begin().await?;
    /// let deleted = tx.with_connection(|connection| connection.execute("DELETE FROM users", [])).await?;
    /// assert_eq!(deleted, 2);
    /// tx.commit().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// That of `work`. If it panics, the error's kind is [`Panic`](crate::ErrorKind::Panic), and the whole
    /// transaction rolls back.
    pub fn with_connection<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Call<'_, T> {
        self.session
            .target()
            .exclusive("with_connection", |writer| writer.with_raw(work))
    }
}

/// One committed state of the database, for several reads that must agree.
/// [`Database::snapshot`](crate::Database::snapshot) gives one. Run queries on `&mut snapshot`.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut snapshot = db.snapshot().await?;
/// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// let users = resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&mut snapshot).await?;
/// assert_eq!(users, 0);
/// # Ok(()) }
/// ```
///
/// It blocks no writer. But until it is dropped, it keeps one of the readers, and the write-ahead log
/// cannot shrink.
///
/// # Errors
///
/// A write on it fails with [`Misuse`](crate::ErrorKind::Misuse).
#[must_use = "a snapshot ends when it is dropped"]
pub struct Snapshot(Session<'static>);

impl Snapshot {
    pub(crate) fn open(engine: Arc<Engine>, priority: Priority) -> Call<'static, Self> {
        Call::steps(async move {
            Session::open(engine, (Lane::Read, priority), Connection::begin_snapshot)
                .await
                .map(Self)
        })
    }
}

impl Handle for Transaction<'_> {
    #[inline]
    fn as_target(&self) -> Target<'_> {
        self.session.target()
    }
}

// sqlx needs `.execute(&mut *tx)`, so code that comes from there has it.
#[doc(hidden)]
impl<'a> Deref for Transaction<'a> {
    type Target = Session<'a>;

    fn deref(&self) -> &Session<'a> {
        &self.session
    }
}

#[doc(hidden)]
impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.session
    }
}

impl Handle for Session<'_> {
    #[inline]
    fn as_target(&self) -> Target<'_> {
        self.target()
    }
}

impl Handle for Snapshot {
    #[inline]
    fn as_target(&self) -> Target<'_> {
        self.0.target()
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
