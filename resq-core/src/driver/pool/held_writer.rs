//! Knows when a thread asks for the writer that it holds, which would wait for ever.

use std::cell::RefCell;

use super::Pool;

thread_local! {
    /// The address of each pool whose writer this thread has lent to a closure, innermost last.
    static HELD: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// Says, while it lives, that this thread holds a pool's writer.
pub(crate) struct HeldWriter(());

impl Pool {
    pub(crate) fn mark_writer_held(&self) -> HeldWriter {
        HELD.with_borrow_mut(|held| held.push(std::ptr::from_ref(self).addr()));
        HeldWriter(())
    }

    #[inline]
    pub(crate) fn is_writer_held_here(&self) -> bool {
        let address = std::ptr::from_ref(self).addr();
        // A destructor of another thread-local may write after this one is gone.
        (HELD.try_with(|held| held.borrow().contains(&address))).unwrap_or(false)
    }
}

impl Drop for HeldWriter {
    fn drop(&mut self) {
        HELD.with_borrow_mut(Vec::pop);
    }
}
