//! Listens to what SQLite says a statement does while it compiles it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::ffi;

use super::config::sets_key;
use crate::deps::{Access, REPORT_FUNCTION, TableName};
use crate::error::Result;
use crate::sqlite::{Action, set_authorizer};

/// Installed once, since setting an authorizer expires every prepared statement.
pub(crate) struct Authorizer {
    log: Arc<Mutex<Log>>,
    /// Whether there are `unobserved_writes`. It spares each statement the lock.
    has_unobserved_writes: Arc<AtomicBool>,
}

type Record = fn(&Action<'_>, &mut Vec<Access>);

#[derive(Default)]
struct Log {
    /// Set while a statement is observed: its accesses, and how to record the next.
    observed: Option<(Vec<Access>, Record)>,
    effects: Effects,
    /// The schema and table of each write that was compiled while none was observed.
    unobserved_writes: Vec<(String, String)>,
}

/// What any statement has done that the pool must follow up, those of `with_connection` and those
/// that SQLite runs for a pragma included.
#[derive(Default)]
pub(super) struct Effects {
    /// The schemas whose statistics were gathered.
    pub analyzed: Vec<String>,
    pub sets_locking_mode: bool,
}

impl Authorizer {
    pub(crate) fn install(connection: &rusqlite::Connection) -> Result<Self> {
        let log = Arc::<Mutex<Log>>::default();
        let has_unobserved_writes = Arc::<AtomicBool>::default();
        let (shared, has_writes) = (Arc::clone(&log), Arc::clone(&has_unobserved_writes));
        set_authorizer(connection, move |action| {
            let mut log = shared.lock();
            log.effects.note(action);
            if let Some((accesses, record)) = &mut log.observed {
                record(action, accesses);
            } else if let Some(table) = written_table(action) {
                log.unobserved_writes.push(table);
                has_writes.store(true, Ordering::Relaxed);
            }
            action.code != ffi::SQLITE_PRAGMA
                || !action.first.text().is_some_and(|name| sets_key(&name))
        })?;
        Ok(Self {
            log,
            has_unobserved_writes,
        })
    }

    /// What the statements that `prepare` compiles would do.
    pub(crate) fn observe<T>(&self, prepare: impl FnOnce() -> T) -> (T, Vec<Access>) {
        self.observe_with(record, prepare)
    }

    /// As `observe`, but cheaper, since it leaves out most of the columns that they read.
    pub(super) fn observe_tables<T>(&self, prepare: impl FnOnce() -> T) -> (T, Vec<Access>) {
        self.observe_with(record_tables, prepare)
    }

    fn observe_with<T>(&self, record: Record, prepare: impl FnOnce() -> T) -> (T, Vec<Access>) {
        self.log.lock().observed = Some((Vec::new(), record));
        let prepared = prepare();
        let (accesses, _) = self.log.lock().observed.take().unzip();
        (prepared, accesses.unwrap_or_default())
    }

    /// The tables written, since the last call, by statements that resq did not prepare.
    #[inline]
    pub(super) fn take_unobserved_writes(&self) -> Option<Vec<(String, String)>> {
        self.has_unobserved_writes.load(Ordering::Relaxed).then(|| {
            self.has_unobserved_writes.store(false, Ordering::Relaxed);
            std::mem::take(&mut self.log.lock().unobserved_writes)
        })
    }

    /// The effects since the last call.
    pub(super) fn take_effects(&self) -> Effects {
        std::mem::take(&mut self.log.lock().effects)
    }
}

impl Effects {
    fn note(&mut self, action: &Action<'_>) {
        match action.code {
            ffi::SQLITE_ANALYZE if !self.analyzed.iter().any(|known| action.schema.is(known)) => {
                self.analyzed.extend(action.schema.text().map(String::from));
            }
            ffi::SQLITE_PRAGMA if action.second.text().is_some() => {
                self.sets_locking_mode |= action.first.is("locking_mode");
            }
            _ => {}
        }
    }
}

/// No stream reads `temp`, and the actions that change a schema are reported beside their writes
/// to SQLite's own tables.
fn written_table(action: &Action<'_>) -> Option<(String, String)> {
    let (schema, table) = match action.code {
        ffi::SQLITE_ALTER_TABLE => (action.first, action.second),
        ffi::SQLITE_INSERT
        | ffi::SQLITE_UPDATE
        | ffi::SQLITE_DELETE
        | ffi::SQLITE_CREATE_TABLE
        | ffi::SQLITE_CREATE_VIEW => (action.schema, action.first),
        _ => return None,
    };
    let (schema, table) = (schema.lowercase()?, table.lowercase()?);
    (schema != "temp" && !table.starts_with("sqlite_")).then_some((schema, table))
}

/// One read stands for several columns of a table in a row.
fn record_tables(action: &Action<'_>, accesses: &mut Vec<Access>) {
    let reads_last_table = matches!(
        (action.code, accesses.last()),
        (ffi::SQLITE_READ, Some(Access::Read { table: TableName { schema: Some(schema), name }, .. }))
            if action.first.is(name) && action.schema.is(schema)
    );
    if !reads_last_table {
        record(action, accesses);
    }
}

fn record(action: &Action<'_>, accesses: &mut Vec<Access>) {
    let table = || TableName {
        schema: action.schema.lowercase(),
        name: action.first.lowercase().unwrap_or_default(),
    };
    let second = || action.second.lowercase().unwrap_or_default();
    if action.schema.is("temp") {
        accesses.push(Access::Local);
    }
    let access = match action.code {
        ffi::SQLITE_READ => Access::Read {
            table: table(),
            column: second(),
        },
        ffi::SQLITE_INSERT => Access::Insert { table: table() },
        ffi::SQLITE_UPDATE => Access::Update {
            table: table(),
            column: second(),
        },
        ffi::SQLITE_DELETE => Access::Delete { table: table() },
        ffi::SQLITE_FUNCTION => Access::Function { name: second() },
        ffi::SQLITE_TRANSACTION | ffi::SQLITE_SAVEPOINT => Access::TransactionControl,
        ffi::SQLITE_ATTACH | ffi::SQLITE_DETACH => Access::Attachment,
        ffi::SQLITE_PRAGMA if action.first.is("optimize") => Access::Optimize,
        ffi::SQLITE_PRAGMA if action.second.text().is_some() => Access::Local,
        _ => return,
    };
    let has_effect = match &access {
        Access::Function { name } => name == REPORT_FUNCTION,
        Access::Insert { .. } | Access::Update { .. } | Access::Delete { .. } => true,
        _ => false,
    };
    if has_effect && let Some(name) = action.accessor.lowercase() {
        accesses.push(Access::Trigger { name });
    }
    accesses.push(access);
}
