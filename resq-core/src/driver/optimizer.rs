//! Keeps the query planner's statistics current.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_timer::Delay;

use super::detached::Detached;
use super::pool::{JobKind, Lane, Pool, Priority, Task, operation};
use crate::connection::Connection;

/// Queues a look at the statistics now and after each `interval`, until the pool closes.
pub(super) fn start(pool: &Arc<Pool>, interval: Duration) {
    let pool = Arc::clone(pool);
    Detached::start(async move {
        let mut closed = pin!(pool.closed());
        loop {
            let job = Task::new(operation("optimize", optimize), JobKind::Exclusive, None);
            // A full queue skips one turn.
            let _ = pool.submit_call(Lane::Write, Priority::Background, job);
            let mut timer = Delay::new(interval);
            let is_closed = poll_fn(|cx| match closed.as_mut().poll(cx) {
                Poll::Ready(()) => Poll::Ready(true),
                Poll::Pending => Pin::new(&mut timer).poll(cx).map(|()| false),
            });
            if is_closed.await {
                return;
            }
        }
    });
}

fn optimize(writer: &mut Connection) -> crate::error::Result<()> {
    writer.optimize().inspect_err(|error| {
        tracing::warn!(target: "resq", %error, "could not renew the planner's statistics");
    })
}
