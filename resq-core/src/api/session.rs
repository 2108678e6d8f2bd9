//! A connection kept for one transaction or snapshot.

use std::sync::Arc;

use super::call::Call;
use super::executor::Target;
use crate::connection::Connection;
use crate::driver::engine::Engine;
use crate::driver::pool::{Hold, JobKind, Lane, SessionId, Task, operation};
use crate::error::Result;

/// One level of a session, rolled back when it is dropped.
///
/// It exists before the job that begins it, and its rollback is queued behind that job, so a
/// future dropped at any point leaves nothing open.
pub(crate) struct Session {
    engine: Arc<Engine>,
    id: SessionId,
    depth: usize,
    has_ended: bool,
    _hold: Hold,
}

impl Session {
    fn new(engine: Arc<Engine>, id: SessionId, depth: usize) -> Self {
        Self {
            _hold: engine.pool.hold(),
            engine,
            id,
            depth,
            has_ended: false,
        }
    }

    pub(crate) async fn open(
        engine: Arc<Engine>,
        lane: Lane,
        begin: fn(&mut Connection) -> Result<()>,
    ) -> Result<Self> {
        let id = engine.pool.new_session();
        let session = Self::new(Arc::clone(&engine), id, 0);
        Call::task(
            engine,
            lane,
            JobKind::Opens(id),
            None,
            operation("BEGIN", begin),
        )
        .await?;
        Ok(session)
    }

    pub(crate) async fn nest(&self) -> Result<Self> {
        let depth = self.depth + 1;
        let nested = Self::new(Arc::clone(&self.engine), self.id, depth);
        self.target()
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
        self.has_ended = true;
        Ok(())
    }

    pub(crate) fn target(&self) -> Target {
        Target {
            engine: Arc::clone(&self.engine),
            session: Some(self.id),
        }
    }
}

pub(crate) fn roll_back(connection: &mut Connection, depth: usize) -> Result<()> {
    connection.roll_back(depth);
    Ok(())
}

impl Drop for Session {
    fn drop(&mut self) {
        if !self.has_ended {
            let depth = self.depth;
            let work = operation("ROLLBACK", move |connection| roll_back(connection, depth));
            // It is refused only if the session never began or is over.
            let _ = self.engine.pool.submit(
                Lane::Session(self.id),
                Task::new(work, JobKind::Exclusive, None),
            );
        }
    }
}
