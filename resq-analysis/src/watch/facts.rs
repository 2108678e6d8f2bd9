//! What a statement's conditions say about the rows that can affect its result.
//!
//! Every fact has the form "a row can be deleted without changing the result, unless ...". That is
//! why they compose: delete the rows that fail one fact, and the rows that matched only those fail
//! the next.

use super::FilterKey;
use crate::schema::{Affinity, Table, TableKind};

/// A column of one use of a table. Uses are numbered in the order in which they are met.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub usage: usize,
    /// `None` for a rowid that has no alias.
    pub column: Option<usize>,
}

/// The facts of one statement.
#[derive(Default)]
pub(super) struct Facts<'s> {
    /// A table, once for each time that it is used.
    pub uses: Vec<&'s Table>,
    /// A row matters only if the column equals one of the keys.
    keys: Vec<(Origin, Vec<FilterKey>)>,
    /// A row matters only if its column, the first, equals the second in some row.
    matches: Vec<(Origin, Origin)>,
}

impl Facts<'_> {
    pub fn table_name(&self, origin: Origin) -> String {
        self.uses[origin.usage].name.to_ascii_lowercase()
    }

    pub fn column_name(&self, origin: Origin) -> String {
        let columns = &self.uses[origin.usage].columns;
        (origin.column.map_or("rowid", |index| &columns[index].name)).to_ascii_lowercase()
    }

    pub fn is_rowid(&self, origin: Origin) -> bool {
        origin.column == self.uses[origin.usage].rowid_alias
    }

    pub fn add_keys(&mut self, column: Origin, keys: Vec<FilterKey>) {
        if self.comparison(column).is_some() && !keys.is_empty() {
            self.keys.push((column, keys));
        }
    }

    /// Equality is transitive only among columns that compare alike.
    pub fn add_match(&mut self, column: Origin, other: Origin) {
        let comparison = self.comparison(column);
        if comparison.is_some() && comparison == self.comparison(other) {
            self.matches.push((column, other));
        }
    }

    /// The columns that some fact is about, in tables that are used once.
    pub fn subjects(&self) -> Vec<Origin> {
        let keyed = self.keys.iter().map(|(column, _)| *column);
        let mut subjects = Vec::new();
        for column in keyed.chain(self.matches.iter().map(|(column, _)| *column)) {
            let name = &self.uses[column.usage].name;
            let uses = self.uses.iter().filter(|table| table.name == *name);
            if uses.count() == 1 && !subjects.contains(&column) {
                subjects.push(column);
            }
        }
        subjects
    }

    pub fn keys_of(&self, column: Origin) -> impl Iterator<Item = &[FilterKey]> {
        let about_it = self.keys.iter().filter(move |(keyed, _)| *keyed == column);
        about_it.map(|(_, keys)| &keys[..])
    }

    /// `start`, and every column in which its value must also occur.
    pub fn matched_by(&self, start: Origin) -> Vec<Origin> {
        let mut reached = vec![start];
        let mut visited = 0;
        while let Some(&current) = reached.get(visited) {
            for (column, other) in &self.matches {
                if *column == current && !reached.contains(other) {
                    reached.push(*other);
                }
            }
            visited += 1;
        }
        reached
    }

    /// The affinity and collation of a column, if the engine can compare as it does.
    fn comparison(&self, origin: Origin) -> Option<(Affinity, &str)> {
        let table = self.uses[origin.usage];
        if table.kind != TableKind::Ordinary {
            return None;
        }
        let Some(index) = origin.column else {
            return Some((Affinity::Integer, "BINARY"));
        };
        let column = &table.columns[index];
        let is_built_in = matches!(&*column.collation, "BINARY" | "NOCASE" | "RTRIM");
        is_built_in.then_some((column.affinity, &column.collation))
    }
}
