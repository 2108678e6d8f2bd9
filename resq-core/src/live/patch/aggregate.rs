//! The running state of one aggregate in one group.

use std::cmp::Ordering;

use foldhash::HashMap;
use resq_base::patch::Slot;
use smallvec::SmallVec;

use super::order::{Key, is_identical, key_of, sort};
use super::sum::Sum;
use crate::sqlite::{FedRow, ValueRef};

/// A row is added with the sign 1 and taken away with -1. A patch adds all its rows first, so that
/// a value which stays is never counted down to nothing on the way.
pub(super) enum State {
    /// For `count(*)` the group's own count is used.
    Count(i64),
    Distinct(Box<DistinctValues>),
    Sum(Sum),
    /// The state at this earlier position adds up the same values, as for `sum(x), avg(x)`.
    SameSum(usize),
    /// The value that sorts first, in each spelling that it has.
    First(Tally),
    Shared(Tally),
}

/// Why a state has no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    /// It must see all rows of its group again.
    Lost,
    /// SQLite's answer depends on the order of the rows.
    Open,
}

/// How many rows have each value.
#[derive(Default)]
pub(super) struct DistinctValues {
    rows: HashMap<Key, i64>,
    /// Of the keys that are too long to lie in the map itself.
    long_key_bytes: usize,
}

/// How many rows have each of a few values.
#[derive(Default)]
pub(super) struct Tally {
    values: SmallVec<[(Cell, i64); 1]>,
    gave_up: Option<Unknown>,
}

/// More different values than this are not counted.
const MOST_VALUES: usize = 4;

/// A value of its own. Unlike `Value`, its text need not be UTF-8.
enum Cell {
    Plain(ValueRef<'static>),
    Text(Box<[u8]>),
    Blob(Box<[u8]>),
}

impl State {
    /// One for each slot, of a group with no rows.
    pub(super) fn all(slots: &[Slot]) -> impl Iterator<Item = Self> {
        let summed = |slot: &Slot| match *slot {
            Slot::Sum(at) | Slot::Total(at) | Slot::Average(at) => Some(at),
            _ => None,
        };
        let state = move |(index, slot): (usize, &Slot)| {
            let is_same = |other| summed(slot).is_some() && summed(other) == summed(slot);
            (slots[..index].iter().position(is_same))
                .map_or_else(|| Self::new(*slot), Self::SameSum)
        };
        slots.iter().enumerate().map(state)
    }

    fn new(slot: Slot) -> Self {
        match slot {
            Slot::Rows | Slot::Count(_) => Self::Count(0),
            Slot::CountDistinct(..) => Self::Distinct(Box::default()),
            Slot::Sum(_) | Slot::Total(_) | Slot::Average(_) => Self::Sum(Sum::default()),
            Slot::First(..) => Self::First(Tally::default()),
            Slot::Shared(_) => Self::Shared(Tally::default()),
        }
    }

    #[inline]
    pub(super) fn change(&mut self, slot: Slot, row: &FedRow<'_>, sign: i64) {
        match (self, slot) {
            (Self::Count(count), Slot::Count(at)) if row.cell(at) != ValueRef::Null => {
                *count += sign;
            }
            (Self::Distinct(values), Slot::CountDistinct(at, collation))
                if row.cell(at) != ValueRef::Null =>
            {
                values.change(key_of([(row.cell(at), collation)]), sign);
            }
            (Self::Sum(sum), Slot::Sum(at) | Slot::Total(at) | Slot::Average(at)) => {
                if let Some(term) = row.number(at) {
                    sum.change(term, sign);
                }
            }
            (Self::Shared(tally), Slot::Shared(at)) => tally.change(row.cell(at), sign),
            (Self::First(tally), Slot::First(at, order)) => {
                let value = row.cell(at);
                if value == ValueRef::Null || tally.gave_up == Some(Unknown::Lost) {
                    return;
                }
                let first = tally.values.first();
                match first.map_or(Ordering::Less, |(first, _)| sort(value, first.get(), order)) {
                    Ordering::Greater => return,
                    Ordering::Equal => {}
                    Ordering::Less => {
                        tally.values.clear();
                        tally.gave_up = None;
                    }
                }
                tally.change(value, sign);
                if tally.values.is_empty() {
                    tally.gave_up = Some(Unknown::Lost);
                }
            }
            _ => {}
        }
    }

