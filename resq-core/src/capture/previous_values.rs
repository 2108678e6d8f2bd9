//! Reads the keys that rows had before a commit. Inside the commit hook, another connection
//! still sees them.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{OptionalExtension, params_from_iter};

use crate::connection::config::Config;
use crate::deps::{ChangedRows, ColumnSet, Table, TableChange};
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
                && let Some(values) = self.read(&change.table, position, rows)
            {
                rows.previous
                    .extend(values.into_iter().map(|value| (position, value)));
                rows.overwritten.remove(column);
            }
        }
    }

    fn read(&mut self, table: &Table, position: usize, rows: &ChangedRows) -> Option<Vec<Value>> {
        if self.connection.is_none() {
            let connection = self.config.open_reader().ok()?;
            // Any lock in the way is the writer's, which is waiting for this.
            connection.busy_timeout(Duration::ZERO).ok()?;
            self.connection = Some(connection);
        }
        let connection = self.connection.as_ref()?;
        let _one_read_lock = (rows.count() > 1).then(|| connection.unchecked_transaction());
        let mut select = (connection.prepare_cached(&table.select_by_key(position)?)).ok()?;
        let mut values = Vec::new();
        let mut read = |key: &[Value]| {
            let key = params_from_iter(key.iter().map(Value::to_rusqlite));
            let found = select.query_row(key, |row| row.get_ref(0).map(key_value));
            if let Some(value) = found.optional().ok()? {
                values.push(value?);
            }
            Some(())
        };
        (rows.rowids.iter()).try_for_each(|rowid| read(&[Value::Integer(*rowid)]))?;
        rows.keys.iter().try_for_each(|key| read(key))?;
        Some(values)
    }
}

/// `None` for a value that is too long to keep, or is not valid text.
pub(super) fn key_value(cell: ValueRef<'_>) -> Option<Value> {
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
