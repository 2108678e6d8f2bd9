//! The questions that are put to SQLite itself.

use std::cell::OnceCell;
use std::sync::mpsc;

use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

/// How well a column is likely to tell rows apart, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Indexing {
    Unique,
    Indexed,
    None,
}

/// The tables and columns, in lower case, that the authorizer reports for `sql`. It leaves out
/// those of USING and NATURAL joins, and includes views.
pub(super) fn columns_read(
    connection: &mut Connection,
    sql: &str,
) -> Option<Vec<(String, String)>> {
    let (sender, receiver) = mpsc::channel();
    let record = move |context: AuthContext<'_>| {
        // With no column, the name may be a CTE's.
        if let AuthAction::Read {
            table_name,
            column_name,
        } = context.action
            && !column_name.is_empty()
        {
            _ = sender.send((
                table_name.to_ascii_lowercase(),
                column_name.to_ascii_lowercase(),
            ));
        }
        Authorization::Allow
    };
    connection.authorizer(Some(record)).ok()?;
    let is_valid = connection.prepare(sql).is_ok();
    (connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)).ok()?;
    is_valid.then(|| receiver.try_iter().collect())
}

pub(super) struct Probe<'c> {
    connection: &'c Connection,
    /// Names, each with its number of arguments, which is negative if that may vary.
    aggregates: OnceCell<Option<Vec<(String, i64)>>>,
}

impl<'c> Probe<'c> {
    pub fn new(connection: &'c Connection) -> Self {
        Self {
            connection,
            aggregates: OnceCell::new(),
        }
    }

    pub fn is_aggregate(&self, function: &str, arguments: usize) -> Option<bool> {
        let read = || -> rusqlite::Result<_> {
            let sql = "SELECT name, narg FROM pragma_function_list WHERE type <> 's'";
            let mut statement = self.connection.prepare(sql)?;
            statement.query_map([], |row| row.try_into())?.collect()
        };
        let mut aggregates = self.aggregates.get_or_init(|| read().ok()).as_ref()?.iter();
        Some(aggregates.any(|(name, count)| {
            name.eq_ignore_ascii_case(function)
                && usize::try_from(*count)
                    .ok()
                    .is_none_or(|count| count == arguments)
        }))
    }

    /// Judged by the indexes that start with `column`. A failure only costs a better choice.
    pub fn indexing(&self, table: &str, column: &str) -> Indexing {
        let sql = r#"
            SELECT max(list."unique" AND (SELECT count(*) FROM pragma_index_info(list.name)) = 1)
            FROM pragma_index_list(?1) AS list, pragma_index_info(list.name) AS info
            WHERE info.seqno = 0 AND info.name = ?2 COLLATE NOCASE"#;
        let is_unique = (self.connection.prepare_cached(sql))
            .and_then(|mut statement| statement.query_row([table, column], |row| row.get(0)));
        match is_unique {
            Ok(Some(true)) => Indexing::Unique,
            Ok(Some(false)) => Indexing::Indexed,
            Ok(None) | Err(_) => Indexing::None,
        }
    }
}
