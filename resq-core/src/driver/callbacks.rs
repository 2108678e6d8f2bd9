//! Runs the program's callbacks where they can hold up nothing else.
//!
//! While a call waits there is always a thread that is free to take it, so a callback that blocks
//! costs one thread and delays no other. The threads serve all databases, and end when idle.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::{Wake, Waker};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::error::contain_panic;

const LONGEST_IDLE: Duration = Duration::from_secs(10);

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    calls: VecDeque::new(),
    free_threads: 0,
});
static HAS_CALLS: Condvar = Condvar::new();

struct Queue {
    calls: VecDeque<Arc<Shared>>,
    /// Those that are starting, or waiting for a call.
    free_threads: usize,
}

/// No call begins after this is dropped.
pub(crate) struct Callback(Arc<Shared>);

struct Shared {
    function: Mutex<Box<dyn FnMut() + Send>>,
    /// Wake-ups that no finished call has answered. Only the first queues a call.
    wakes: AtomicUsize,
    is_dropped: AtomicBool,
}

impl Callback {
    pub(crate) fn new(function: impl FnMut() + Send + 'static) -> Self {
        Self(Arc::new(Shared {
            function: Mutex::new(Box::new(function)),
            wakes: AtomicUsize::new(0),
            is_dropped: AtomicBool::new(false),
        }))
    }

    /// Each wake-up is followed by a call. Calls never overlap, and one can answer several.
    pub(crate) fn waker(&self) -> Waker {
        Arc::clone(&self.0).into()
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, SeqCst);
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        if self.wakes.fetch_add(1, SeqCst) == 0 {
            let mut queue = QUEUE.lock();
            queue.calls.push_back(self);
            queue.find_thread();
        }
    }
}

impl Shared {
    fn call(self: Arc<Self>) {
        while !self.is_dropped.load(SeqCst) {
            let answered = self.wakes.load(SeqCst);
            contain_panic(|| (self.function.lock())());
            if self.wakes.fetch_sub(answered, SeqCst) == answered {
                break;
            }
        }
        contain_panic(|| drop(self));
    }
}

impl Queue {
    fn find_thread(&mut self) {
        if self.free_threads > 0 {
            HAS_CALLS.notify_one();
            return;
        }
        match super::thread::spawn("resq-callback", serve) {
            Ok(_) => self.free_threads += 1,
            Err(error) => tracing::error!(target: "resq", %error, "a callback has to wait"),
        }
    }
}

fn serve() {
    let mut queue = QUEUE.lock();
    loop {
        HAS_CALLS.wait_while_for(&mut queue, |queue| queue.calls.is_empty(), LONGEST_IDLE);
        queue.free_threads -= 1;
        let Some(callback) = queue.calls.pop_front() else {
            return;
        };
        if !queue.calls.is_empty() {
            queue.find_thread();
        }
        MutexGuard::unlocked(&mut queue, || callback.call());
        queue.free_threads += 1;
    }
}
