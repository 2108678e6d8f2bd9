//! The way from an executor to a connection.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use resq_base::StatementKind;

use super::call::Call;
use crate::connection::Connection;
use crate::driver::engine::Engine;
use crate::driver::pool::{JobKind, Lane, Priority, SessionId, Work, operation, run_on};
use crate::error::Result;

/// Where a call runs.
#[derive(Clone)]
pub struct Target<'a> {
    pub(crate) route: Route<'a>,
    /// The depth that a transaction begun here would have: zero on a database.
    pub(crate) next_depth: usize,
    pub(crate) priority: Priority,
}

#[derive(Clone)]
pub(crate) enum Route<'a> {
    /// Through a queue of the pool: that of a session, if there is one.
    Pool {
        engine: Arc<Engine>,
        session: Option<SessionId>,
    },
    /// Straight to the connection that a closure has been lent.
    Lent {
        connection: &'a dyn LentConnection,
        /// How long the closure may wait for anything but its queries.
        patience: Duration,
    },
}

/// A `&mut Connection` behind a shared reference. As a trait object it hides the inner lifetime,
/// which keeps `Transaction` covariant in its own.
pub(crate) trait LentConnection: Sync {
    fn with(&self, work: &mut dyn FnMut(&mut Connection));
}

impl LentConnection for Mutex<&mut Connection> {
    fn with(&self, work: &mut dyn FnMut(&mut Connection)) {
        work(&mut self.lock());
    }
}

impl<'a> Target<'a> {
    #[inline]
    pub(crate) fn database(engine: Arc<Engine>, priority: Priority) -> Self {
        let session = None;
        Self {
            route: Route::Pool { engine, session },
            next_depth: 0,
            priority,
        }
    }

    /// The engine, unless the target is a transaction or a snapshot.
    #[inline]
    pub(crate) fn as_database(&self) -> Option<&Arc<Engine>> {
        match &self.route {
            Route::Pool { engine, session } if session.is_none() => Some(engine),
            _ => None,
        }
    }

    /// Runs one statement of the given kind.
    #[inline]
    pub(crate) fn statement<W: Work>(
        self,
        kind: StatementKind,
        deadline: Option<Instant>,
        mut work: W,
    ) -> Call<'a, W::Output> {
        match self.route {
            Route::Pool { engine, session } => {
                let job_kind = match kind {
                    StatementKind::Read => JobKind::Read,
                    _ if kind.changes_rows() && deadline.is_none() => JobKind::SharedWrite,
                    _ => JobKind::Exclusive,
                };
                Call::task(
                    engine,
                    (lane(session, kind), self.priority),
                    job_kind,
                    deadline,
                    work,
                )
            }
            Route::Lent { connection, .. } => Call::steps(std::future::poll_fn(move |_| {
                let mut result = None;
                connection.with(&mut |lent| result = Some(run_on(lent, &mut work, deadline)));
                result.expect("`with` calls its closure").into()
            })),
        }
    }

    /// Runs a closure on the writer, or on the connection of the transaction or snapshot.
    pub(crate) fn exclusive<T: Send + 'static>(
        self,
        label: &'static str,
        run: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Call<'a, T> {
        self.statement(StatementKind::Other, None, operation(label, run))
    }
}

/// The queue that a statement of the given kind waits in.
#[inline]
pub(crate) fn lane(session: Option<SessionId>, kind: StatementKind) -> Lane {
    match (session, kind) {
        (Some(session), _) => Lane::Session(session),
        (None, StatementKind::Read) => Lane::Read,
        (None, _) => Lane::Write,
    }
}
