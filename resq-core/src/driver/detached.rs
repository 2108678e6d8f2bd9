//! Runs a future with no runtime and no thread of its own: whoever wakes it polls it.
//!
//! That suits resq's own futures, which only queue jobs and collect their results.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::task::{Context, Wake, Waker};

use parking_lot::Mutex;

thread_local! {
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is polling a started call. Such a poll must not run SQL, spin, or count as
/// waiting for the call.
#[inline]
pub(crate) fn is_polling_detached() -> bool {
    IS_POLLING.get()
}

/// A future that lives for as long as something can wake it.
pub(crate) struct Detached {
    future: Mutex<Option<Pin<Box<dyn Future<Output = ()> + Send>>>>,
    is_woken: AtomicBool,
}

impl Detached {
    /// Polls `future` once on this thread, and from then on whenever it is woken.
    pub(crate) fn start(future: impl Future<Output = ()> + Send + 'static) -> Arc<Self> {
        // It is no part of the tokio task that may be running on this thread.
        let future = Box::pin(tokio::task::coop::unconstrained(future));
        let detached = Arc::new(Self {
            future: Mutex::new(Some(future)),
            is_woken: AtomicBool::new(false),
        });
        detached.wake_by_ref();
        detached
    }

    /// Polls the call as if this thread awaited it directly. If it needs the connection that this
    /// thread is using, it then fails instead of deadlocking.
    pub(crate) fn poll_for_waiter(self: &Arc<Self>) {
        self.poll(false);
    }

    fn poll(self: &Arc<Self>, is_polling_detached: bool) {
        self.is_woken.store(true, Ordering::SeqCst);
        fence(Ordering::SeqCst);
        // A thread that is polling it now looks at the flag again after it has let go.
        while self.is_woken.load(Ordering::SeqCst)
            && let Some(mut future) = self.future.try_lock()
        {
            self.is_woken.store(false, Ordering::SeqCst);
            let (waker, was_polling) = (
                Waker::from(Arc::clone(self)),
                IS_POLLING.replace(is_polling_detached),
            );
            let cx = &mut Context::from_waker(&waker);
            let poll = || future.take_if(|future| future.as_mut().poll(cx).is_ready());
            let finished = catch_unwind(AssertUnwindSafe(poll)).unwrap_or_else(|_| future.take());
            IS_POLLING.set(was_polling);
            drop((future, finished));
            fence(Ordering::SeqCst);
        }
    }
}

impl Wake for Detached {
    fn wake(self: Arc<Self>) {
        self.poll(true);
    }
}
