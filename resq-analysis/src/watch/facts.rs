//! What a statement's conditions say about the rows that can affect its result.
//!
//! Every fact has the form "a row can be deleted without changing the result, unless ...". That is
//! why they compose: delete the rows that fail one fact, and the rows that matched only those fail
//! the next.

use super::FilterKey;
use crate::bind::SourceId;
use crate::schema::{Affinity, Table, TableKind};

/// A column of one use of a table.
#[derive(Debug, Clone, Copy)]
pub(super) struct Origin<'s> {
    pub source: SourceId,
    pub table: &'s Table,
    /// `None` for a rowid that has no alias.
    pub column: Option<usize>,
}

impl PartialEq for Origin<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.source, self.column) == (other.source, other.column)
    }
}

impl<'s> Origin<'s> {
    pub fn table_name(self) -> String {
        self.table.name.to_ascii_lowercase()
    }

    pub fn column_name(self) -> String {
        let name = (self.column).map_or("rowid", |index| &self.table.columns[index].name);
        name.to_ascii_lowercase()
    }

    /// Its affinity and collation, if the engine can compare as it does.
    fn comparison(self) -> Option<(Affinity, &'s str)> {
        if self.table.kind != TableKind::Ordinary {
            return None;
        }
        let Some(index) = self.column else {
            // A plan could not tell this rowid from a column that is called `rowid`.
            let is_distinct = self.table.column("rowid").is_none();
            return is_distinct.then_some((Affinity::Integer, "BINARY"));
        };
        let column = &self.table.columns[index];
        let is_built_in = matches!(&*column.collation, "BINARY" | "NOCASE" | "RTRIM");
        is_built_in.then_some((column.affinity, &column.collation))
    }
}

/// The uses of tables in one statement, and the facts about them.
pub(super) struct Uses<'s> {
    pub tables: Vec<(SourceId, &'s Table)>,
    pub facts: Facts<'s>,
}

/// The facts of a statement, or of one side of an OR.
#[derive(Default)]
pub(super) struct Facts<'s> {
    /// A row matters only if the column equals one of the keys.
    keys: Vec<(Origin<'s>, Vec<FilterKey>)>,
    /// A row matters only if its column, the first, equals the second in some row.
    matches: Vec<(Origin<'s>, Origin<'s>)>,
    /// For each OR, the facts of its sides. A row matters only if it meets those of some side.
    pub disjunctions: Vec<Vec<Facts<'s>>>,
}

impl<'s> Facts<'s> {
    pub fn add_keys(&mut self, column: Origin<'s>, keys: Vec<FilterKey>) {
        if column.comparison().is_some() && !keys.is_empty() {
            self.keys.push((column, keys));
        }
    }

    /// Equality is transitive only among columns that compare alike.
    pub fn add_match(&mut self, column: Origin<'s>, other: Origin<'s>) {
        let comparison = column.comparison();
        if comparison.is_some() && comparison == other.comparison() {
            self.matches.push((column, other));
        }
    }

    /// The columns of `source` that some fact is about.
    pub fn subjects(&self, source: SourceId) -> Vec<Origin<'s>> {
        let keyed = self.keys.iter().map(|(column, _)| *column);
        let mut subjects = Vec::new();
        for column in keyed.chain(self.matches.iter().map(|(column, _)| *column)) {
            if column.source == source && !subjects.contains(&column) {
                subjects.push(column);
            }
        }
        subjects
    }

    pub fn keys_of(&self, column: Origin<'s>) -> impl Iterator<Item = &[FilterKey]> {
        let about_it = self.keys.iter().filter(move |(keyed, _)| *keyed == column);
        about_it.map(|(_, keys)| &keys[..])
    }

    /// `start`, and every column in which its value must also occur.
    pub fn matched_by(&self, start: Origin<'s>) -> Vec<Origin<'s>> {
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
}
