//! The running totals behind [`Stats`](crate::Stats).

use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Ordering::Relaxed);
    }

    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    pub slots_prepared: Counter,
    pub statement_hits: Counter,
    pub statement_misses: Counter,
    pub statement_evictions: Counter,
    pub shared_commits: Counter,
    pub shared_writes: Counter,
    pub stream_runs: Counter,
    pub stream_patches: Counter,
    pub stream_skips: Counter,
    pub stream_emissions: Counter,
}
