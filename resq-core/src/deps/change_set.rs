//! What one or more commits may have changed. It errs only by including too much.

use std::sync::Arc;

use super::table::{ColumnSet, Table};
use crate::value::Value;

/// Past this many rows of a table, only its columns are followed.
pub(crate) const MOST_ROWS: usize = 4096;

#[derive(Default)]
pub(crate) struct ChangeSet {
    pub everything: bool,
    pub tables: Vec<TableChange>,
}

pub(crate) struct TableChange {
    pub table: Arc<Table>,
    pub columns: ColumnSet,
    /// `None` if any row may have changed.
    pub rows: Option<ChangedRows>,
}

#[derive(Default)]
pub(crate) struct ChangedRows {
    /// Inserted, updated or deleted, by REPLACE too.
    pub rowids: Vec<i64>,
    /// The same for a WITHOUT ROWID table: each primary key that a row had or now has.
    pub keys: Vec<Box<[Value]>>,
    /// Values that the rows had before, each with the position of its column.
    pub previous: Vec<(usize, Value)>,
    /// The columns that may have lost a value which is not in `previous`.
    pub overwritten: ColumnSet,
}

impl ChangeSet {
    pub(crate) fn everything() -> Self {
        Self {
            everything: true,
            tables: Vec::new(),
        }
    }

    /// How many changed rows it names.
    pub(crate) fn row_count(&self) -> usize {
        let known = self.tables.iter().filter_map(|change| change.rows.as_ref());
        known.map(ChangedRows::count).sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.everything && self.tables.is_empty()
    }

    pub(crate) fn clear(&mut self) {
        self.everything = false;
        self.tables.clear();
    }

    pub(crate) fn table(&mut self, table: &Arc<Table>) -> &mut TableChange {
        let known = self
            .tables
            .iter()
            .position(|change| change.table.id == table.id);
        let position = known.unwrap_or_else(|| {
            let (table, rows) = (Arc::clone(table), Some(ChangedRows::default()));
            self.tables.push(TableChange {
                table,
                columns: ColumnSet::NONE,
                rows,
            });
            self.tables.len() - 1
        });
        &mut self.tables[position]
    }

    /// Moves `later` into this set.
    pub(crate) fn absorb(&mut self, later: &mut Self) {
        self.everything |= later.everything;
        for change in later.tables.drain(..) {
            self.table(&change.table).absorb(change);
        }
        if self.everything {
            self.tables.clear();
        }
    }
}

impl ChangedRows {
    pub(crate) fn count(&self) -> usize {
        self.rowids.len() + self.keys.len()
    }
}

impl TableChange {
    pub(crate) fn add_any_row(&mut self, columns: ColumnSet) {
        self.columns |= columns;
        self.rows = None;
    }

    pub(crate) fn add_row(&mut self, rowid: i64, columns: ColumnSet, overwritten: ColumnSet) {
        if let Some(rows) = self.make_room(columns, overwritten) {
            rows.rowids.push(rowid);
        }
    }

    /// As `add_row`, in a WITHOUT ROWID table. If `key` gives none, any row may have changed.
    pub(crate) fn add_key(
        &mut self,
        key: impl FnOnce() -> Option<Box<[Value]>>,
        columns: ColumnSet,
        overwritten: ColumnSet,
    ) {
        if let Some(rows) = self.make_room(columns, overwritten) {
            match key() {
                Some(key) => rows.keys.push(key),
                None => self.rows = None,
            }
        }
    }

    fn make_room(
        &mut self,
        columns: ColumnSet,
        overwritten: ColumnSet,
    ) -> Option<&mut ChangedRows> {
        self.columns |= columns;
        self.rows.take_if(|rows| rows.count() >= MOST_ROWS);
        let rows = self.rows.as_mut()?;
        rows.overwritten |= overwritten;
        Some(rows)
    }

    fn absorb(&mut self, later: Self) {
        self.columns |= later.columns;
        match (&mut self.rows, later.rows) {
            (Some(rows), Some(later)) if rows.count() + later.count() <= MOST_ROWS => {
                rows.rowids.extend(later.rowids);
                rows.keys.extend(later.keys);
                rows.previous.extend(later.previous);
                rows.overwritten |= later.overwritten;
            }
            _ => self.rows = None,
        }
    }
}

#[cfg(test)]
mod tests {
    use resq_base::definition;

    use super::*;

    fn tables() -> [Arc<Table>; 2] {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        (connection.execute_batch("CREATE TABLE a (x, y); CREATE TABLE b (x)")).unwrap();
        let definitions = definition::tables(&connection, "main").unwrap();
        [0, 1].map(|index| Arc::new(Table::new("main", &definitions[index])))
    }

    fn updates(table: &Arc<Table>, column: usize, rowids: std::ops::Range<i64>) -> ChangeSet {
        let (mut changes, column) = (ChangeSet::default(), ColumnSet::of(column));
        rowids.for_each(|rowid| changes.table(table).add_row(rowid, column, column));
        changes
    }

    fn rowids(change: &TableChange) -> Option<&[i64]> {
        change.rows.as_ref().map(|rows| &rows.rowids[..])
    }

    #[test]
    fn merging_keeps_every_table_column_and_row() {
        let [a, b] = tables();
        let mut merged = updates(&a, 0, 1..3);
        merged.absorb(&mut updates(&b, 0, 7..8));
        merged.absorb(&mut updates(&a, 1, 5..6));
        let [in_a, in_b] = &merged.tables[..] else {
            panic!("two tables have changed");
        };
        let both = ColumnSet::of(0) | ColumnSet::of(1);
        assert_eq!((in_a.columns, rowids(in_a)), (both, Some(&[1, 2, 5][..])));
        assert_eq!(in_a.rows.as_ref().unwrap().overwritten, both);
        assert_eq!(
            (in_b.columns, rowids(in_b)),
            (ColumnSet::of(0), Some(&[7][..]))
        );
    }

    #[test]
    fn too_many_rows_become_any_row_and_never_a_part_of_them() {
        let ([a, _], most) = (tables(), MOST_ROWS as i64);
        assert_eq!(
            rowids(&updates(&a, 0, 0..most).tables[0]).unwrap().len(),
            MOST_ROWS
        );
        assert_eq!(rowids(&updates(&a, 0, 0..most + 2).tables[0]), None);

        let mut merged = updates(&a, 0, 0..most);
        merged.absorb(&mut updates(&a, 0, most..most + 1));
        assert_eq!(rowids(&merged.tables[0]), None);
    }

    #[test]
    fn what_is_unknown_stays_unknown_in_either_order() {
        let [a, _] = tables();
        let any_row = || {
            let mut changes = ChangeSet::default();
            changes.table(&a).add_any_row(ColumnSet::ALL);
            changes
        };
        let known = || updates(&a, 0, 1..2);
        for (mut first, mut second) in [(any_row(), known()), (known(), any_row())] {
            first.absorb(&mut second);
            assert_eq!(rowids(&first.tables[0]), None);
        }
        let everything = ChangeSet::everything;
        for (mut first, mut second) in [(everything(), known()), (known(), everything())] {
            first.absorb(&mut second);
            assert!(first.everything && !first.is_empty());
        }
    }
}
