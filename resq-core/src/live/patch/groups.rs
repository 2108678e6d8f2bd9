//! Every group of an aggregate query, with the running states of its aggregates.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use resq_base::patch::{Collation, Slot};

use super::aggregate::{State, Unknown};
use super::order::{Key, extend_key};
use crate::row::HeldRow;
use crate::sqlite::{FedRow, ValueRef};

/// The only real that equals an integer and yet stays a real in an INTEGER column.
const SECOND_SPELLING: ValueRef<'_> = ValueRef::Real(i64::MIN as f64);

pub(crate) struct Groups {
    groups: Vec<Group>,
    /// One for each slot of each group, in the order of `groups`.
    states: Vec<State>,
    /// Of each group in `groups`, by the hash of its key.
    positions: HashTable<usize>,
    hasher: foldhash::fast::RandomState,
    /// Of the group that the last row went to. The next row often goes there too.
    last: usize,
    /// Of the keys, which are the first values of each row that is fed.
    collations: Box<[Collation]>,
    slots: Box<[Slot]>,
    /// The positions of the groups that have changed since `settle`.
    changed: Vec<usize>,
    bytes: usize,
    /// Whether a group grows with its rows, and so is weighed after each.
    can_grow: bool,
    /// Reused, so that a long key costs no allocation.
    key: Key,
}

struct Group {
    key: Key,
    /// As the first row spelled them.
    keys: HeldRow,
    rows: i64,
    has_changed: bool,
    /// Its share of `Groups::bytes`.
    bytes: usize,
}

/// One group, as the statement's result has it.
#[derive(Clone, Copy)]
pub(crate) struct GroupRef<'a> {
    groups: &'a Groups,
    position: usize,
}

impl Groups {
    /// With no keys there is always one group, as in a query without GROUP BY.
    pub(crate) fn new(collations: &[Collation], slots: &[Slot]) -> Self {
        let mut groups = Self {
            groups: Vec::new(),
            states: Vec::new(),
            positions: HashTable::new(),
            hasher: foldhash::fast::RandomState::default(),
            last: 0,
            collations: collations.into(),
            slots: slots.into(),
            changed: Vec::new(),
            bytes: 0,
            can_grow: slots
                .iter()
                .any(|slot| matches!(slot, Slot::CountDistinct(..))),
            key: Key::new(),
        };
        if collations.is_empty() {
            groups.add_group(|_| ValueRef::Null);
        }
        groups
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn get(&self, key: &Key) -> Option<GroupRef<'_>> {
        self.find(key).map(|position| self.at(position))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = GroupRef<'_>> {
        (0..self.groups.len()).map(|position| self.at(position))
    }

