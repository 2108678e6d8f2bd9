//! One connection's prepared statements: slots for the macros', a bounded cache for the rest.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;

use super::counters::Counters;
use super::prepared::Prepared;
use crate::deps::Source;
use crate::error::Result;

pub(super) struct Statements {
    slots: Vec<Option<Prepared>>,
    /// Entries never move: a hit stamps one in place, and eviction reuses the oldest.
    entries: Vec<Entry>,
    positions: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
    capacity: usize,
    clock: u64,
    counters: Arc<Counters>,
}

struct Entry {
    source: Source,
    hash: u64,
    used_at: u64,
    prepared: Prepared,
}

impl Statements {
    pub(super) fn new(capacity: usize, counters: Arc<Counters>) -> Self {
        Self {
            slots: Vec::new(),
            entries: Vec::new(),
            positions: HashTable::new(),
            hasher: foldhash::fast::RandomState::default(),
            capacity: capacity.max(1),
            clock: 0,
            counters,
        }
    }

    #[inline]
    pub(super) fn get(
        &mut self,
        source: &Source,
        prepare: impl FnOnce() -> Result<Prepared>,
    ) -> Result<&mut Prepared> {
        let Source::Checked(descriptor) = source else {
            return self.cached(source, prepare);
        };
        let slot = descriptor.slot();
        if slot >= self.slots.len() {
            self.slots.resize_with(slot + 1, || None);
        }
        match &mut self.slots[slot] {
            Some(prepared) => Ok(prepared),
            empty => {
                let prepared = prepare()?;
                self.counters.slots_prepared.add(1);
                Ok(empty.insert(prepared))
            }
        }
    }

    fn cached(
        &mut self,
        source: &Source,
        prepare: impl FnOnce() -> Result<Prepared>,
    ) -> Result<&mut Prepared> {
        self.clock += 1;
        let hash = self.hasher.hash_one(source.sql());
        let is_it = |&position: &usize| self.entries[position].source.is_same_statement(source);
        let position = match self.positions.find(hash, is_it) {
            Some(&position) => {
                self.counters.statement_hits.add(1);
                position
            }
            None => {
                self.counters.statement_misses.add(1);
                let (source, prepared) = (source.clone(), prepare()?);
                self.insert(Entry {
                    source,
                    hash,
                    used_at: 0,
                    prepared,
                })
            }
        };
        let entry = &mut self.entries[position];
        entry.used_at = self.clock;
        Ok(&mut entry.prepared)
    }

    fn insert(&mut self, entry: Entry) -> usize {
        let hash = entry.hash;
        let mut position = self.entries.len();
        if position < self.capacity {
            self.entries.push(entry);
        } else {
            position = (0..position)
                .min_by_key(|&i| self.entries[i].used_at)
                .unwrap_or_default();
            let evicted = std::mem::replace(&mut self.entries[position], entry);
            if let Ok(found) = self.positions.find_entry(evicted.hash, |&i| i == position) {
                found.remove();
            }
            self.counters.statement_evictions.add(1);
        }
        self.positions
            .insert_unique(hash, position, |&i| self.entries[i].hash);
        position
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.entries.clear();
        self.positions.clear();
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Prepared> {
        let cached = self.entries.iter_mut().map(|entry| &mut entry.prepared);
        self.slots.iter_mut().flatten().chain(cached)
    }
}
