//! Which connections the current thread is working on.
//!
//! The program's code runs on them, in an SQL function or a `with_connection` closure. If it then
//! waits for the same connection, it waits for itself.

use std::cell::RefCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Hold, Lane, Pool};

thread_local! {
    /// The address of each pool, with the seat that is leased from it.
    static LEASED: RefCell<SmallVec<[(usize, usize); 4]>> =
        const { RefCell::new(SmallVec::new_const()) };
}

/// Marks this thread as working on a seat's connection, until it is dropped.
pub(super) struct Lessee(());

impl Lessee {
    #[inline]
    pub(super) fn of(pool: &Pool, seat: usize) -> Self {
        // A thread that is ending has no list, and is then not recognised.
        let _ = LEASED.try_with(|leased| leased.borrow_mut().push((address(pool), seat)));
        Self(())
    }
}

impl Drop for Lessee {
    #[inline]
    fn drop(&mut self) {
        let _ = LEASED.try_with(|leased| leased.borrow_mut().pop());
    }
}

/// Whether this thread is working on a connection of any pool.
pub(crate) fn thread_uses_any_connection() -> bool {
    LEASED.try_with(|leased| !leased.borrow().is_empty()) == Ok(true)
}

/// Marks the connections that a thread works on as waiting for a call that it made there. If all
/// are in that state for the wait timeout, they are waiting for each other, and the calls fail.
pub(crate) struct NestedWait {
    hold: Hold,
    seats: SmallVec<[usize; 4]>,
}

impl NestedWait {
    /// `None` if this thread is working on no connection of `pool`.
    pub(crate) fn begin(pool: &Arc<Pool>) -> Option<Self> {
        let seats = Some(pool.seats_of_this_thread()).filter(|seats| !seats.is_empty())?;
        pool.state.lock().schedule.set_seats_stalled(&seats, true);
        Some(Self {
            hold: pool.hold(),
            seats,
        })
    }

    /// Whether these are all the connections that could run a job of `lane`.
    pub(crate) fn blocks(&self, lane: Lane) -> bool {
        let state = self.hold.pool().state.lock();
        state.schedule.is_blocked_by(lane, &self.seats)
    }
}

impl Drop for NestedWait {
    fn drop(&mut self) {
        let mut state = self.hold.pool().state.lock();
        state.schedule.set_seats_stalled(&self.seats, false);
    }
}

impl Pool {
    /// Whether this thread is working on one of its connections.
    pub(crate) fn is_used_by_this_thread(&self) -> bool {
        !self.seats_of_this_thread().is_empty()
    }

    fn seats_of_this_thread(&self) -> SmallVec<[usize; 4]> {
        let own = |leased: &RefCell<SmallVec<[(usize, usize); 4]>>| {
            let leased = leased.borrow();
            let own = leased.iter().filter(|lease| lease.0 == address(self));
            own.map(|lease| lease.1).collect()
        };
        LEASED.try_with(own).unwrap_or_default()
    }
}

fn address(pool: &Pool) -> usize {
    std::ptr::from_ref(pool).addr()
}
