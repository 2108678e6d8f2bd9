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
    /// Inserted, updated or deleted.
    pub rowids: Vec<i64>,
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

impl TableChange {
    pub(crate) fn add_any_row(&mut self, columns: ColumnSet) {
        self.columns |= columns;
        self.rows = None;
    }

    pub(crate) fn add_row(&mut self, rowid: i64, columns: ColumnSet, overwritten: ColumnSet) {
        self.columns |= columns;
        self.rows.take_if(|rows| rows.rowids.len() >= MOST_ROWS);
        if let Some(rows) = &mut self.rows {
            rows.rowids.push(rowid);
            rows.overwritten |= overwritten;
        }
    }

    fn absorb(&mut self, later: Self) {
        self.columns |= later.columns;
        match (&mut self.rows, later.rows) {
            (Some(rows), Some(later)) if rows.rowids.len() + later.rowids.len() <= MOST_ROWS => {
                rows.rowids.extend(later.rowids);
                rows.previous.extend(later.previous);
                rows.overwritten |= later.overwritten;
            }
            _ => self.rows = None,
        }
    }
}
