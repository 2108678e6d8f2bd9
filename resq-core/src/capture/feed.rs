//! Where the writer publishes changes, for the streams and the read cache.

use std::collections::HashMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Once, OnceLock};

use parking_lot::Mutex;

use crate::connection::config::{Config, schemas};
use crate::deps::{ChangeSet, ReadSet, TableId};
use crate::sqlite::{HeaderSample, WalHeaders};

/// Tables share this many stamps; a clash only retires a cached result early.
const BUCKETS: usize = 512;

/// For each table that a `stream!` reads, the columns that they are keyed on.
pub(crate) type KeyColumns = HashMap<TableId, Vec<&'static str>, foldhash::fast::RandomState>;

/// The number of changes published so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp(u64);

impl Stamp {
    pub(crate) fn commits_since(self, earlier: Self) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// How much a watcher needs to know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Tables,
    Rows,
}

/// A watcher starts its [`Watch`] and then reads; the writer commits and then looks for watches.
/// So each commit is either seen by the read or published.
pub(crate) struct Feed {
    watches: [AtomicUsize; 2],
    clock: AtomicU64,
    everything_changed_at: AtomicU64,
    table_changed_at: [AtomicU64; BUCKETS],
    /// What the streams' thread has not taken yet.
    pending: Mutex<ChangeSet>,
    listener: OnceLock<Box<dyn Fn() + Send + Sync>>,
    key_columns: Mutex<Arc<KeyColumns>>,
    outside: Mutex<Outside>,
    mapping: Once,
}

/// What is known of commits by other connections.
#[derive(Default)]
struct Outside {
    headers: Option<WalHeaders>,
    /// Every commit up to this state of the headers has been published.
    accounted_for: Option<HeaderSample>,
    checks: u64,
    /// There are two for a moment, when a damaged writer is replaced.
    writers: usize,
}

/// Keeps the writer publishing while it lives.
pub(crate) struct Watch(Arc<Feed>, Detail);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.watches[self.1 as usize].fetch_sub(1, SeqCst);
    }
}

impl Feed {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            watches: Default::default(),
            clock: AtomicU64::new(0),
            everything_changed_at: AtomicU64::new(0),
            table_changed_at: [const { AtomicU64::new(0) }; BUCKETS],
            pending: Mutex::default(),
            listener: OnceLock::new(),
            key_columns: Mutex::default(),
            outside: Mutex::default(),
            mapping: Once::new(),
        })
    }

    pub(crate) fn watch(self: &Arc<Self>, detail: Detail) -> Watch {
        self.watches[detail as usize].fetch_add(1, SeqCst);
        Watch(Arc::clone(self), detail)
    }

    /// The most that any watcher needs.
    #[inline]
    pub(super) fn wanted(&self) -> Option<Detail> {
        let is_wanted = |detail: &Detail| self.watches[*detail as usize].load(SeqCst) > 0;
        [Detail::Rows, Detail::Tables].into_iter().find(is_wanted)
    }

    /// Empties `changes`. Only the thread that holds the writer calls this.
    pub(super) fn publish(&self, changes: &mut ChangeSet) {
        // Locked first, so that `take` finds the clock and the changes in step.
        let mut pending = self.pending.lock();
        let now = self.clock.fetch_add(1, SeqCst) + 1;
        if changes.everything {
            self.everything_changed_at.store(now, SeqCst);
        }
        for change in &changes.tables {
            self.table_changed_at[change.table.id.bucket(BUCKETS)].store(now, SeqCst);
        }
        if self.wanted() == Some(Detail::Rows) {
            let is_news = pending.is_empty();
            pending.absorb(changes);
            drop(pending);
            self.listener
                .get()
                .filter(|_| is_news)
                .inspect(|notify| notify());
        }
        changes.clear();
    }

    /// Has `notify` called for the first change after each `take`.
    pub(crate) fn listen(&self, notify: impl Fn() + Send + Sync + 'static) {
        self.listener.get_or_init(|| Box::new(notify));
    }

    /// With the stamp of the last of them.
    pub(super) fn take(&self) -> (ChangeSet, Stamp) {
        let mut pending = self.pending.lock();
        (std::mem::take(&mut pending), self.stamp())
    }

    /// To be taken before a read.
    pub(crate) fn stamp(&self) -> Stamp {
        Stamp(self.clock.load(SeqCst))
    }

    pub(crate) fn has_published_since(&self, stamp: Stamp) -> bool {
        self.clock.load(SeqCst) > stamp.0
    }

    /// Whether nothing published since `stamp` can have changed the schema.
    #[inline]
    pub(crate) fn has_same_schema(&self, stamp: Stamp) -> bool {
        self.everything_changed_at.load(SeqCst) <= stamp.0
    }

    /// Changes whenever the schema may have.
    #[inline]
    pub(crate) fn schema_epoch(&self) -> u64 {
        self.everything_changed_at.load(SeqCst)
    }

    /// Whether nothing published since `stamp` touches `reads`.
    #[inline]
    pub(crate) fn is_untouched(&self, reads: &ReadSet, stamp: Stamp) -> bool {
        let is_older = |changed_at: &AtomicU64| changed_at.load(SeqCst) <= stamp.0;
        self.has_same_schema(stamp)
            && (reads.tables.iter())
                .all(|read| is_older(&self.table_changed_at[read.table.id.bucket(BUCKETS)]))
    }

    /// Whether every commit so far, by any process, has been published.
    #[inline]
    pub(crate) fn is_complete(&self) -> bool {
        let outside = self.outside.lock();
        (outside.headers.as_ref().zip(outside.accounted_for.as_ref()))
            .is_some_and(|(headers, accounted_for)| headers.still_match(accounted_for))
    }

    /// Without them, the feed is never known to be complete.
    pub(crate) fn has_headers(&self) -> bool {
        self.outside.lock().headers.is_some()
    }

    /// The headers now, and how often the writer has checked for other writers.
    pub(crate) fn progress(&self) -> (Option<HeaderSample>, u64) {
        let outside = self.outside.lock();
        (
            outside.headers.as_ref().map(WalHeaders::sample),
            outside.checks,
        )
    }

    pub(super) fn account_for(&self, sample: Option<HeaderSample>) {
        let mut outside = self.outside.lock();
        outside.accounted_for = sample;
        outside.checks += 1;
    }

    /// Done on first need, since it takes a connection. It does not wait for the writer, which a
    /// transaction may hold for long.
    pub(crate) fn map_headers(&self, config: &Config) {
        let map = || {
            let connection = config.open_reader().ok()?;
            let schemas = schemas(&connection).ok()?;
            WalHeaders::map(connection, &schemas)
        };
        self.mapping.call_once_force(|_| {
            let headers = map();
            self.outside.lock().headers = headers;
        });
    }

    pub(super) fn writer_opened(&self) {
        self.outside.lock().writers += 1;
    }

    /// The last writer unmaps the headers.
    pub(super) fn writer_closed(&self) {
        let mut outside = self.outside.lock();
        outside.writers -= 1;
        let is_last = outside.writers == 0;
        let headers = outside.headers.take_if(|_| is_last);
        // Closing their connection is SQLite's work, which no caller should wait for.
        drop((outside, headers));
    }

    pub(crate) fn set_key_columns(&self, columns: KeyColumns) {
        *self.key_columns.lock() = Arc::new(columns);
    }

    pub(super) fn key_columns(&self) -> Arc<KeyColumns> {
        Arc::clone(&self.key_columns.lock())
    }
}
