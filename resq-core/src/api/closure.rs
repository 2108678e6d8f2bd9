//! Runs the program's async closure on the thread that has a connection, so that its queries need
//! no hand-off.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures_timer::Delay;
use parking_lot::Mutex;
use tokio::runtime;

use super::call::Call;
use super::session::Session;
use super::target::{Route, Target};
use super::transaction::Transaction;
use crate::connection::Connection;
use crate::driver::thread::block_on;
use crate::error::{Error, ErrorKind, Result, catch_panic};

/// Runs `work` in a transaction on `target`, and commits if it gives `Ok`.
pub(crate) fn transaction<T, E>(
    target: Target<'_>,
    work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
) -> Call<'_, T, E>
where
    T: Send + 'static,
    E: From<Error> + Send + 'static,
{
    let patience = match &target.route {
        Route::Pool { engine, .. } => engine.config.wait_timeout,
        Route::Lent { patience, .. } => *patience,
    };
    let (depth, runtime) = (target.next_depth, runtime::Handle::try_current().ok());
    let call = target.exclusive("transaction", move |connection| {
        connection.begin(depth)?;
        // With the caller's runtime, tokio's timers and `spawn` work in the closure.
        let _runtime = runtime.as_ref().map(runtime::Handle::enter);
        let outcome = lend(connection, depth, patience, work);
        match outcome {
            Ok(Ok(_)) => connection.commit(depth)?,
            _ => connection.roll_back(depth),
        }
        outcome
    });
    Call::steps(async { call.await? })
}

/// Runs `work` on `connection`, in the transaction or snapshot that is open there at `depth`. The
/// outer error is a panic, or a wait of more than `patience` for anything but a query.
pub(crate) fn lend<T>(
    connection: &mut Connection,
    depth: usize,
    patience: Duration,
    work: impl AsyncFnOnce(&mut Transaction<'_>) -> T,
) -> Result<T> {
    let connection = &Mutex::new(connection);
    let route = Route::Lent {
        connection,
        patience,
    };
    let mut transaction = Transaction::new(Session::borrowed(route, depth));
    catch_panic(|| block_on_unless_idle(work(&mut transaction), patience))
}

/// The limit keeps a closure that waits in vain from holding its connection for ever.
fn block_on_unless_idle<T>(future: impl Future<Output = T>, patience: Duration) -> Result<T> {
    let (mut future, mut alarm) = (pin!(future), None::<Delay>);
    block_on(poll_fn(|cx| {
        if (alarm.as_mut()).is_some_and(|alarm| Pin::new(alarm).poll(cx).is_ready()) {
            return Poll::Ready(Err(idle(patience)));
        }
        if let Poll::Ready(output) = future.as_mut().poll(cx) {
            return Poll::Ready(Ok(output));
        }
        let alarm = Pin::new(alarm.insert(Delay::new(patience)));
        alarm.poll(cx).map(|()| Err(idle(patience)))
    }))
}

fn idle(patience: Duration) -> Error {
    let message = format!(
        "the closure waited {patience:?} for something other than its queries, which is \
         `Builder::wait_timeout`"
    );
    Error::new(ErrorKind::Timeout, message)
}
