//! One connection's prepared statements: slots for the macros', a bounded cache for the rest.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;

use super::authorizer::Authorizer;
use super::counters::Counters;
use super::prepared::Prepared;
use crate::deps::Source;
use crate::error::Result;
use crate::sqlite::Keep;

/// How many cachefuls of new statements are remembered, to notice one that comes again.
const REMEMBERED: usize = 8;

pub(super) struct Statements {
    slots: Vec<Option<Prepared>>,
    /// Entries never move: a hit stamps one in place, and eviction reuses the oldest.
    entries: Vec<Entry>,
    positions: HashTable<usize>,
    /// A full cache gives SQL that it has not seen lately this one entry, until it is used again.
    /// So SQL that never repeats pushes nothing else out.
    on_trial: Option<usize>,
    /// The hashes of the statements that were put on trial.
    tried: HashSet<u64, foldhash::fast::RandomState>,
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
            on_trial: None,
            tried: HashSet::default(),
            hasher: foldhash::fast::RandomState::default(),
            capacity: capacity.max(1),
            clock: 0,
            counters,
        }
    }

    #[inline]
    pub(super) fn get(
        &mut self,
        connection: &rusqlite::Connection,
        authorizer: &Authorizer,
        source: &Source,
    ) -> Result<&mut Prepared> {
        let prepare = |keep| Prepared::only(connection, authorizer, source, keep);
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
                let prepared = prepare(Keep::Long)?;
                self.counters.slots_prepared.add(1);
                Ok(empty.insert(prepared))
            }
        }
    }

    fn cached(
        &mut self,
        source: &Source,
        prepare: impl FnOnce(Keep) -> Result<Prepared>,
    ) -> Result<&mut Prepared> {
        self.clock += 1;
        let hash = self.hasher.hash_one(source.sql());
        let is_it = |&position: &usize| self.entries[position].source.is_same_statement(source);
        let position = match self.positions.find(hash, is_it) {
            Some(&position) => {
                self.counters.statement_hits.add(1);
                self.on_trial.take_if(|on_trial| *on_trial == position);
                position
            }
            None => {
                self.counters.statement_misses.add(1);
                let keep = self.expected_stay(hash);
                let position = self.insert(Entry {
                    source: source.clone(),
                    hash,
                    used_at: 0,
                    prepared: prepare(keep)?,
                });
                self.on_trial = (keep == Keep::Briefly).then_some(position);
                position
            }
        };
        let entry = &mut self.entries[position];
        entry.used_at = self.clock;
        Ok(&mut entry.prepared)
    }

    fn expected_stay(&mut self, hash: u64) -> Keep {
        if self.entries.len() < self.capacity || self.tried.remove(&hash) {
            return Keep::Long;
        }
        if self.tried.len() >= REMEMBERED * self.capacity {
            self.tried.clear();
        }
        self.tried.insert(hash);
        Keep::Briefly
    }

    fn insert(&mut self, entry: Entry) -> usize {
        let hash = entry.hash;
        let mut position = self.entries.len();
        if position < self.capacity {
            self.entries.push(entry);
        } else {
            let oldest = || (0..position).min_by_key(|&i| self.entries[i].used_at);
            position = self.on_trial.or_else(oldest).unwrap_or_default();
            let evicted = std::mem::replace(&mut self.entries[position], entry);
            if let Ok(found) = self.positions.find_entry(evicted.hash, |&i| i == position) {
                found.remove();
            }
            let new = &mut self.entries[position];
            if let (Source::RunTime(..), Source::RunTime(..)) = (&new.source, &evicted.source) {
                new.prepared.cached.inherit_columns(evicted.prepared.cached);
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
        self.on_trial = None;
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Prepared> {
        let cached = self.entries.iter_mut().map(|entry| &mut entry.prepared);
        self.slots.iter_mut().flatten().chain(cached)
    }
}
