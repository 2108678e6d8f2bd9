//! The read cache. A result is served only while the feed shows that nothing it reads has changed.

use std::any::{Any, TypeId};
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::capture::{Detail, Feed, Stamp, Watch};
use crate::deps::{ReadSet, Request};
use crate::row::Rows;

const MOST_ROWS: usize = 256;
/// How many recently missed queries are remembered.
const SIGHTINGS: usize = 1 << 14;
/// Misses before another try, for a result that was refused or went stale unused.
const MISSES_AFTER_WASTE: u8 = 32;

pub(crate) struct Cache {
    state: Mutex<State>,
    hasher: foldhash::fast::RandomState,
    feed: Arc<Feed>,
}

#[derive(Default)]
struct State {
    entries: HashTable<Entry>,
    /// Empty until the first miss.
    sightings: Vec<Sighting>,
    budget: usize,
    usage: Usage,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub entries: usize,
    pub bytes: usize,
    pub hits: u64,
    pub misses: u64,
}

#[derive(Clone, Copy, Default)]
struct Sighting {
    tag: u16,
    misses_to_go: u8,
}

struct Entry {
    hash: u64,
    request: Box<Request>,
    /// A `Rows<T>`.
    rows: Box<dyn Any + Send + Sync>,
    reads: Arc<ReadSet>,
    /// From before the read, so that a commit during it counts as later.
    stamp: Stamp,
    bytes: usize,
    used_at: u64,
    was_used: bool,
    _watch: Watch,
}

pub(crate) enum Lookup<T> {
    Hit(Rows<T>),
    Miss(Option<Admission>),
}

/// Leave to `offer` a result. The writer publishes its changes from the moment it is given.
pub(crate) struct Admission {
    hash: u64,
    watch: Watch,
}

impl Cache {
    pub(crate) fn new(budget: usize, feed: &Arc<Feed>) -> Self {
        Self {
            state: Mutex::new(State {
                budget,
                ..State::default()
            }),
            hasher: foldhash::fast::RandomState::default(),
            feed: Arc::clone(feed),
        }
    }

