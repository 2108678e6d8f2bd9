//! What a writing statement may change, through its triggers and cascades too.

use std::sync::Arc;

use super::catalog::Catalog;
use super::program::{Access, Program};
use super::row_triggers::{RowEvent, RowTrigger};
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
    /// Whether it may delete the rows that a written row conflicts with.
    pub replaces: bool,
    /// Whether the update hook and the triggers report every row that it changes.
    pub reports_rows: bool,
    /// The triggers with which they would.
    pub missing_triggers: Vec<RowTrigger>,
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
                    TableWrite::of(table, access, may_replace, program)
                }
                None if catalog.is_view(&name.name) => continue,
                _ => return Self::Unknown,
            };
            match writes
                .iter_mut()
                .find(|known| known.table.id == write.table.id)
            {
                Some(known) => known.merge(write),
                None => writes.push(write),
            }
        }
        // AUTOINCREMENT's counter moves unannounced, and even for a row that is then ignored.
        let mut opened = program.opened.iter().flatten();
        if let Some(counters) = opened.find(|table| table.id.name() == "sqlite_sequence") {
            writes.push(TableWrite::of_any_row(counters));
        }
        Self::Known(writes.into())
    }
}

impl TableWrite {
    fn of_any_row(table: &Arc<Table>) -> Self {
        Self {
            table: Arc::clone(table),
            updated: ColumnSet::ALL,
            changed: ColumnSet::ALL,
            replaces: false,
            reports_rows: false,
            missing_triggers: Vec::new(),
        }
    }

    fn of(table: &Arc<Table>, access: &Access, may_replace: bool, program: &Program) -> Self {
        let mut write = Self::of_any_row(table);
        let TableKind::Ordinary { replaces, .. } = table.kind else {
            return write;
        };
        write.updated = ColumnSet::NONE;
        let (event, can_conflict, hides_rows) = match access {
            Access::Update { column, .. } => {
                write.updated = table.with_generated(table.column_set(column));
                // The hook does not name a row's old rowid.
                let sets_rowid = write.updated.overlaps(ColumnSet::ROWS);
                (
                    RowEvent::Update,
                    write.updated.overlaps(table.unique),
                    sets_rowid,
                )
            }
            Access::Delete { .. } => (RowEvent::Delete, false, program.truncates),
            _ => (RowEvent::Insert, true, false),
        };
        write.replaces = can_conflict && (may_replace || replaces);
        if event == RowEvent::Update && !write.replaces && !hides_rows {
            write.changed = write.updated;
        }
        let victims = match write.replaces {
            true => table.victim_triggers.as_deref(),
            false => Some(&[][..]),
        };
        if let (Some(changes), Some(victims), false) = (&table.change_triggers, victims, hides_rows)
        {
            let needed = changes.iter().chain(victims);
            let is_in_place = |t: &RowTrigger| t.event != event || program.runs_trigger(&t.name);
            write.reports_rows = needed.clone().all(is_in_place);
            if !write.reports_rows {
                write.missing_triggers = needed.cloned().collect();
            }
        }
        write
    }

    fn merge(&mut self, mut other: Self) {
        self.updated |= other.updated;
        self.changed |= other.changed;
        self.replaces |= other.replaces;
        self.reports_rows &= other.reports_rows;
        self.missing_triggers.append(&mut other.missing_triggers);
    }
}
