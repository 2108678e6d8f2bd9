//! The changes between two lists.

use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::row::Rows;

/// One difference between two lists. `from` is an index into [`Diff::before`], and `to` into
/// [`Diff::after`].
///
/// These four are all there will be: a program could not follow a list while it ignored one.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # resq::query!("INSERT INTO users (name) VALUES ('Ada'), ('Bea'), ('Cy')").execute(&db).await?;
/// use resq::Change::{Moved, Updated};
///
/// let users = resq::stream!("SELECT id, name FROM users ORDER BY name");
/// let mut diffs = users.subscribe(&db).diffs(|user| user.id);
/// diffs.next().await; // Ada, Bea, Cy
/// resq::query!("UPDATE users SET name = 'Zoe' WHERE name = 'Ada'").execute(&db).await?;
/// let diff = diffs.next().await.unwrap()?;
/// assert_eq!(diff.changes(), [Moved { from: 0, to: 2 }, Updated { from: 0, to: 2 }]);
/// # Ok(()) }
/// ```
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

/// How a list became another, with as few moves as possible. [`Diffs`](crate::Diffs) gives these.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
/// diffs.next().await;
/// resq::query!("DELETE FROM users").execute(&db).await?;
///
/// let diff = diffs.next().await.unwrap()?;
/// assert_eq!(diff.changes(), [resq::Change::Removed { from: 0 }]);
/// assert_eq!(diff.before()[0].name, "Ada");
/// assert!(diff.after().is_empty());
/// # Ok(()) }
/// ```
///
/// # As JSON
///
/// A diff serializes with only the rows that changed. `len` is the length of the new list. A row
/// that both moved and changed has both entries.
///
/// ```json
/// {"len": 5, "changes": [
///   {"op": "removed", "from": 3},
///   {"op": "inserted", "to": 0, "row": {"id": 6, "name": "Al"}},
///   {"op": "moved", "from": 0, "to": 3},
///   {"op": "updated", "from": 0, "to": 3, "row": {"id": 4, "name": "Yan"}}
/// ]}
/// ```
///
/// To apply it, make a list of `len` places, and put each row that has a `to` in its place. Fill
/// the gaps, in order, with the old rows that no `from` names. `examples/board/feed.js` does that
/// in JavaScript.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), resq::BoxError> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
/// assert_eq!(
///     serde_json::to_string(&diffs.next().await.unwrap()?)?,
///     r#"{"len":1,"changes":[{"op":"inserted","to":0,"row":{"id":1,"name":"Ada"}}]}"#,
/// );
/// # Ok(()) }
/// ```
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
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
    /// let (diff, mut list) = (diffs.next().await.unwrap()?, Vec::new());
    /// diff.apply(&mut list);
    /// assert_eq!(*diff.after(), list);
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    ///
    /// If `list` is not as long as [`before`](Self::before). Start with an empty list, and apply
    /// every diff.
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

    pub(crate) fn between<K: Hash + Eq>(
        before: Rows<T>,
        after: Rows<T>,
        key: impl FnMut(&T) -> K,
    ) -> Self
    where
        T: PartialEq,
    {
        let origins = origins(&before, &after, key);
        let mut is_kept = vec![false; before.len()];
        origins
            .iter()
            .flatten()
            .for_each(|&from| is_kept[from] = true);
        let removed = (0..before.len()).filter(|&from| !is_kept[from]);
        let mut changes: Vec<_> = removed.map(|from| Change::Removed { from }).collect();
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

impl<T> Clone for Diff<T> {
    fn clone(&self) -> Self {
        Self {
            before: self.before.clone(),
            after: self.after.clone(),
            changes: self.changes.clone(),
        }
    }
}

impl<T: Serialize> Serialize for Diff<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let changes: Vec<_> = self
            .changes
            .iter()
            .map(|change| WithRow(*change, &self.after))
            .collect();
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("len", &self.after.len())?;
        map.serialize_entry("changes", &changes)?;
        map.end()
    }
}

/// A change, and the list that it leads to.
struct WithRow<'a, T>(Change, &'a [T]);

impl<T: Serialize> Serialize for WithRow<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (op, from, to, row) = match self.0 {
            Change::Removed { from } => ("removed", Some(from), None, None),
            Change::Inserted { to } => ("inserted", None, Some(to), Some(&self.1[to])),
            Change::Moved { from, to } => ("moved", Some(from), Some(to), None),
            Change::Updated { from, to } => ("updated", Some(from), Some(to), Some(&self.1[to])),
        };
        let entries = 1 + from.iter().len() + to.iter().len() + row.iter().len();
        let mut map = serializer.serialize_map(Some(entries))?;
        map.serialize_entry("op", op)?;
        from.map_or(Ok(()), |from| map.serialize_entry("from", &from))?;
        to.map_or(Ok(()), |to| map.serialize_entry("to", &to))?;
        row.map_or(Ok(()), |row| map.serialize_entry("row", row))?;
        map.end()
    }
}

/// For each row of `after`, the place in `before` of a row with its key. No place is given twice.
fn origins<T, K: Hash + Eq>(
    before: &[T],
    after: &[T],
    mut key: impl FnMut(&T) -> K,
) -> Vec<Option<usize>> {
    // A commit mostly leaves both ends of a list in place, and those need no hashing.
    let mut has_same_key = |(old, new): &(&T, &T)| key(old) == key(new);
    let head = before
        .iter()
        .zip(after)
        .take_while(&mut has_same_key)
        .count();
    let from_end = before[head..].iter().rev().zip(after[head..].iter().rev());
    let tail = from_end.take_while(has_same_key).count();
    let (old_end, new_end) = (before.len() - tail, after.len() - tail);

    // Rows that share a key form a chain, from the first to the last.
    let mut first = HashMap::with_capacity(old_end - head);
    let mut following = vec![None; old_end];
    for from in (head..old_end).rev() {
        following[from] = first.insert(key(&before[from]), Some(from)).flatten();
    }
    let middle = after[head..new_end].iter().map(|row| {
        let first = first.get_mut(&key(row))?;
        std::mem::replace(first, following[(*first)?])
    });
    (0..head)
        .map(Some)
        .chain(middle)
        .chain((old_end..before.len()).map(Some))
        .collect()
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
        let is_before = |&end: &usize| origins[end] < *origin;
        let length = if ends.last().is_none_or(is_before) {
            ends.len()
        } else {
            ends.partition_point(is_before)
        };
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
