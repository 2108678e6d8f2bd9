//! Every group of an aggregate query, with the running states of its aggregates.

use foldhash::HashMap;
use resq_base::patch::{Collation, Slot};

use super::aggregate::{State, Unknown};
use super::order::{Key, extend_key};
use crate::row::HeldRow;
use crate::sqlite::{FedRow, ValueRef};

pub(crate) struct Groups {
    groups: Vec<Group>,
    /// Of each group in `groups`.
    positions: HashMap<Key, usize>,
    /// Of the group that the last row went to. The next row often goes there too.
    last: usize,
    /// Of the keys, which are the first values of each row that is fed.
    collations: Box<[Collation]>,
    slots: Box<[Slot]>,
    /// The positions of the groups that have changed since `take_changed`.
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
    states: Box<[State]>,
    has_changed: bool,
    /// Its share of `Groups::bytes`.
    bytes: usize,
}

impl Groups {
    /// With no keys there is always one group, as in a query without GROUP BY.
    pub(crate) fn new(collations: &[Collation], slots: &[Slot]) -> Self {
        let mut groups = Self {
            groups: Vec::new(),
            positions: HashMap::default(),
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

    /// Adds a row if `sign` is 1, and takes it away if it is -1. Returns whether it could.
    #[inline]
    pub(crate) fn change(&mut self, row: &FedRow<'_>, sign: i64) -> bool {
        if !self.collations.is_empty() {
            let Some(position) = self.position_for(row) else {
                return false;
            };
            self.last = position;
        }
        let group = &mut self.groups[self.last];
        if !std::mem::replace(&mut group.has_changed, true) {
            self.changed.push(self.last);
        }
        let is_done = group.change(&self.slots, row, sign);
        if self.can_grow {
            group.weigh(&mut self.bytes);
        }
        is_done
    }

    /// Counts rows in the only group, for a query that wants nothing else of them.
    pub(crate) fn add_rows(&mut self, count: i64) {
        self.groups[0].rows += count;
    }

    /// Of the row's group, which is made if it is new.
    #[inline]
    fn position_for(&mut self, row: &FedRow<'_>) -> Option<usize> {
        self.key.clear();
        for (index, collation) in self.collations.iter().enumerate() {
            extend_key(&mut self.key, row.cell(index), *collation);
        }
        if (self.groups.get(self.last)).is_some_and(|last| last.key == self.key) {
            return Some(self.last);
        }
        let known = self.positions.get(&self.key).copied();
        known.or_else(|| self.add_group(|index| row.cell(index)))
    }

    /// For `self.key`. Returns its position, unless its keys are too large.
    fn add_group<'a>(&mut self, cell: impl Fn(usize) -> ValueRef<'a>) -> Option<usize> {
        let mut group = Group {
            key: Key::from_slice(&self.key),
            keys: HeldRow::new(self.collations.len(), cell)?,
            rows: 0,
            states: State::all(&self.slots),
            has_changed: true,
            bytes: 0,
        };
        group.weigh(&mut self.bytes);
        let position = self.groups.len();
        self.positions.insert(Key::from_slice(&self.key), position);
        self.groups.push(group);
        self.changed.push(position);
        Some(position)
    }

    /// Empties the groups that have lost an extreme, and returns their keys. All their rows must be
    /// added again.
    pub(crate) fn empty_lost(&mut self) -> Vec<HeldRow> {
        let mut lost = Vec::new();
        for position in &self.changed {
            let group = &mut self.groups[*position];
            if (group.values(&self.slots)).any(|value| value == Err(Unknown::Lost)) {
                if std::mem::take(&mut group.rows) > 0 {
                    lost.push(group.keys.clone());
                }
                group.states = State::all(&self.slots);
            }
        }
        lost
    }

    /// The keys of the groups that have changed. Those with no rows left are forgotten.
    pub(crate) fn take_changed(&mut self) -> Vec<Key> {
        let mut changed = std::mem::take(&mut self.changed);
        let key = |position: &usize| Key::from_slice(&self.groups[*position].key);
        let keys = changed.iter().map(key).collect();
        // From the end, since a removal moves the last group.
        changed.sort_unstable();
        for position in changed.into_iter().rev() {
            let group = &mut self.groups[position];
            group.has_changed = false;
            group.weigh(&mut self.bytes);
            if group.rows == 0 && !self.collations.is_empty() {
                self.remove(position);
            }
        }
        keys
    }

    fn remove(&mut self, position: usize) {
        let group = self.groups.swap_remove(position);
        self.bytes -= group.bytes;
        self.positions.remove(&group.key);
        if let Some(moved) = self.groups.get(position) {
            self.positions.insert(moved.key.clone(), position);
        }
    }

    /// The keys of a group and then the value of each slot; `None` if there is no such group.
    pub(crate) fn values(
        &self,
        key: &Key,
    ) -> Option<impl Iterator<Item = Result<ValueRef<'_>, Unknown>>> {
        let group = &self.groups[*self.positions.get(key)?];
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
        (self.states.iter().zip(slots))
            .map(|(state, slot)| state.value(*slot, &self.states, self.rows))
    }

    /// Brings its share of `total` up to date.
    fn weigh(&mut self, total: &mut usize) {
        let states = (self.states.iter()).map(|state| size_of::<State>() + state.heap_bytes());
        let long_keys = if self.key.spilled() {
            2 * self.key.len()
        } else {
            0
        };
        let own = size_of::<(Key, usize, Self)>() + long_keys + self.keys.heap_bytes();
        let bytes = own + states.sum::<usize>();
        *total = *total - std::mem::replace(&mut self.bytes, bytes) + bytes;
    }
}
