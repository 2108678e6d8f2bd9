//! Interrupts a connection at a deadline, from the timer's thread.
//!
//! SQLite looks at the clock between instructions, but `count(*)` counts a whole table in one.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use futures_timer::Delay;

use crate::connection::Interrupt;

/// Dropping it cancels it.
pub(super) struct Alarm {
    _timer: Delay,
}

impl Alarm {
    pub(super) fn set(deadline: Instant, interrupt: &Arc<Interrupt>) -> Self {
        let mut timer = Delay::new(deadline.saturating_duration_since(Instant::now()));
        let waker = Waker::from(Arc::new(Ring(Arc::clone(interrupt))));
        if (Pin::new(&mut timer).poll(&mut Context::from_waker(&waker))).is_ready() {
            waker.wake();
        }
        Self { _timer: timer }
    }
}

struct Ring(Arc<Interrupt>);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        self.0.break_in_if_late();
    }
}
