//! What a query can run on.

use std::sync::Arc;
use std::time::Instant;

use resq_base::StatementKind;

use super::call::Call;
use crate::connection::Connection;
use crate::driver::engine::Engine;
use crate::driver::pool::{JobKind, Lane, SessionId, Work, operation};
use crate::error::Result;

/// Where a query runs: [`&Database`](crate::Database), [`&mut Transaction`](crate::Transaction)
/// or [`&mut Snapshot`](crate::Snapshot).
///
/// A function that takes `impl Executor<'_>` serves all three. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "a query cannot run on `{Self}`",
    label = "expected `&db`, `&mut tx` or `&mut snapshot`"
)]
pub trait Executor<'a>: Send + IntoTarget {}

pub trait IntoTarget {
    fn into_target(self) -> Target;
}

/// A database, or one of its sessions.
#[derive(Clone)]
pub struct Target {
    pub(crate) engine: Arc<Engine>,
    pub(crate) session: Option<SessionId>,
}

impl Target {
    #[inline]
    pub(crate) fn lane(&self, kind: StatementKind) -> Lane {
        match (self.session, kind) {
            (Some(session), _) => Lane::Session(session),
            (None, StatementKind::Read) => Lane::Read,
            (None, _) => Lane::Write,
        }
    }

    /// Runs one statement of the given kind.
    #[inline]
    pub(crate) fn statement<'a, W: Work>(
        self,
        kind: StatementKind,
        deadline: Option<Instant>,
        work: W,
    ) -> Call<'a, W::Output> {
        let job_kind = match kind {
            StatementKind::Read => JobKind::Read,
            _ if kind.changes_rows() && deadline.is_none() => JobKind::SharedWrite,
            _ => JobKind::Exclusive,
        };
        let lane = self.lane(kind);
        Call::task(self.engine, lane, job_kind, deadline, work)
    }

    /// Runs a closure on the writer, or on the session's connection.
    pub(crate) fn exclusive<'a, T: Send + 'static>(
        self,
        label: &'static str,
        run: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Call<'a, T> {
        self.statement(StatementKind::Other, None, operation(label, run))
    }
}
