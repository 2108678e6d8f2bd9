//! Reads the keys that rows had before a commit. Inside the commit hook, another connection
//! still sees them.

use std::sync::Arc;
use std::time::Duration;

use resq_base::quote_identifier;
use rusqlite::OptionalExtension;
use rusqlite::types::ValueRef;

use crate::connection::config::Config;
use crate::deps::{ColumnSet, Table, TableChange};
use crate::value::Value;

/// A longer key is not kept, so that a commit's changes stay small.
const MOST_KEY_BYTES: usize = 1024;

pub(super) struct PreviousValues {
    connection: Option<rusqlite::Connection>,
    config: Arc<Config>,
}

impl PreviousValues {
    pub(super) fn new(config: &Arc<Config>) -> Self {
        Self {
            connection: None,
            config: Arc::clone(config),
        }
    }

    /// A column that cannot be read stays marked as overwritten, which wakes all its streams.
    pub(super) fn capture(&mut self, change: &mut TableChange, key_columns: &[&str]) {
        let Some(rows) = &mut change.rows else { return };
        for position in key_columns
            .iter()
            .filter_map(|name| change.table.position(name))
        {
            let column = ColumnSet::of(position);
            if rows.overwritten.overlaps(column)
                && let Some(values) = self.read(&change.table, position, &rows.rowids)
            {
                rows.previous
                    .extend(values.into_iter().map(|value| (position, value)));
                rows.overwritten.remove(column);
            }
        }
    }

    fn read(&mut self, table: &Table, position: usize, rowids: &[i64]) -> Option<Vec<Value>> {
        if self.connection.is_none() {
            let connection = self.config.open_reader().ok()?;
            // Any lock in the way is the writer's, which is waiting for this.
            connection.busy_timeout(Duration::ZERO).ok()?;
            self.connection = Some(connection);
        }
        let connection = self.connection.as_ref()?;
        let column = quote_identifier(&table.columns[position].name);
        let sql = format!(
            "SELECT {column} FROM {} WHERE {} = ?1",
            table.id.quoted(),
            table.rowid_name()?
        );
        let _one_read_lock = (rowids.len() > 1).then(|| connection.unchecked_transaction());
        let mut select = connection.prepare_cached(&sql).ok()?;
        let mut values = Vec::new();
        for rowid in rowids {
            let found = select.query_row([rowid], |row| row.get_ref(0).map(key_value));
            if let Some(value) = found.optional().ok()? {
                values.push(value?);
            }
        }
        Some(values)
    }
}

fn key_value(cell: ValueRef<'_>) -> Option<Value> {
    Some(match cell {
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) if bytes.len() > MOST_KEY_BYTES => {
            return None;
        }
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(str::from_utf8(text).ok()?.to_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    })
}
