//! Starting threads, and blocking one on a future.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{JoinHandle, Thread};

use crate::error::{Error, Result};

/// As on a main thread: SQLite compiles deep expressions by recursion.
const STACK_BYTES: usize = 8 << 20;

pub(crate) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    std::thread::Builder::new()
        .name(name.to_owned())
        .stack_size(STACK_BYTES)
        .spawn(run)
        .map_err(|error| Error::io("cannot start a thread", error))
}

thread_local! {
    static IS_BLOCKING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside [`block_on`], and so may run SQLite itself.
#[inline]
pub(crate) fn is_blocking() -> bool {
    IS_BLOCKING.get()
}

#[inline]
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_BLOCKING.set(self.0);
        }
    }
    let _restore = Restore(IS_BLOCKING.replace(true));

    // Inside a tokio task, a budget that ran out would be renewed only after this has returned.
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    // Most calls finish at once, and then need no waker.
    if let Poll::Ready(output) = future
        .as_mut()
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        return output;
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
