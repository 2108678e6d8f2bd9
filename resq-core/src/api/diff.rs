//! Turns a stream of lists into the changes between them.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::future::poll_fn;
use std::hash::Hash;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::subscription::Subscription;
use crate::error::Result;
use crate::row::Rows;

/// One difference between two lists. `from` is an index into [`Diff::before`], and `to` into
/// [`Diff::after`].
///
/// These four are all there will be: a program could not follow a list while it ignored one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The key is gone.
    Removed {
        /// Where it was.
        from: usize,
    },
    /// The key is new.
    Inserted {
        /// Where it is.
        to: usize,
    },
    /// The row has changed places with others, not merely shifted.
    Moved {
        /// Where it was.
        from: usize,
        /// Where it is.
        to: usize,
    },
    /// The row's content differs. A row can be both moved and updated.
    Updated {
        /// Where it was.
        from: usize,
        /// Where it is.
        to: usize,
    },
}

/// How a list became another, with as few moves as possible.
#[derive(Debug)]
pub struct Diff<T> {
    before: Rows<T>,
    after: Rows<T>,
    changes: Vec<Change>,
}

impl<T> Diff<T> {
    /// The old list; empty in a stream's first diff.
    pub fn before(&self) -> &Rows<T> {
        &self.before
    }

    /// The new list.
    pub fn after(&self) -> &Rows<T> {
        &self.after
    }

    /// The removals, then the other changes in order of `to`.
    ///
    /// To follow them, first take out every removed and moved row, then put in the inserted and
    /// moved ones in this order.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Turns the old list into the new one, cloning only inserted and updated rows.
    ///
    /// # Panics
    /// If `list` is not as long as [`before`](Self::before).
    pub fn apply(&self, list: &mut Vec<T>)
    where
        T: Clone,
    {
        assert_eq!(
            list.len(),
            self.before.len(),
            "a diff applies to the list that it was made from"
        );
        let mut old: Vec<_> = list.drain(..).map(Some).collect();
        let mut new: Vec<_> = self.after.iter().map(|_| None).collect();
        for change in &self.changes {
            match *change {
                Change::Removed { from } => old[from] = None,
                Change::Inserted { to } => new[to] = Some(self.after[to].clone()),
                Change::Moved { from, to } => new[to] = old[from].take(),
                Change::Updated { from, to } => {
                    (old[from], new[to]) = (None, Some(self.after[to].clone()))
                }
            }
        }
        let mut kept = old.into_iter().flatten();
        list.extend(
            new.into_iter()
                .filter_map(|row| row.or_else(|| kept.next())),
        );
    }

    /// Rows that share a key are paired in order.
    fn between<K: Hash + Eq>(before: Rows<T>, after: Rows<T>, mut key: impl FnMut(&T) -> K) -> Self
    where
        T: PartialEq,
    {
        let mut unpaired: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (from, row) in before.iter().enumerate() {
            unpaired.entry(key(row)).or_default().push_back(from);
        }
        let origins: Vec<_> = after
            .iter()
            .map(|row| unpaired.get_mut(&key(row))?.pop_front())
            .collect();
        let mut removed: Vec<_> = unpaired.into_values().flatten().collect();
        removed.sort_unstable();

        let mut changes: Vec<_> = removed
            .into_iter()
            .map(|from| Change::Removed { from })
            .collect();
        let stays = in_order(&origins);
        for (to, origin) in origins.into_iter().enumerate() {
            let Some(from) = origin else {
                changes.push(Change::Inserted { to });
                continue;
            };
            changes.extend((!stays[to]).then_some(Change::Moved { from, to }));
            changes.extend((before[from] != after[to]).then_some(Change::Updated { from, to }));
        }
        Self {
            before,
            after,
            changes,
        }
    }
}

/// Marks a longest increasing subsequence: the rows that need not move.
fn in_order(origins: &[Option<usize>]) -> Vec<bool> {
    // `ends[n]` closes the best subsequence of length n + 1 found so far.
    let mut ends: Vec<usize> = Vec::new();
    let mut predecessors = vec![None; origins.len()];
    for (index, origin) in origins
        .iter()
        .enumerate()
        .filter(|(_, origin)| origin.is_some())
    {
        let length = ends.partition_point(|&end| origins[end] < *origin);
        predecessors[index] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut stays = vec![false; origins.len()];
    for index in std::iter::successors(ends.last().copied(), |&index| predecessors[index]) {
        stays[index] = true;
    }
    stays
}

type Compare<T> = Box<dyn FnMut(Rows<T>, Rows<T>) -> Diff<T> + Send>;

/// A subscription whose items are [`Diff`]s; see [`Subscription::diffs`].
#[must_use = "a subscription ends when it is dropped"]
pub struct Diffs<T> {
    subscription: Subscription<Rows<T>>,
    last: Rows<T>,
    compare: Compare<T>,
}

impl<T: PartialEq + 'static> Subscription<Rows<T>> {
    /// Gives each result as its difference from the last one given, with rows matched by `key`.
    /// The first inserts every row.
    pub fn diffs<K: Hash + Eq>(self, mut key: impl FnMut(&T) -> K + Send + 'static) -> Diffs<T> {
        let compare = Box::new(move |before, after| Diff::between(before, after, &mut key));
        Diffs {
            subscription: self,
            last: Rows::default(),
            compare,
        }
    }
}

impl<T: 'static> Diffs<T> {
    /// The next diff. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Result<Diff<T>>> {
        poll_fn(|cx| self.poll_diff(cx)).await
    }

    /// [`next`](Self::next) for a program with no async runtime.
    pub fn blocking_next(&mut self) -> Option<Result<Diff<T>>> {
        crate::driver::thread::block_on(self.next())
    }

    fn poll_diff(&mut self, cx: &Context<'_>) -> Poll<Option<Result<Diff<T>>>> {
        self.subscription.poll_item(cx).map_ok(|rows| {
            let before = std::mem::replace(&mut self.last, rows.clone());
            (self.compare)(before, rows)
        })
    }
}

impl<T: 'static> futures_core::Stream for Diffs<T> {
    type Item = Result<Diff<T>>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_diff(cx)
    }
}

impl<T> fmt::Debug for Diffs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diffs").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(before: &[(u8, u8)], after: &[(u8, u8)]) -> Diff<(u8, u8)> {
        Diff::between(before.to_vec().into(), after.to_vec().into(), |row| row.0)
    }

    #[test]
    fn one_row_going_to_the_end_is_one_move() {
        let diff = diff(
            &[(1, 0), (2, 0), (3, 0), (4, 0)],
            &[(2, 0), (5, 0), (4, 0), (1, 9)],
        );
        let expected = [
            Change::Removed { from: 2 },
            Change::Inserted { to: 1 },
            Change::Moved { from: 0, to: 3 },
            Change::Updated { from: 0, to: 3 },
        ];
        assert_eq!(diff.changes(), expected);
    }

    #[test]
    fn applying_a_diff_gives_the_new_list_even_with_repeated_keys() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let mut list = || -> Vec<_> {
                (0..random.usize(..12))
                    .map(|_| (random.u8(..10), random.u8(..2)))
                    .collect()
            };
            let (mut rows, after) = (list(), list());
            diff(&rows, &after).apply(&mut rows);
            assert_eq!(rows, after);
        }
    }
}
