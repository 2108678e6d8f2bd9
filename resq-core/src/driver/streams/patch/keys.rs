//! The keys of the rows or groups that a patch works on.

use resq_base::patch::Collation;
use smallvec::{SmallVec, smallvec};

use super::Attempt;
use super::held::Bindings;
use crate::deps::ChangedRows;
use crate::live::patch::{Key, key_of};
use crate::sqlite::{Argument, Value};

/// The values of a key.
pub(super) type Tuple = SmallVec<[Value; 1]>;

/// All have the same number of values.
#[derive(Default)]
pub(super) struct Keys {
    /// Those that are one integer. Nearly all are, and each stream handles them for each commit.
    integers: Vec<i64>,
    others: Vec<Tuple>,
}

impl Keys {
    pub(super) fn push(&mut self, tuple: Tuple) {
        match tuple[..] {
            [Value::Integer(integer)] => self.integers.push(integer),
            _ => self.others.push(tuple),
        }
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.integers.extend_from_slice(&more.integers);
        self.others.extend_from_slice(&more.others);
    }

    pub(super) fn add_changed(&mut self, rows: &ChangedRows) {
        self.integers.extend_from_slice(&rows.rowids);
        (rows.keys.iter()).for_each(|key| self.push(key.iter().cloned().collect()));
    }

    pub(super) fn len(&self) -> usize {
        self.integers.len() + self.others.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn has_null(&self) -> bool {
        self.others.iter().any(|tuple| tuple.contains(&Value::Null))
    }

    /// Keeps one of the keys that SQLite finds equal.
    pub(super) fn without_repeats(mut self, collations: &[Collation]) -> Self {
        if self.others.is_empty() {
            self.integers.sort_unstable();
            self.integers.dedup();
            return self;
        }
        // An integer can equal a real.
        let with_key = |tuple| (key(&tuple, collations), tuple);
        let mut all = Vec::from_iter(self.tuples().map(with_key));
        all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        let mut unique = Self::default();
        all.into_iter().for_each(|(_, tuple)| unique.push(tuple));
        unique
    }

    pub(super) fn tuples(&self) -> impl Iterator<Item = Tuple> {
        let integers = self.integers.iter();
        (integers.map(|integer| smallvec![Value::Integer(*integer)]))
            .chain(self.others.iter().cloned())
    }

    /// As `List::remove` wants them.
    pub(super) fn owners(&self, collations: &[Collation]) -> Vec<Key> {
        let mut owners = Vec::from_iter(self.tuples().map(|tuple| key(&tuple, collations)));
        owners.sort_unstable();
        owners
    }

    /// Calls `run` with the arguments for a statement that is restricted to the rows with these keys.
    pub(super) fn bind(
        &self,
        arguments: &mut Bindings,
        mut run: impl FnMut(&[Argument]) -> Attempt<()>,
    ) -> Attempt<()> {
        if self.is_empty() || self.others.first().is_some_and(|tuple| tuple.len() != 1) {
            return (self.tuples())
                .try_for_each(|tuple| run(arguments.with(tuple.into_iter().map(Argument::One))));
        }
        let mut list = Vec::from_iter(self.integers.iter().copied().map(Value::Integer));
        list.extend(self.others.iter().flatten().cloned());
        run(arguments.with([Argument::List(list)]))
    }
}

fn key(tuple: &Tuple, collations: &[Collation]) -> Key {
    key_of((tuple.iter().map(Value::borrowed)).zip(collations.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_sqlite_finds_equal_count_once() {
        let text = |text: &str| Value::Text(text.into());
        let count = |values: &[Value]| {
            let mut keys = Keys::default();
            (values.iter()).for_each(|value| keys.push(smallvec![value.clone()]));
            keys.without_repeats(&[Collation::NoCase]).len()
        };
        assert_eq!(count(&[2, -1, 2].map(Value::Integer)), 2);
        let [one, real] = [Value::Integer(1), Value::Real(1.0)];
        assert_eq!(count(&[one, text("a"), real, text("A"), text("1")]), 3);
    }
}
