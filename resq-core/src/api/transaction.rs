//! Write transactions and read snapshots.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::call::Call;
use super::executor::{Executor, IntoTarget, Target};
use super::query::{Query, batch};
use super::session::{Session, roll_back};
use crate::connection::{Connection, Done};
use crate::driver::engine::Engine;
use crate::driver::pool::Lane;

/// A write transaction, which rolls back when it is dropped. Run queries on `&mut tx`.
///
/// It has the writer to itself, so other writes wait for it; reads do not. The lifetime is that of
/// the transaction it is nested in, and `'static` for an outermost one.
#[must_use = "a transaction rolls back unless it is committed"]
pub struct Transaction<'a> {
    session: Session,
    _parent: Parent<'a>,
}

impl Transaction<'static> {
    pub(crate) fn open(engine: Arc<Engine>) -> Call<'static, Self> {
        Call::steps(async {
            Session::open(engine, Lane::Write, |writer| writer.begin(0))
                .await
                .map(Self::new)
        })
    }
}

impl<'a> Transaction<'a> {
    fn new(session: Session) -> Self {
        Self {
            session,
            _parent: Parent(PhantomData),
        }
    }

    /// Starts a transaction nested in this one, as a savepoint.
    pub fn begin(&mut self) -> Call<'_, Transaction<'_>> {
        Call::steps(async { self.session.nest().await.map(Transaction::new) })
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

/// Its destructor keeps the parent borrowed until the rollback is queued, and not only until the
/// nested transaction's last use.
struct Parent<'a>(PhantomData<&'a mut ()>);

impl Drop for Parent<'_> {
    fn drop(&mut self) {}
}

/// One committed state of the database, for several reads. Run queries on `&mut snapshot`.
///
/// It blocks no writer. But it keeps a reader, and the WAL cannot shrink, until it is dropped.
#[must_use = "a snapshot ends when it is dropped"]
pub struct Snapshot(Session);

impl Snapshot {
    pub(crate) fn open(engine: Arc<Engine>) -> Call<'static, Self> {
        Call::steps(async {
            Session::open(engine, Lane::Read, Connection::begin_snapshot)
                .await
                .map(Self)
        })
    }
}

impl<'a> Executor<'a> for &'a mut Transaction<'_> {}

impl IntoTarget for &mut Transaction<'_> {
    fn into_target(self) -> Target {
        self.session.target()
    }
}

impl<'a> Executor<'a> for &'a mut Snapshot {}

impl IntoTarget for &mut Snapshot {
    fn into_target(self) -> Target {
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
