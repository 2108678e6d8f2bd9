//! What a writing statement may change, through its triggers and cascades too.

use std::sync::Arc;

use super::catalog::Catalog;
use super::program::{Access, Program};
use super::table::{ColumnSet, Table, TableKind, says_replace};

pub(crate) enum WriteSet {
    Known(Arc<[TableWrite]>),
    Unknown,
}

pub(crate) struct TableWrite {
    pub table: Arc<Table>,
    /// What its updates set.
    pub updated: ColumnSet,
    /// What it may change in any way.
    pub changed: ColumnSet,
    /// Whether the update hook reports every row that it changes.
    pub reports_rows: bool,
}

impl WriteSet {
    pub(crate) fn of(sql: &str, program: &Program, catalog: &Catalog) -> Self {
        // REPLACE in a statement or in a trigger overrides the rules of all that it sets off.
        let may_replace = says_replace(sql)
            || (program.accesses.iter())
                .any(|access| matches!(access, Access::Trigger { name } if catalog.trigger_replaces(name)));

        let mut writes: Vec<TableWrite> = Vec::new();
        for access in &program.accesses {
            let (Access::Insert { table: name }
            | Access::Update { table: name, .. }
            | Access::Delete { table: name }) = access
            else {
                continue;
            };
            let schema = name.schema.as_deref().unwrap_or("main");
            let table = catalog
                .table(schema, &name.name)
                .and_then(|table| match &table.kind {
                    TableKind::Shadow { owner } => catalog.table(schema, owner),
                    _ => Some(table),
                });
            let write = match table {
                Some(table) if table.kind != TableKind::Opaque => {
                    TableWrite::of(table, access, may_replace, program.truncates)
                }
                None if catalog.is_view(&name.name) => continue,
                _ => return Self::Unknown,
            };
            match writes
                .iter_mut()
                .find(|known| known.table.id == write.table.id)
            {
                Some(known) => known.merge(&write),
                None => writes.push(write),
            }
        }
        // AUTOINCREMENT's counter moves unannounced, and even for a row that is then ignored.
        let mut opened = program.opened.iter().flatten();
        if let Some(counters) = opened.find(|table| table.id.name() == "sqlite_sequence") {
            writes.push(TableWrite {
                table: Arc::clone(counters),
                updated: ColumnSet::ALL,
                changed: ColumnSet::ALL,
                reports_rows: false,
            });
        }
        Self::Known(writes.into())
    }
}

impl TableWrite {
    fn of(table: &Arc<Table>, access: &Access, may_replace: bool, truncates: bool) -> Self {
        let (updated, hides_rows) = match (&table.kind, access) {
            (TableKind::Ordinary { .. }, Access::Delete { .. }) => (ColumnSet::NONE, truncates),
            (TableKind::Ordinary { replaces, .. }, Access::Update { column, .. }) => {
                let updated = table.with_generated(table.column_set(column));
                // The hook names neither a row's old rowid nor the rows that REPLACE removes.
                (
                    updated,
                    updated.overlaps(ColumnSet::ROWS) || may_replace || *replaces,
                )
            }
            (TableKind::Ordinary { replaces, .. }, _) => {
                (ColumnSet::NONE, may_replace || *replaces)
            }
            _ => (ColumnSet::NONE, true),
        };
        let only_updates = matches!(access, Access::Update { .. }) && !hides_rows;
        Self {
            table: Arc::clone(table),
            updated,
            changed: if only_updates {
                updated
            } else {
                ColumnSet::ALL
            },
            reports_rows: !hides_rows && table.rowid_name().is_some(),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.updated |= other.updated;
        self.changed |= other.changed;
        self.reports_rows &= other.reports_rows;
    }
}