    /// `elsewhere` may know a current result that the cache lacks.
    pub(crate) fn look_up<T: 'static>(
        &self,
        request: &Request,
        elsewhere: impl FnOnce() -> Option<Rows<T>>,
    ) -> Lookup<T> {
        let hash = self.hasher.hash_one((TypeId::of::<T>(), request));
        let mut guard = self.state.lock();
        let state = &mut *guard;
        if state.budget == 0 {
            return Lookup::Miss(None);
        }
        let mut retired = None;
        if let Ok(mut found) = state
            .entries
            .find_entry(hash, |entry| entry.is::<T>(request))
        {
            let entry = found.get_mut();
            // In this order: whatever the feed has accounted for is already in its stamps.
            let is_complete = self.feed.is_complete();
            if !self.feed.is_untouched(&entry.reads, entry.stamp) {
                retired = Some(found.remove().0);
            } else if let Some(rows) = entry.rows.downcast_ref::<Rows<T>>().filter(|_| is_complete)
            {
                state.usage.hits += 1;
                (entry.used_at, entry.was_used) = (state.usage.lookups(), true);
                return Lookup::Hit(rows.clone());
            }
        }
        if let Some(retired) = &retired {
            state.usage.bytes -= retired.bytes;
            state.put_off(
                hash,
                if retired.was_used {
                    0
                } else {
                    MISSES_AFTER_WASTE
                },
            );
        }
        let lookup = match elsewhere() {
            Some(rows) => {
                state.usage.hits += 1;
                Lookup::Hit(rows)
            }
            None => {
                state.usage.misses += 1;
                let watch = state.is_due(hash).then(|| self.feed.watch(Detail::Tables));
                Lookup::Miss(watch.map(|watch| Admission { hash, watch }))
            }
        };
        // Rows are dropped outside the lock.
        drop(guard);
        lookup
    }

    /// `cell_bytes` is the size of the result's text, blobs and lists of children.
    pub(crate) fn offer<T: Send + Sync + 'static>(
        &self,
        Admission { hash, watch }: Admission,
        request: &Request,
        rows: &Rows<T>,
        cell_bytes: usize,
        reads: Arc<ReadSet>,
        stamp: Stamp,
    ) {
        let key_bytes =
            size_of::<Request>() + request.source.sql().len() + request.arguments.heap_bytes();
        let bytes = size_of::<Entry>() + key_bytes + size_of_val(&**rows) + cell_bytes;
        let can_be_current = reads.can_be_kept() && self.feed.has_headers();
        let mut state = self.state.lock();
        if !can_be_current || rows.len() > MOST_ROWS || bytes > state.budget / 2 {
            return state.put_off(hash, MISSES_AFTER_WASTE);
        }
        let mut retired = Vec::new();
        if let Ok(older) = state
            .entries
            .find_entry(hash, |entry| entry.is::<T>(request))
        {
            retired.push(older.remove().0);
            state.usage.bytes -= retired[0].bytes;
        }
        if state.usage.bytes + bytes > state.budget {
            state.evict(&self.feed, bytes, &mut retired);
        }
        state.usage.bytes += bytes;
        let (request, rows) = (Box::new(request.clone()), Box::new(rows.clone()));
        let used_at = state.usage.lookups();
        let entry = Entry {
            hash,
            request,
            rows,
            reads,
            stamp,
            bytes,
            used_at,
            was_used: false,
            _watch: watch,
        };
        state.entries.insert_unique(hash, entry, |entry| entry.hash);
        drop(state);
    }

    pub(crate) fn usage(&self) -> Usage {
        let state = self.state.lock();
        Usage {
            entries: state.entries.len(),
            ..state.usage
        }
    }

    /// Empties it for good.
    pub(crate) fn close(&self) {
        let old = std::mem::take(&mut *self.state.lock());
        drop(old);
    }
}

impl Entry {
    fn is<T: 'static>(&self, request: &Request) -> bool {
        self.rows.is::<Rows<T>>() && *self.request == *request
    }
}

impl Usage {
    fn lookups(&self) -> u64 {
        self.hits + self.misses
    }
}

impl State {
    /// Counts a miss, and says whether its result should be kept.
    fn is_due(&mut self, hash: u64) -> bool {
        let (sighting, tag) = self.sighting(hash);
        let is_known = sighting.tag == tag;
        let to_go = if is_known { sighting.misses_to_go } else { 1 };
        *sighting = Sighting {
            tag,
            misses_to_go: to_go.saturating_sub(1),
        };
        to_go == 0
    }

    fn put_off(&mut self, hash: u64, misses_to_go: u8) {
        let (sighting, tag) = self.sighting(hash);
        *sighting = Sighting { tag, misses_to_go };
    }

    fn sighting(&mut self, hash: u64) -> (&mut Sighting, u16) {
        self.sightings.resize(SIGHTINGS, Sighting::default());
        (
            &mut self.sightings[hash as usize % SIGHTINGS],
            (hash >> 48) as u16 | 1,
        )
    }

    /// Drops what is stale, then the least recently used, until `needed` bytes and a quarter of
    /// the budget are free. The slack makes this rare.
    fn evict(&mut self, feed: &Feed, needed: usize, retired: &mut Vec<Entry>) {
        let mut entries: Vec<_> = self.entries.drain().collect();
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.used_at));
        let room = self.budget - self.budget / 4 - needed;
        self.usage.bytes = 0;
        for entry in entries {
            if feed.is_untouched(&entry.reads, entry.stamp)
                && self.usage.bytes + entry.bytes <= room
            {
                self.usage.bytes += entry.bytes;
                self.entries
                    .insert_unique(entry.hash, entry, |entry| entry.hash);
            } else {
                retired.push(entry);
            }
        }
    }
}