    /// Those that have changed since `settle`, also if they have no rows left.
    pub(crate) fn changed(&self) -> impl Iterator<Item = GroupRef<'_>> {
        self.changed.iter().map(|position| self.at(*position))
    }

    /// Adds a row if `sign` is 1, and takes it away if it is -1. Returns false if its keys cannot
    /// be held, or if it takes away a row that was never added.
    #[inline]
    pub(crate) fn change(&mut self, row: &FedRow<'_>, sign: i64) -> bool {
        if !self.collations.is_empty() {
            let Some(position) = self.position_for(row) else {
                return false;
            };
            self.last = position;
        }
        let states = self.states_of(self.last);
        for (state, slot) in self.states[states].iter_mut().zip(&self.slots) {
            state.change(*slot, row, sign);
        }
        if self.can_grow {
            self.weigh(self.last);
        }
        let group = &mut self.groups[self.last];
        if !std::mem::replace(&mut group.has_changed, true) {
            self.changed.push(self.last);
        }
        group.rows += sign;
        group.rows >= 0
    }

    /// Counts rows in the only group, for a query that wants nothing else of them.
    pub(crate) fn add_rows(&mut self, count: i64) {
        self.groups[0].rows += count;
    }

    /// Empties the groups that have lost an extreme, and returns their keys. All their rows must be
    /// added again.
    pub(crate) fn empty_lost(&mut self) -> Vec<HeldRow> {
        let mut lost = Vec::new();
        for &position in &self.changed {
            if (self.at(position).aggregates()).any(|value| value == Err(Unknown::Lost)) {
                let group = &mut self.groups[position];
                if std::mem::take(&mut group.rows) > 0 {
                    lost.push(group.keys.clone());
                }
                let states = self.states_of(position);
                self.states.splice(states, State::all(&self.slots));
            }
        }
        lost
    }

    /// Ends a round of changes, and forgets the groups that have no rows left.
    pub(crate) fn settle(&mut self) {
        let mut changed = std::mem::take(&mut self.changed);
        // From the end, since a removal moves the last group.
        changed.sort_unstable();
        for position in changed.into_iter().rev() {
            self.groups[position].has_changed = false;
            self.weigh(position);
            if self.groups[position].rows == 0 && !self.collations.is_empty() {
                self.remove(position);
            }
        }
    }

    fn at(&self, position: usize) -> GroupRef<'_> {
        GroupRef {
            groups: self,
            position,
        }
    }

    #[inline]
    fn states_of(&self, position: usize) -> Range<usize> {
        position * self.slots.len()..(position + 1) * self.slots.len()
    }

    #[inline]
    fn find(&self, key: &Key) -> Option<usize> {
        let is_it = |position: &usize| self.groups[*position].key == *key;
        (self.positions.find(self.hasher.hash_one(key), is_it)).copied()
    }

    /// Of the row's group, which is made if it is new.
    #[inline]
    fn position_for(&mut self, row: &FedRow<'_>) -> Option<usize> {
        self.key.clear();
        for (index, collation) in self.collations.iter().enumerate() {
            let cell = row.cell(index);
            if cell == SECOND_SPELLING {
                return None;
            }
            extend_key(&mut self.key, cell, *collation);
        }
        if (self.groups.get(self.last)).is_some_and(|last| last.key == self.key) {
            return Some(self.last);
        }
        (self.find(&self.key)).or_else(|| self.add_group(|index| row.cell(index)))
    }

    /// For `self.key`. Returns its position, unless its keys are too large.
    fn add_group<'a>(&mut self, cell: impl Fn(usize) -> ValueRef<'a>) -> Option<usize> {
        let position = self.groups.len();
        self.groups.push(Group {
            key: Key::from_slice(&self.key),
            keys: HeldRow::new(self.collations.len(), cell)?,
            rows: 0,
            has_changed: true,
            bytes: 0,
        });
        self.states.extend(State::all(&self.slots));
        self.changed.push(position);
        self.index(position);
        self.weigh(position);
        Some(position)
    }

    /// Puts the last group in its place.
    fn remove(&mut self, position: usize) {
        let last = self.groups.len() - 1;
        self.unindex(position);
        self.unindex(last);
        self.bytes -= self.groups.swap_remove(position).bytes;
        for state in self.states_of(position).rev() {
            self.states.swap_remove(state);
        }
        if position < last {
            self.index(position);
        }
    }

    fn index(&mut self, position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&self.groups[*position].key);
        (self.positions).insert_unique(hash(&position), position, hash);
    }

    fn unindex(&mut self, position: usize) {
        let hash = self.hasher.hash_one(&self.groups[position].key);
        if let Ok(entry) = self.positions.find_entry(hash, |other| *other == position) {
            entry.remove();
        }
    }

    /// Brings a group's share of `bytes` up to date.
    fn weigh(&mut self, position: usize) {
        let states = self.states[self.states_of(position)].iter();
        let states = states.map(|state| size_of::<State>() + state.heap_bytes());
        let group = &mut self.groups[position];
        let long_key = usize::from(group.key.spilled()) * group.key.len();
        let own = size_of::<(usize, Group)>() + long_key + group.keys.heap_bytes();
        let bytes = own + states.sum::<usize>();
        self.bytes = self.bytes - std::mem::replace(&mut group.bytes, bytes) + bytes;
    }
}

impl<'a> GroupRef<'a> {
    pub(crate) fn key(self) -> Key {
        Key::from_slice(&self.groups.groups[self.position].key)
    }

    /// Its keys, and then the value of each slot.
    pub(crate) fn values(self) -> impl Iterator<Item = Result<ValueRef<'a>, Unknown>> {
        let keys = &self.groups.groups[self.position].keys;
        let keys = (0..self.groups.collations.len()).map(|index| Ok(keys.cell(index)));
        keys.chain(self.aggregates())
    }

    fn aggregates(self) -> impl Iterator<Item = Result<ValueRef<'a>, Unknown>> {
        let Self { groups, position } = self;
        let states = &groups.states[groups.states_of(position)];
        let rows = groups.groups[position].rows;
        (states.iter().zip(&groups.slots))
            .map(move |(state, slot)| state.value(*slot, states, rows))
    }
}
