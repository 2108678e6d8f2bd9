//! Listens to what SQLite says a statement does while it compiles it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::config::sets_key;
use crate::deps::{Access, REPORT_FUNCTION, TableName};
use crate::error::{Error, Result};

/// Installed once, since setting an authorizer expires every prepared statement.
pub(crate) struct Authorizer {
    log: Arc<Mutex<Log>>,
    /// Whether there are `unobserved_writes`. It spares each statement the lock.
    has_unobserved_writes: Arc<AtomicBool>,
}

type Record = fn(&AuthContext<'_>, &mut Vec<Access>);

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
    pub(crate) fn install(connection: &mut rusqlite::Connection) -> Result<Self> {
        let log = Arc::<Mutex<Log>>::default();
        let has_unobserved_writes = Arc::<AtomicBool>::default();
        let (shared, has_writes) = (Arc::clone(&log), Arc::clone(&has_unobserved_writes));
        let hook = move |context: AuthContext<'_>| {
            let mut log = shared.lock();
            log.effects.note(&context);
            if let Some((accesses, record)) = &mut log.observed {
                record(&context, accesses);
            } else if let Some(table) = written_table(&context) {
                log.unobserved_writes.push(table);
                has_writes.store(true, Ordering::Relaxed);
            }
            match context.action {
                AuthAction::Pragma { pragma_name, .. } if sets_key(pragma_name) => {
                    Authorization::Deny
                }
                _ => Authorization::Allow,
            }
        };
        connection
            .authorizer(Some(hook))
            .map_err(Error::from_rusqlite)?;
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
    fn note(&mut self, context: &AuthContext<'_>) {
        match (&context.action, context.database_name) {
            (AuthAction::Analyze { .. }, Some(schema))
                if !self.analyzed.iter().any(|known| known == schema) =>
            {
                self.analyzed.push(schema.to_owned());
            }
            (
                AuthAction::Pragma {
                    pragma_name,
                    pragma_value: Some(_),
                },
                _,
            ) => {
                self.sets_locking_mode |= pragma_name.eq_ignore_ascii_case("locking_mode");
            }
            _ => {}
        }
    }
}

/// No stream reads `temp`, and the actions that change a schema are reported beside their writes
/// to SQLite's own tables.
fn written_table(context: &AuthContext<'_>) -> Option<(String, String)> {
    let (schema, table) = match context.action {
        AuthAction::AlterTable {
            database_name,
            table_name,
        } => (database_name, table_name),
        AuthAction::Insert { table_name }
        | AuthAction::Update { table_name, .. }
        | AuthAction::Delete { table_name }
        | AuthAction::CreateTable { table_name }
        | AuthAction::CreateView {
            view_name: table_name,
        } => (context.database_name?, table_name),
        _ => return None,
    };
    (schema != "temp" && !table.starts_with("sqlite_"))
        .then(|| (schema.to_ascii_lowercase(), table.to_ascii_lowercase()))
}

/// One read stands for several columns of a table in a row.
fn record_tables(context: &AuthContext<'_>, accesses: &mut Vec<Access>) {
    let reads_last_table = matches!(
        (&context.action, accesses.last()),
        (AuthAction::Read { table_name, .. }, Some(Access::Read { table, .. }))
            if table.name.eq_ignore_ascii_case(table_name)
                && table.schema.as_deref() == context.database_name
    );
    if !reads_last_table {
        record(context, accesses);
    }
}

fn record(context: &AuthContext<'_>, accesses: &mut Vec<Access>) {
    let table = |name: &str| TableName {
        schema: context.database_name.map(str::to_ascii_lowercase),
        name: name.to_ascii_lowercase(),
    };
    if context.database_name == Some("temp") {
        accesses.push(Access::Local);
    }
    let access = match context.action {
        AuthAction::Read {
            table_name,
            column_name,
        } => Access::Read {
            table: table(table_name),
            column: column_name.to_ascii_lowercase(),
        },
        AuthAction::Insert { table_name } => Access::Insert {
            table: table(table_name),
        },
        AuthAction::Update {
            table_name,
            column_name,
        } => Access::Update {
            table: table(table_name),
            column: column_name.to_ascii_lowercase(),
        },
        AuthAction::Delete { table_name } => Access::Delete {
            table: table(table_name),
        },
        AuthAction::Function { function_name } => Access::Function {
            name: function_name.to_ascii_lowercase(),
        },
        AuthAction::Transaction { .. } | AuthAction::Savepoint { .. } => Access::TransactionControl,
        // The file is unnamed when it is an expression.
        AuthAction::Attach { .. }
        | AuthAction::Detach { .. }
        | AuthAction::Unknown {
            code: rusqlite::ffi::SQLITE_ATTACH | rusqlite::ffi::SQLITE_DETACH,
            ..
        } => Access::Attachment,
        AuthAction::Pragma { pragma_name, .. } if pragma_name.eq_ignore_ascii_case("optimize") => {
            Access::Optimize
        }
        AuthAction::Pragma {
            pragma_value: Some(_),
            ..
        } => Access::Local,
        _ => return,
    };
    let has_effect = match &access {
        Access::Function { name } => name == REPORT_FUNCTION,
        Access::Insert { .. } | Access::Update { .. } | Access::Delete { .. } => true,
        _ => false,
    };
    if let Some(trigger) = context.accessor.filter(|_| has_effect) {
        let name = trigger.to_ascii_lowercase();
        accesses.push(Access::Trigger { name });
    }
    accesses.push(access);
}
