//! The feed of committed row changes.
//!
//! A change set may say too much, and names rows only by rowid. This feed must be exact, so TEMP
//! triggers write each changed key to a TEMP table. Whatever SQLite rolls back, be it a statement,
//! a savepoint or a transaction, it takes out of that table too. After each commit the writer reads
//! the new entries. The database file is not touched.

mod inbox;
mod log;
mod triggers;

use std::sync::{Arc, Weak};

use resq_base::definition;

use super::Connection;
use crate::deps::RowChange;
use crate::error::{Error, Result};
pub(crate) use inbox::Inbox;
use triggers::{Followed, INSERTED, LOG, UPDATED};

/// The open feeds. Only the writer has any.
#[derive(Default)]
pub(super) struct RowFeeds {
    inboxes: Vec<Weak<Inbox>>,
    followed: Vec<Followed>,
    last_entry: i64,
    /// The file's `data_version` and `schema_version`, up to which every change has been told.
    /// `None` if the triggers may not fit the schema.
    versions: Option<[i64; 2]>,
}

impl Connection {
    /// Opens a feed of the commits from now on. The writer must be outside a transaction.
    pub(crate) fn follow_rows(&mut self, mut tables: Vec<String>) -> Result<Arc<Inbox>> {
        // The open feeds get all that is theirs first, since the log is about to be emptied.
        self.deliver_row_changes();
        tables.sort_by_key(|name| name.to_ascii_lowercase());
        tables.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        let known = definition::tables(&self.raw, "main").map_err(Error::from_rusqlite)?;
        for name in &tables {
            let table = known
                .iter()
                .find(|table| table.name.eq_ignore_ascii_case(name));
            (table
                .cloned()
                .ok_or_else(|| "is not a table of the main file".into()))
            .and_then(Followed::new)
            .map_err(|reason| {
                Error::misuse(format!("cannot follow the rows of `{name}`: it {reason}"))
            })?;
        }
        let inbox = Arc::new(Inbox::new(tables));
        let feeds = self.row_feeds.get_or_insert_default();
        feeds.inboxes.push(Arc::downgrade(&inbox));
        self.install_triggers().map_err(Error::from_rusqlite)?;
        Ok(inbox)
    }

    /// Tells the feeds of every commit so far. The writer must be outside a transaction.
    #[inline]
    pub(super) fn deliver_row_changes(&mut self) {
        let Some(feeds) = &mut self.row_feeds else {
            return;
        };
        let triggers_fit = self.interrupt.suspended(|| feeds.deliver(&self.raw));
        if !triggers_fit && let Err(error) = self.install_triggers() {
            tracing::warn!(target: "resq", %error, "cannot follow changed rows");
        }
    }

    #[cold]
    fn install_triggers(&mut self) -> rusqlite::Result<()> {
        let Some(feeds) = &mut self.row_feeds else {
            return Ok(());
        };
        let result = self.interrupt.suspended(|| feeds.install(&self.raw));
        if result.is_ok() && feeds.inboxes.is_empty() {
            self.row_feeds = None;
        }
        // That was a commit too, though only of TEMP objects.
        self.recorder
            .iter_mut()
            .for_each(|recorder| recorder.publish());
        result
    }
}

impl RowFeeds {
    /// Returns whether the triggers still fit the schema and the open feeds.
    fn deliver(&mut self, writer: &rusqlite::Connection) -> bool {
        let entries = log::read(writer, &self.followed, &mut self.last_entry);
        // Asked last, so that it covers any foreign commit that reading the log could have seen.
        let before = std::mem::replace(&mut self.versions, versions(writer).ok());
        let is_exact =
            matches!(entries, Ok(Some(_))) && before.is_some() && before == self.versions;
        let has_same_schema = before.zip(self.versions).is_some_and(|(a, b)| a[1] == b[1]);
        let triggers_fit = has_same_schema && entries.is_ok();
        let entries = entries.ok().flatten().unwrap_or_default();
        for inbox in self.inboxes.iter().filter_map(Weak::upgrade) {
            let changes = entries
                .iter()
                .filter_map(|entry| self.change_for(&inbox, entry));
            let unknown = inbox.tables.iter().filter(|_| !is_exact).cloned();
            let commit: Vec<_> = changes
                .chain(unknown.map(|table| RowChange::ReadAgain { table }))
                .collect();
            if !commit.is_empty() {
                inbox.push(commit);
            }
        }
        triggers_fit && self.inboxes.iter().all(|inbox| inbox.strong_count() > 0)
    }

    fn change_for(&self, inbox: &Inbox, entry: &log::Entry) -> Option<RowChange> {
        let name = &self.followed[entry.source].table.name;
        let table = inbox
            .tables
            .iter()
            .find(|table| table.eq_ignore_ascii_case(name))?;
        let (table, key) = (table.clone(), entry.key.clone());
        Some(match entry.action {
            INSERTED => RowChange::Inserted { table, key },
            UPDATED => RowChange::Updated { table, key },
            _ => RowChange::Deleted { table, key },
        })
    }

    /// Replaces the triggers. A table that has been dropped gets none, until it is made again.
    fn install(&mut self, writer: &rusqlite::Connection) -> rusqlite::Result<()> {
        self.inboxes.retain(|inbox| inbox.strong_count() > 0);
        // Kept if there is one, so that a foreign commit since then is still found.
        let known_versions = self.versions.take().map_or_else(|| versions(writer), Ok)?;
        let inboxes: Vec<_> = self.inboxes.iter().filter_map(Weak::upgrade).collect();
        let is_wanted = |table: &definition::Table| {
            (inboxes.iter().flat_map(|inbox| &inbox.tables))
                .any(|name| name.eq_ignore_ascii_case(&table.name))
        };
        let transaction = writer.unchecked_transaction()?;
        for trigger in definition::triggers(writer, "temp")? {
            if trigger.name.starts_with(LOG) {
                let name = resq_base::quote_identifier(&trigger.name);
                writer.execute_batch(&format!("DROP TRIGGER IF EXISTS temp.{name}"))?;
            }
        }
        writer.execute_batch(&triggers::reset_log())?;
        let tables = definition::tables(writer, "main")?
            .into_iter()
            .filter(is_wanted);
        let followed: Vec<_> = tables
            .filter_map(|table| Followed::new(table).ok())
            .collect();
        for (source, table) in followed.iter().enumerate() {
            writer.execute_batch(&table.triggers(source))?;
        }
        transaction.commit()?;
        (self.followed, self.last_entry, self.versions) = (followed, 0, Some(known_versions));
        Ok(())
    }
}

impl Drop for RowFeeds {
    fn drop(&mut self) {
        self.inboxes
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|inbox| inbox.end());
    }
}

fn versions(writer: &rusqlite::Connection) -> rusqlite::Result<[i64; 2]> {
    let ask = |pragma| {
        writer
            .prepare_cached(pragma)?
            .query_one([], |row| row.get(0))
    };
    Ok([
        ask("PRAGMA main.data_version")?,
        ask("PRAGMA main.schema_version")?,
    ])
}
