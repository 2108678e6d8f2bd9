//! A connection kept for one transaction or snapshot.

use std::sync::Arc;

use super::call::Call;
use super::target::{Route, Target};
use crate::connection::Connection;
use crate::driver::engine::Engine;
use crate::driver::pool::{Hold, JobKind, Lane, Priority, Task, operation};
use crate::error::Result;

/// One level of a session, rolled back when it is dropped.
///
/// It exists before the job that begins it, and its rollback is queued behind that job, so a
/// future dropped at any point leaves nothing open.
pub struct Session<'a> {
    route: Route<'a>,
    depth: usize,
    needs_rollback: bool,
    _hold: Option<Hold>,
}

impl<'a> Session<'a> {
    fn new(route: Route<'a>, depth: usize) -> Self {
        let hold = match &route {
            Route::Pool { engine, .. } => Some(engine.pool.hold()),
            Route::Lent { .. } => None,
        };
        Self {
            route,
            depth,
            needs_rollback: true,
            _hold: hold,
        }
    }

    /// A level that is already open, and that whoever opened it will end.
    pub(crate) fn borrowed(route: Route<'a>, depth: usize) -> Self {
        let mut session = Self::new(route, depth);
        session.needs_rollback = false;
        session
    }

    pub(crate) async fn open(
        engine: Arc<Engine>,
        lane: (Lane, Priority),
        begin: fn(&mut Connection) -> Result<()>,
    ) -> Result<Self> {
        let id = engine.pool.new_session();
        let route = Route::Pool {
            engine: Arc::clone(&engine),
            session: Some(id),
        };
        let (session, begin) = (Self::new(route, 0), operation("BEGIN", begin));
        Call::task(engine, lane, JobKind::Opens(id), None, begin).await?;
        Ok(session)
    }

    /// Opens a level inside `parent`, which is a transaction or a snapshot.
    pub(crate) async fn nest(parent: Target<'a>) -> Result<Self> {
        let depth = parent.next_depth;
        let nested = Self::new(parent.route.clone(), depth);
        parent
            .exclusive("SAVEPOINT", move |connection| connection.begin(depth))
            .await?;
        Ok(nested)
    }

    pub(crate) async fn end(
        mut self,
        label: &'static str,
        end: fn(&mut Connection, usize) -> Result<()>,
    ) -> Result<()> {
        let depth = self.depth;
        self.target()
            .exclusive(label, move |connection| end(connection, depth))
            .await?;
        self.needs_rollback = false;
        Ok(())
    }

    #[inline]
    pub(crate) fn target(&self) -> Target<'a> {
        Target {
            route: self.route.clone(),
            next_depth: self.depth + 1,
            priority: Priority::Foreground,
        }
    }
}

pub(crate) fn roll_back(connection: &mut Connection, depth: usize) -> Result<()> {
    connection.roll_back(depth);
    Ok(())
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let depth = self.depth;
        match &self.route {
            _ if !self.needs_rollback => {}
            Route::Lent { connection, .. } => connection.with(&mut |lent| lent.roll_back(depth)),
            Route::Pool { session: None, .. } => {}
            Route::Pool {
                engine,
                session: Some(id),
            } => {
                let work = operation("ROLLBACK", move |connection| roll_back(connection, depth));
                let task = Task::new(work, JobKind::Exclusive, None);
                // It is refused only if the session never began or is over.
                let _ = engine.pool.submit(Lane::Session(*id), task);
            }
        }
    }
}
