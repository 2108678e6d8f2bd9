//! Asks SQLite what a statement does. The authorizer and EXPLAIN each miss things, so both are used.

use std::sync::Arc;

use super::catalog::Catalog;
use super::table::Table;
use crate::authorizer::{Access, Authorizer};
use crate::error::{Error, Result};
use crate::sqlite::Statement;
use crate::value::ValueRef;

pub(crate) struct Inspector<'a> {
    pub connection: &'a rusqlite::Connection,
    pub catalog: &'a Catalog,
    authorizer: &'a Authorizer,
}

/// What a statement and its triggers do.
#[derive(Default)]
pub(super) struct Program {
    pub accesses: Vec<Access>,
    /// The table of each b-tree that it reads; `None` for one that the catalog lacks.
    pub opened: Vec<Option<Arc<Table>>>,
    pub opens_virtual_table: bool,
    /// It empties a table at once, which the update hook does not report.
    pub truncates: bool,
}

/// Full-text functions, which SQLite does not mark as deterministic.
const SEARCH_FUNCTIONS: [&str; 6] = [
    "bm25",
    "highlight",
    "match",
    "matchinfo",
    "offsets",
    "snippet",
];
/// Marked as deterministic, although `'now'` and `'localtime'` are not.
const TIME_FUNCTIONS: [&str; 7] = [
    "date",
    "datetime",
    "julianday",
    "strftime",
    "time",
    "timediff",
    "unixepoch",
];

impl<'a> Inspector<'a> {
    pub(crate) fn new(
        connection: &'a rusqlite::Connection,
        authorizer: &'a Authorizer,
        catalog: &'a Catalog,
    ) -> Self {
        Self {
            connection,
            catalog,
            authorizer,
        }
    }

    pub(super) fn program(&self, sql: &str) -> Result<Program> {
        let explain = format!("EXPLAIN {sql}");
        let (prepared, accesses) = self
            .authorizer
            .observe(|| Statement::prepare(self.connection, &explain));
        let mut program = Program {
            accesses,
            ..Program::default()
        };
        let Some(mut statement) = prepared?.0 else {
            return Ok(program);
        };
        let mut instructions = statement.bind(&[])?;
        while instructions.step()? {
            let [opcode, root, schema] = [1, 3, 4].map(|column| instructions.cell(column));
            match (opcode, root, schema) {
                (
                    ValueRef::Text(b"OpenRead" | b"ReopenIdx"),
                    ValueRef::Integer(root),
                    ValueRef::Integer(schema),
                ) => {
                    program
                        .opened
                        .push(self.catalog.table_at(schema, root).cloned());
                }
                (ValueRef::Text(b"VOpen"), ..) => program.opens_virtual_table = true,
                (ValueRef::Text(b"Clear"), ..) => program.truncates = true,
                _ => {}
            }
        }
        Ok(program)
    }

    /// The modules that `program` may open, some of which are tables without being declared.
    pub(super) fn modules(&self, program: &Program) -> Result<Vec<String>> {
        if !program.opens_virtual_table {
            return Ok(Vec::new());
        }
        (self
            .connection
            .prepare_cached("SELECT lower(name) FROM pragma_module_list"))
        .and_then(|mut list| list.query_map([], |row| row.get(0))?.collect())
        .map_err(Error::from_rusqlite)
    }

    /// Whether `function` is built in, and its result follows from its arguments alone.
    pub(super) fn is_deterministic(&self, function: &str, program: &Program) -> Result<bool> {
        if program.opens_virtual_table && SEARCH_FUNCTIONS.contains(&function) {
            return Ok(true);
        }
        let every_overload = "SELECT ifnull(min(builtin AND (type <> 's' OR flags & ?2)), 0) FROM pragma_function_list WHERE name = ?1";
        let is_marked = (self.connection.prepare_cached(every_overload))
            .and_then(|mut query| {
                query.query_one((function, rusqlite::ffi::SQLITE_DETERMINISTIC), |row| {
                    row.get(0)
                })
            })
            .map_err(Error::from_rusqlite)?;
        Ok(is_marked && !TIME_FUNCTIONS.contains(&function))
    }
}
