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
/// It has the writer to itself, so other writes wait for it; reads do not. The lifetime is that of
/// the transaction it is nested in, and `'static` for an outermost one.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut tx = db.begin().await?;
/// resq::query!("INSERT INTO teams (id, name) VALUES (1, 'red')").execute(&mut tx).await?;
/// resq::query!("INSERT INTO users (name, team) VALUES ('Ada', 1)").execute(&mut tx).await?;
/// tx.commit().await
/// # }
/// ```
///
/// A statement that fails leaves the transaction open. After a few failures, such as a full disk,
/// SQLite rolls it back, and each later call fails with
/// [`ErrorKind::RolledBack`](crate::ErrorKind::RolledBack).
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
    /// let mut trial = tx.begin().await?;
    /// resq::query!("DELETE FROM users").execute(&mut trial).await?;
    /// trial.rollback().await?;
    /// tx.commit().await
    /// # }
    /// ```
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

    /// Makes its writes permanent, or part of the transaction that it is nested in. If that
    /// fails, they are rolled back.
    pub fn commit(self) -> Call<'a, ()> {
        Call::steps(self.session.end("COMMIT", Connection::commit))
    }

    /// Undoes its writes, as dropping it does, and waits until that is done.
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
    pub fn batch<T: 'static>(
        &mut self,
        queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    ) -> Call<'_, Done> {
        batch(self, queries)
    }

    /// Runs several statements, up to the first that fails. They cannot begin or end a transaction.
    pub fn execute_script(&mut self, script: impl Into<String>) -> Call<'_, ()> {
        let script = script.into();
        self.session
            .target()
            .exclusive("script", move |writer| writer.execute_script(&script))
    }

    /// [`Database::with_connection`](crate::Database::with_connection), inside this transaction.
    pub fn with_connection<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Call<'_, T> {
        self.session
            .target()
            .exclusive("with_connection", |writer| writer.with_raw(work))
    }
}

/// One committed state of the database, for several reads. Run queries on `&mut snapshot`.
///
/// It blocks no writer. But it keeps a reader, and the WAL cannot shrink, until it is dropped.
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
/// A write on it fails with [`ErrorKind::Misuse`](crate::ErrorKind::Misuse).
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
