//! Reads what the last commit added to the log.

use foldhash::HashMap;
use rusqlite::types::ValueRef;

use super::triggers::{AT_RISK, DELETED, Followed, INSERTED, LOG, UPDATED};
use crate::value::Value;

pub(super) struct Entry {
    /// An index into the followed tables.
    pub source: usize,
    pub action: i64,
    pub key: Vec<Value>,
}

/// The entries after number `last`, which it moves on. None of them is `AT_RISK`. The result is
/// `None` if any was trimmed from the log, or has a key that names no row.
pub(super) fn read(
    writer: &rusqlite::Connection,
    followed: &[Followed],
    last: &mut i64,
) -> rusqlite::Result<Option<Vec<Entry>>> {
    let mut select =
        writer.prepare_cached(&format!("SELECT * FROM temp.{LOG} WHERE entry > ?1"))?;
    let (mut rows, mut entries, mut is_whole) = (select.query([*last])?, Vec::new(), true);
    while let Some(row) = rows.next()? {
        let (number, source): (i64, u32) = (row.get(0)?, row.get(1)?);
        is_whole &= number == std::mem::replace(last, number) + 1;
        let source = source as usize;
        let key = followed.get(source).and_then(|table| {
            (3..3 + table.key.len())
                .map(|n| key_value(row.get_ref(n).ok()?))
                .collect()
        });
        match key {
            Some(key) => entries.push(Entry {
                source,
                action: row.get(2)?,
                key,
            }),
            None => is_whole = false,
        }
    }
    is_whole
        .then(|| settle_risks(writer, followed, entries))
        .transpose()
}

/// Finds out which of the rows at risk were replaced: those that are inserted again with no
/// deletion in between, and those that are missing now.
fn settle_risks(
    writer: &rusqlite::Connection,
    followed: &[Followed],
    mut entries: Vec<Entry>,
) -> rusqlite::Result<Vec<Entry>> {
    let mut at_risk = HashMap::default();
    for (position, entry) in entries.iter_mut().enumerate() {
        // `Value` cannot be hashed, but its debug text tells any two apart.
        let row = || (entry.source, format!("{:?}", entry.key));
        match entry.action {
            AT_RISK => _ = at_risk.insert(row(), position),
            _ if at_risk.is_empty() => {}
            INSERTED if at_risk.remove(&row()).is_some() => entry.action = UPDATED,
            DELETED => _ = at_risk.remove(&row()),
            _ => {}
        }
    }
    for position in at_risk.into_values() {
        let entry = &mut entries[position];
        let key = rusqlite::params_from_iter(entry.key.iter().map(Value::to_rusqlite));
        if !writer
            .prepare_cached(&followed[entry.source].has_row())?
            .exists(key)?
        {
            entry.action = DELETED;
        }
    }
    entries.retain(|entry| entry.action != AT_RISK);
    Ok(entries)
}

/// SQLite lets several rows have a NULL in their PRIMARY KEY, so such a key names none of them.
fn key_value(cell: ValueRef<'_>) -> Option<Value> {
    Some(match cell {
        ValueRef::Null => return None,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(str::from_utf8(text).ok()?.to_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    })
}
