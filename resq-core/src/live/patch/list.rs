//! The first rows of a result, in order.
//!
//! A list holds more rows than its stream shows, so that it can lose some. Its *edge* is the least
//! row that it might not hold. Two rows *tie* if no known key tells which comes first. A list
//! never guesses: it ends before such rows, and if too few are left the query runs again.

use std::cmp::Ordering;

use resq_base::patch::SortOrder;

use super::order::{Key, sort};
use crate::row::HeldRow;

/// A row, with what it belongs to.
pub(crate) struct Entry {
    pub cells: HeldRow,
    /// Which term of the UNION ALL gave it.
    pub part: usize,
    /// The key of its root or its group.
    pub owner: Key,
}

/// How the rows of a result compare.
#[derive(Default)]
pub(crate) struct RowOrder {
    /// The terms of ORDER BY.
    pub terms: Vec<SortOrder>,
    pub parts: Vec<PartOrder>,
    /// Whether rows that are equal in all terms come in the order of their parts.
    pub parts_break_ties: bool,
}

/// Where the rows of one part have their keys.
#[derive(Default)]
pub(crate) struct PartOrder {
    /// The position of each term of ORDER BY.
    pub terms: Vec<usize>,
    /// The keys that SQLite's plan sorts by after those, as far as they are known.
    pub tie_breaks: Vec<(usize, SortOrder)>,
}

impl RowOrder {
    pub(crate) fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let (of_a, of_b) = (&self.parts[a.part], &self.parts[b.part]);
        let by = |i: usize, j: usize, order| sort(a.cells.cell(i), b.cells.cell(j), order);
        let mut terms = (of_a.terms.iter().zip(&of_b.terms).zip(&self.terms))
            .map(|((i, j), order)| by(*i, *j, *order));
        match terms.find(|ordering| ordering.is_ne()) {
            Some(ordering) => ordering,
            None if a.part == b.part => (of_a.tie_breaks.iter())
                .map(|(i, order)| by(*i, *i, *order))
                .find(|ordering| ordering.is_ne())
                .unwrap_or(Ordering::Equal),
            None if self.parts_break_ties => a.part.cmp(&b.part),
            None => Ordering::Equal,
        }
    }
}

pub(crate) struct List {
    rows: Vec<Entry>,
    /// `None` if it holds every row.
    edge: Option<Entry>,
    capacity: usize,
    bytes: usize,
}

impl Entry {
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.cells.heap_bytes()
    }
}

impl List {
    /// An empty result, of which at most `capacity` rows will be held.
    pub(crate) fn new(capacity: usize) -> Self {
        Self {
            rows: Vec::new(),
            edge: None,
            capacity,
            bytes: 0,
        }
    }

    /// Takes rows in the order that SQLite gave them, ties and all: every row, or more than
    /// `capacity`. `None` if `order` disagrees with SQLite.
    pub(crate) fn in_order(rows: Vec<Entry>, capacity: usize, order: &RowOrder) -> Option<Self> {
        let is_sorted = rows.is_sorted_by(|a, b| order.compare(a, b).is_le());
        let mut list = Self {
            bytes: rows.iter().map(Entry::bytes).sum(),
            rows,
            ..Self::new(capacity)
        };
        list.end_at(capacity);
        is_sorted.then_some(list)
    }

