//! Counts the Rust heap on request. At other times an allocation pays one load of a flag.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

#[global_allocator]
static HEAP: Heap = Heap {
    is_counting: AtomicBool::new(false),
    now: AtomicIsize::new(0),
    peak: AtomicIsize::new(0),
};

/// Aligned so that no busy neighbour shares the flag's cache line.
#[repr(align(128))]
struct Heap {
    is_counting: AtomicBool,
    now: AtomicIsize,
    peak: AtomicIsize,
}

impl Heap {
    #[inline]
    fn add(&self, bytes: isize) {
        if self.is_counting.load(Relaxed) {
            self.peak
                .fetch_max(self.now.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        }
    }
}

// SAFETY: every call goes to `System` unchanged.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.add(layout.size().cast_signed());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.add(layout.size().cast_signed());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.add(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.add(-layout.size().cast_signed());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Counts the bytes that all threads add to the heap while it lives.
pub struct Meter(());

impl Meter {
    pub fn start() -> Self {
        HEAP.now.store(0, Relaxed);
        HEAP.peak.store(0, Relaxed);
        HEAP.is_counting.store(true, Relaxed);
        Self(())
    }

    pub fn now(&self) -> f64 {
        HEAP.now.load(Relaxed) as f64
    }

    pub fn peak(&self) -> f64 {
        HEAP.peak.load(Relaxed) as f64
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        HEAP.is_counting.store(false, Relaxed);
    }
}
