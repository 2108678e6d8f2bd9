//! What SQLite says that a statement does.

use std::sync::Arc;

use super::table::{Table, TableId};

/// What a statement and its triggers do.
#[derive(Default)]
pub(crate) struct Program {
    pub accesses: Vec<Access>,
    /// The table of each b-tree that it reads; `None` for one that the catalog lacks.
    pub opened: Vec<Option<Arc<Table>>>,
    /// The table and root page of each b-tree in whose order it may read rows.
    pub scanned: Vec<(TableId, i64)>,
    pub opens_virtual_table: bool,
    /// It empties a table at once, which the update hook does not report.
    pub truncates: bool,
    /// The modules that a read may open, some of which are tables without being declared.
    pub modules: Vec<String>,
    /// It is a read whose functions are all built in, and depend on their arguments alone.
    pub is_deterministic: bool,
}

impl Program {
    pub(super) fn runs_trigger(&self, trigger: &str) -> bool {
        (self.accesses.iter())
            .any(|access| matches!(access, Access::Trigger { name } if name == trigger))
    }
}

/// One thing that a statement does. Names are in lower case.
#[derive(Debug)]
pub(crate) enum Access {
    /// `column` is empty when only the existence of rows matters.
    Read {
        table: TableName,
        column: String,
    },
    Insert {
        table: TableName,
    },
    Update {
        table: TableName,
        column: String,
    },
    Delete {
        table: TableName,
    },
    Trigger {
        name: String,
    },
    Function {
        name: String,
    },
    /// BEGIN, COMMIT, ROLLBACK, SAVEPOINT or RELEASE.
    TransactionControl,
    /// ATTACH or DETACH.
    Attachment,
    /// It may change this connection alone: a pragma with a value, or anything in `temp`.
    Local,
    /// `PRAGMA optimize`, which writes although SQLite calls it read-only.
    Optimize,
}

/// A table as the authorizer names it: at times with no schema, and at times it is a CTE.
#[derive(Debug)]
pub(crate) struct TableName {
    pub schema: Option<String>,
    pub name: String,
}