    pub(crate) fn rows(&self) -> &[Entry] {
        &self.rows
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it holds the first `count` rows of the result, or all that there are.
    pub(crate) fn covers(&self, count: usize) -> bool {
        self.edge.is_none() || self.rows.len() >= count
    }

    /// Removes the rows of `owners`, which are sorted. Returns the position of the first.
    pub(crate) fn remove(&mut self, part: usize, owners: &[Key]) -> Option<usize> {
        let is_owned = |row: &Entry| row.part == part && owners.binary_search(&row.owner).is_ok();
        let first = self.rows.iter().position(is_owned)?;
        let removed = self.rows.extract_if(first.., |row| is_owned(row));
        self.bytes -= removed.map(|row| row.bytes()).sum::<usize>();
        Some(first)
    }

    /// Puts rows in their places. Returns the first position that has changed.
    pub(crate) fn insert(&mut self, mut new: Vec<Entry>, order: &RowOrder) -> Option<usize> {
        if let Some(edge) = &self.edge {
            new.retain(|row| order.compare(row, edge).is_le());
        }
        let needed = self.capacity.saturating_add(1);
        if new.len() > needed {
            new.select_nth_unstable_by(needed, |a, b| order.compare(a, b));
            new.truncate(needed);
        }
        new.sort_unstable_by(|a, b| order.compare(a, b));
        let first = new.first()?;
        let start = (self.rows).partition_point(|row| order.compare(row, first).is_lt());
        self.bytes += new.iter().map(Entry::bytes).sum::<usize>();

        let mut later = self.rows.split_off(start).into_iter();
        let (mut new, mut first_tie) = (new.into_iter().peekable(), None);
        while let Some(row) = new.next() {
            let before = (later.as_slice()).partition_point(|old| order.compare(old, &row).is_lt());
            self.rows.extend(later.by_ref().take(before));
            let rivals = [later.as_slice().first(), new.peek(), self.edge.as_ref()];
            if (rivals.iter().flatten()).any(|rival| order.compare(rival, &row).is_eq()) {
                first_tie.get_or_insert(self.rows.len());
            }
            self.rows.push(row);
        }
        self.rows.extend(later);
        self.end_at(first_tie.unwrap_or(usize::MAX).min(self.capacity));
        Some(start)
    }

    /// Makes the row at `position` the edge, if there is one.
    fn end_at(&mut self, position: usize) {
        if position < self.rows.len() {
            self.bytes -= self.rows[position..]
                .iter()
                .map(Entry::bytes)
                .sum::<usize>();
            self.edge = self.rows.drain(position..).next();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use resq_base::patch::Collation;

    use super::*;
    use crate::live::patch::order::key_of;
    use crate::sqlite::ValueRef;

    fn entry(id: i64, score: i64) -> Entry {
        let cells = [score, id].map(ValueRef::Integer);
        Entry {
            cells: HeldRow::new(2, |index| cells[index]).unwrap(),
            part: 0,
            owner: key_of([(cells[1], Collation::Binary)]),
        }
    }

    /// The true order is by score and then id. Half the seeds do not tell the list about the id.
    #[test]
    fn it_always_holds_a_prefix_of_the_result() {
        let ascending = SortOrder::new(Collation::Binary, false);
        let (mut steps, mut refills) = (0, 0);
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let knows_ties = seed % 2 == 0;
            let order = RowOrder {
                terms: vec![ascending],
                parts: vec![PartOrder {
                    terms: vec![0],
                    tie_breaks: Vec::from_iter(knows_ties.then_some((1, ascending))),
                }],
                parts_break_ties: true,
            };
            let (mut table, mut list) = (BTreeMap::new(), List::new(8));
            for _ in 0..100 {
                let changed = BTreeMap::from_iter((0..3).map(|_| {
                    let score = (random.u8(..4) > 0).then(|| random.i64(..=20).rem_euclid(20));
                    (random.i64(0..40), score)
                }));
                table.extend(changed.clone());
                let mut owners = Vec::from_iter(changed.keys().map(|id| entry(*id, 0).owner));
                owners.sort();
                list.remove(0, &owners);
                let new = (changed.iter()).filter_map(|(id, score)| Some(entry(*id, (*score)?)));
                list.insert(new.collect(), &order);

                let mut all = Vec::from_iter(table.iter().filter_map(|(id, s)| Some(((*s)?, *id))));
                all.sort_unstable();
                let all = Vec::from_iter(all.into_iter().map(|(score, id)| entry(id, score)));
                let cells = |rows: &[Entry]| Vec::from_iter(rows.iter().map(|r| r.cells.clone()));
                assert!(cells(&all).starts_with(&cells(list.rows())), "seed {seed}");
                assert!(list.edge.is_some() || list.rows.len() == all.len());
                assert_eq!(
                    list.bytes,
                    list.rows.iter().map(Entry::bytes).sum::<usize>()
                );
                steps += i32::from(knows_ties);
                if !list.covers(4) {
                    refills += i32::from(knows_ties);
                    list = List::in_order(all, 8, &order).unwrap();
                }
            }
        }
        assert!(refills > 0 && refills < steps / 10, "{refills} refills");
    }
}
