//! Every group of an aggregate query, with the running states of its aggregates.

use foldhash::HashMap;
use resq_base::patch::{Collation, Slot};

use super::aggregate::{State, Unknown};
use super::order::{Key, extend_key};
use crate::row::HeldRow;
use crate::sqlite::{FedRow, ValueRef};

pub(crate) struct Groups {
    groups: HashMap<Key, Group>,
    /// Of the keys, which are the first values of each row that is fed.
    collations: Box<[Collation]>,
    slots: Box<[Slot]>,
    /// The groups that have changed since `take_changed`.
    changed: Vec<Key>,
    bytes: usize,
    /// Whether a group grows with its rows, and so is weighed after each.
    can_grow: bool,
    /// Reused, so that a long key costs no allocation.
    key: Key,
}

struct Group {
    /// As the first row spelled them.
    keys: HeldRow,
    rows: i64,
    states: Box<[State]>,
    has_changed: bool,
    /// Its share of `Groups::bytes`.
    bytes: usize,
}

impl Groups {
    /// With no keys there is always one group, as in a query without GROUP BY.
    pub(crate) fn new(collations: &[Collation], slots: &[Slot]) -> Self {
        let mut groups = Self {
            groups: HashMap::default(),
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
            groups.changing(|_| ValueRef::Null);
        }
        groups
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Adds a row if `sign` is 1, and takes it away if it is -1. Returns whether it could.
    #[inline]
    pub(crate) fn change(&mut self, row: &FedRow<'_>, sign: i64) -> bool {
        self.key.clear();
        for (index, collation) in self.collations.iter().enumerate() {
            extend_key(&mut self.key, row.cell(index), *collation);
        }
        match self.groups.get_mut(&self.key) {
            Some(group) if group.has_changed => {
                let is_done = group.change(&self.slots, row, sign);
                if self.can_grow {
                    group.weigh(&mut self.bytes);
                }
                is_done
            }
            _ => {
                let slots = self.slots.clone();
                (self.changing(|index| row.cell(index)))
                    .is_some_and(|group| group.change(&slots, row, sign))
            }
        }
    }

    /// Counts rows in the only group, for a query that wants nothing else of them.
    pub(crate) fn add_rows(&mut self, count: i64) {
        (self.groups.values_mut()).for_each(|group| group.rows += count);
    }

    /// The group of `self.key`, which is made if it is new, and marked as changed.
    fn changing<'a>(&mut self, cell: impl Fn(usize) -> ValueRef<'a>) -> Option<&mut Group> {
        use std::collections::hash_map::Entry;
        let group = match self.groups.entry(self.key.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let group = new.insert(Group {
                    keys: HeldRow::new(self.collations.len(), cell)?,
                    rows: 0,
                    states: self.slots.iter().copied().map(State::new).collect(),
                    has_changed: false,
                    bytes: 0,
                });
                group.weigh(&mut self.bytes);
                group
            }
        };
        if !std::mem::replace(&mut group.has_changed, true) {
            self.changed.push(self.key.clone());
        }
        Some(group)
    }

    /// Empties the groups that have lost an extreme, and returns their keys. All their rows must be
    /// added again.
    pub(crate) fn empty_lost(&mut self) -> Vec<HeldRow> {
        let mut lost = Vec::new();
        for key in &self.changed {
            if let Some(group) = self.groups.get_mut(key)
                && (group.values(&self.slots)).any(|value| value == Err(Unknown::Lost))
            {
                if std::mem::take(&mut group.rows) > 0 {
                    lost.push(group.keys.clone());
                }
                group.states = self.slots.iter().copied().map(State::new).collect();
            }
        }
        lost
    }

    /// The keys of the groups that have changed. Those with no rows left are forgotten.
    pub(crate) fn take_changed(&mut self) -> Vec<Key> {
        for key in &self.changed {
            let Some(group) = self.groups.get_mut(key) else {
                continue;
            };
            group.has_changed = false;
            group.weigh(&mut self.bytes);
            if group.rows == 0 && !key.is_empty() {
                self.bytes -= group.bytes;
                self.groups.remove(key);
            }
        }
        std::mem::take(&mut self.changed)
    }

    /// The keys of a group and then the value of each slot; `None` if there is no such group.
    pub(crate) fn values(
        &self,
        key: &Key,
    ) -> Option<impl Iterator<Item = Result<ValueRef<'_>, Unknown>>> {
        let group = self.groups.get(key)?;
        let keys = (0..self.collations.len()).map(|index| Ok(group.keys.cell(index)));
        Some(keys.chain(group.values(&self.slots)))
    }
}

impl Group {
    /// Returns false if it takes away a row that was never added.
    #[inline]
    fn change(&mut self, slots: &[Slot], row: &FedRow<'_>, sign: i64) -> bool {
        self.rows += sign;
        for (state, slot) in self.states.iter_mut().zip(slots) {
            state.change(*slot, row, sign);
        }
        self.rows >= 0
    }

    fn values(&self, slots: &[Slot]) -> impl Iterator<Item = Result<ValueRef<'_>, Unknown>> {
        (self.states.iter().zip(slots)).map(|(state, slot)| state.value(*slot, self.rows))
    }

    /// Brings its share of `total` up to date.
    fn weigh(&mut self, total: &mut usize) {
        let states = (self.states.iter()).map(|state| size_of::<State>() + state.heap_bytes());
        let bytes = size_of::<(Key, Self)>() + 2 * self.keys.heap_bytes() + states.sum::<usize>();
        *total = *total - std::mem::replace(&mut self.bytes, bytes) + bytes;
    }
}