    /// `all` are the states of its group, which has so many `rows`.
    pub(super) fn value<'a>(
        &'a self,
        slot: Slot,
        all: &'a [Self],
        rows: i64,
    ) -> Result<ValueRef<'a>, Unknown> {
        match (self, slot) {
            (_, Slot::Rows) => Ok(ValueRef::Integer(rows)),
            (Self::SameSum(position), _) => all[*position].value(slot, all, rows),
            (Self::Count(count), _) => Ok(ValueRef::Integer(*count)),
            (Self::Distinct(values), _) => Ok(ValueRef::Integer(values.rows.len() as i64)),
            (Self::Sum(sum), Slot::Total(_)) => sum.total().ok_or(Unknown::Open),
            (Self::Sum(sum), Slot::Average(_)) => sum.average().ok_or(Unknown::Open),
            (Self::Sum(sum), _) => sum.sum().ok_or(Unknown::Open),
            (Self::First(tally) | Self::Shared(tally), _) => tally.only_value(),
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        match self {
            Self::First(tally) | Self::Shared(tally) => tally.heap_bytes(),
            Self::Distinct(values) => {
                values.rows.capacity() * size_of::<(Key, i64)>() + values.long_key_bytes
            }
            Self::Count(_) | Self::Sum(_) | Self::SameSum(_) => 0,
        }
    }
}

impl DistinctValues {
    fn change(&mut self, key: Key, sign: i64) {
        use std::collections::hash_map::Entry;
        let bytes = if key.spilled() { key.len() } else { 0 };
        match self.rows.entry(key) {
            Entry::Occupied(known) if *known.get() + sign == 0 => {
                known.remove();
                self.long_key_bytes -= bytes;
            }
            Entry::Occupied(mut known) => *known.get_mut() += sign,
            Entry::Vacant(new) => {
                new.insert(sign);
                self.long_key_bytes += bytes;
            }
        }
    }
}

impl Tally {
    #[inline]
    fn change(&mut self, value: ValueRef<'_>, sign: i64) {
        let known = (self.values.iter()).position(|(other, _)| is_identical(other.get(), value));
        match known {
            Some(index) => {
                self.values[index].1 += sign;
                if self.values[index].1 == 0 {
                    self.values.swap_remove(index);
                }
            }
            None if sign > 0 && self.values.len() < MOST_VALUES => {
                self.values.push((Cell::new(value), 1));
            }
            None => self.gave_up = Some(Unknown::Open),
        }
    }

    fn heap_bytes(&self) -> usize {
        let size = |(cell, _): &(Cell, i64)| match cell {
            Cell::Text(bytes) | Cell::Blob(bytes) => bytes.len(),
            Cell::Plain(_) => 0,
        };
        let spilled = usize::from(self.values.spilled()) * self.values.capacity();
        spilled * size_of::<(Cell, i64)>() + self.values.iter().map(size).sum::<usize>()
    }

    fn only_value(&self) -> Result<ValueRef<'_>, Unknown> {
        match (&self.values[..], self.gave_up) {
            (_, Some(unknown)) => Err(unknown),
            ([], _) => Ok(ValueRef::Null),
            ([(only, _)], _) => Ok(only.get()),
            _ => Err(Unknown::Open),
        }
    }
}

impl Cell {
    fn new(value: ValueRef<'_>) -> Self {
        match value {
            ValueRef::Null => Self::Plain(ValueRef::Null),
            ValueRef::Integer(integer) => Self::Plain(ValueRef::Integer(integer)),
            ValueRef::Real(real) => Self::Plain(ValueRef::Real(real)),
            ValueRef::Text(text) => Self::Text(text.into()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.into()),
        }
    }

    #[inline]
    fn get(&self) -> ValueRef<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => ValueRef::Text(text),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}
