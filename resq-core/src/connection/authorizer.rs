//! Listens to what SQLite says a statement does while it compiles it.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::config::sets_key;
use crate::deps::{Access, TableName};
use crate::error::{Error, Result};

/// Installed once, since setting an authorizer expires every prepared statement.
pub(crate) struct Authorizer(Arc<Mutex<Option<Vec<Access>>>>);

impl Authorizer {
    pub(crate) fn install(connection: &mut rusqlite::Connection) -> Result<Self> {
        let log = Arc::new(Mutex::new(None));
        let shared = Arc::clone(&log);
        let hook = move |context: AuthContext<'_>| {
            if let Some(accesses) = shared.lock().as_mut() {
                record(&context, accesses);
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
        Ok(Self(log))
    }

    /// What the statements that `prepare` compiles would do.
    pub(crate) fn observe<T>(&self, prepare: impl FnOnce() -> T) -> (T, Vec<Access>) {
        *self.0.lock() = Some(Vec::new());
        let prepared = prepare();
        (prepared, self.0.lock().take().unwrap_or_default())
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
    let is_write = matches!(
        access,
        Access::Insert { .. } | Access::Update { .. } | Access::Delete { .. }
    );
    if let Some(trigger) = context.accessor.filter(|_| is_write) {
        let name = trigger.to_ascii_lowercase();
        accesses.push(Access::Trigger { name });
    }
    accesses.push(access);
}
