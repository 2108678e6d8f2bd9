//! Collects what the writer's open transaction changes, and publishes it when that ends.
//!
//! A statement's [`WriteSet`] says what it may change, and the update hook, with triggers where it
//! is silent, only narrows that to rows. Nothing undone is taken back, since too much is safe.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::hooks::Action;
use rusqlite::types::ValueRef;

use super::feed::{Detail, Feed};
use super::other_writers::OtherWriters;
use super::previous_values::{PreviousValues, key_value};
use super::timeline::Timeline;
use crate::connection::WriteObserver;
use crate::connection::config::Config;
use crate::deps::{ChangeSet, ColumnSet, REPORT_FUNCTION, RowEvent, TableId, TableWrite, WriteSet};
use crate::error::{Error, Result};
use crate::value::Value;

pub(crate) struct Recorder {
    state: State,
    has_hooks: bool,
    log: Arc<Mutex<Log>>,
    other_writers: OtherWriters,
    feed: Arc<Feed>,
    timeline: Arc<Timeline>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Unwritten,
    Logged,
    /// Something was written that is not in the log.
    Unknown,
}

/// What the hooks share with the recorder. All of them run on the thread that holds the writer.
struct Log {
    changes: ChangeSet,
    /// Of the running statement.
    expected: Arc<[TableWrite]>,
    has_committed: bool,
    previous: PreviousValues,
}

impl Recorder {
    pub(crate) fn new(
        writer: &rusqlite::Connection,
        config: &Arc<Config>,
        feed: &Arc<Feed>,
        timeline: &Arc<Timeline>,
    ) -> Result<Self> {
        let log = Log {
            changes: ChangeSet::default(),
            expected: Arc::default(),
            has_committed: false,
            previous: PreviousValues::new(config),
        };
        let log = Arc::new(Mutex::new(log));
        let shared = Arc::downgrade(&log);
        let report = move |call: &mut Context<'_>| {
            shared
                .upgrade()
                .and_then(|log| log.lock().row_reported(call));
            Ok(rusqlite::types::Null)
        };
        (writer.create_scalar_function(REPORT_FUNCTION, -1, FunctionFlags::SQLITE_UTF8, report))
            .map_err(Error::from_rusqlite)?;
        let recorder = Self {
            state: State::Unwritten,
            has_hooks: false,
            log,
            other_writers: OtherWriters::new(writer, config, feed)?,
            feed: Arc::clone(feed),
            timeline: Arc::clone(timeline),
        };
        timeline.open();
        Ok(recorder)
    }

    fn enter(&mut self, state: State) {
        self.state = self.state.max(state);
        if self.has_hooks {
            self.timeline.write_begins();
        }
    }

    fn set_hooks(
        &mut self,
        writer: &mut rusqlite::Connection,
        install: bool,
    ) -> rusqlite::Result<()> {
        let log = Arc::clone(&self.log);
        let on_row = move |action, schema: &str, table: &str, rowid| {
            log.lock().row_changed(action, schema, table, rowid)
        };
        let (log, feed) = (Arc::clone(&self.log), Arc::clone(&self.feed));
        let timeline = Arc::clone(&self.timeline);
        let on_commit = move || {
            timeline.commit_begins();
            log.lock().committing(&feed);
            false
        };
        writer.update_hook(install.then_some(on_row))?;
        writer.commit_hook(install.then_some(on_commit))?;
        self.has_hooks = install;
        Ok(())
    }
}

impl WriteObserver for Recorder {
    fn begin_write(&mut self, writer: &mut rusqlite::Connection) -> bool {
        let wanted = self.feed.wanted();
        let wants_hooks = wanted == Some(Detail::Rows);
        let is_ready = wants_hooks == self.has_hooks || self.set_hooks(writer, wants_hooks).is_ok();
        // Someone may start to watch before this commits.
        let state = if is_ready && wanted.is_some() {
            State::Logged
        } else {
            State::Unknown
        };
        self.enter(state);
        self.state == State::Logged
    }

    fn expect(&mut self, writes: &WriteSet) {
        let WriteSet::Known(writes) = writes else {
            return self.record_everything();
        };
        let mut log = self.log.lock();
        for write in writes
            .iter()
            .filter(|write| !(write.reports_rows && self.has_hooks))
        {
            log.changes.table(&write.table).add_any_row(write.changed);
        }
        log.expected = Arc::clone(writes);
        // An earlier transaction that wrote nothing leaves this set.
        log.has_committed = false;
    }

    fn is_watched(&self, table: &TableId) -> bool {
        self.feed.wanted() == Some(Detail::Rows) && self.feed.key_columns().contains_key(table)
    }

    fn record_everything(&mut self) {
        self.enter(State::Unknown);
    }

    fn publish(&mut self) {
        let _ends_commit = self.timeline.commit_ending();
        let state = std::mem::replace(&mut self.state, State::Unwritten);
        if state == State::Unwritten {
            return;
        }
        let mut log = self.log.lock();
        let has_committed = std::mem::take(&mut log.has_committed);
        let was_rolled_back = state == State::Logged && self.has_hooks && !has_committed;
        // Orders the commit, which went through shared memory, before the look for watchers.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        if was_rolled_back || self.feed.wanted().is_none() {
            return log.changes.clear();
        }
        log.changes.everything = state == State::Unknown;
        if !log.changes.is_empty() {
            self.feed.publish(&mut log.changes);
        }
        self.other_writers.check();
    }

    fn check_other_writers(&mut self) {
        self.other_writers.check();
    }

    fn pins_snapshots(&self) -> bool {
        self.timeline.is_wanted()
    }

    fn wait_for_snapshots(&self, meanwhile: &dyn Fn()) {
        self.timeline.wait_for_release(meanwhile);
    }

    fn detach(&mut self, writer: &mut rusqlite::Connection) {
        let _ = self.set_hooks(writer, false);
        self.timeline.close();
    }
}

impl Log {
    /// Rows of shadow tables are not expected, and need not be: their owner is.
    fn row_changed(&mut self, action: Action, schema: &str, table: &str, rowid: i64) {
        let event = match action {
            Action::SQLITE_INSERT => RowEvent::Insert,
            Action::SQLITE_UPDATE => RowEvent::Update,
            _ => RowEvent::Delete,
        };
        if let Some(write) = find(&self.expected, schema, table) {
            let (columns, overwritten) = effect(write, event);
            (self.changes.table(&write.table)).add_row(rowid, columns, overwritten);
        }
    }

    /// Takes the arguments of [`REPORT_FUNCTION`]. `None` if they are of no use.
    fn row_reported(&mut self, call: &Context<'_>) -> Option<()> {
        let key_length = call.len().checked_sub(2)?;
        let write = find(&self.expected, "main", call.get_raw(0).as_str().ok()?)?;
        let event = RowEvent::from_code(call.get(1).ok()?)?;
        if !write.reports_rows || (event == RowEvent::Conflict && !write.replaces) {
            return None;
        }
        let (columns, overwritten) = effect(write, event);
        let mut key = (2..call.len()).map(|index| call.get_raw(index));
        let change = self.changes.table(&write.table);
        if key_length == write.table.key.len() && key_length > 0 {
            // SQLite may yet put a default in place of NULL.
            let value = |cell| key_value(cell).filter(|value| *value != Value::Null);
            change.add_key(|| key.map(value).collect(), columns, overwritten);
        } else if let (Some(ValueRef::Integer(rowid)), []) = (key.next(), &write.table.key[..]) {
            change.add_row(rowid, columns, overwritten);
        } else {
            change.add_any_row(columns);
        }
        Some(())
    }

    fn committing(&mut self, feed: &Feed) {
        self.has_committed = true;
        let key_columns = feed.key_columns();
        for change in &mut self.changes.tables {
            if let Some(columns) = key_columns.get(&change.table.id) {
                self.previous.capture(change, columns);
            }
        }
    }
}

fn find<'a>(writes: &'a [TableWrite], schema: &str, table: &str) -> Option<&'a TableWrite> {
    writes.iter().find(|write| {
        write.table.id.name().eq_ignore_ascii_case(table)
            && write.table.id.schema().eq_ignore_ascii_case(schema)
    })
}

/// The columns that `event` changes in one row, and those of them that lose a value.
fn effect(write: &TableWrite, event: RowEvent) -> (ColumnSet, ColumnSet) {
    match event {
        // The row may take the place of one with the same key.
        _ if write.replaces => (ColumnSet::ALL, ColumnSet::ALL),
        RowEvent::Insert => (ColumnSet::ALL, ColumnSet::NONE),
        RowEvent::Update => (write.updated, write.updated),
        RowEvent::Delete | RowEvent::Conflict => (ColumnSet::ALL, ColumnSet::ALL),
    }
}
