//! Asks SQLite what a statement does. The authorizer and EXPLAIN each miss things, so both are used.

use super::authorizer::Authorizer;
use crate::deps::{Access, Catalog, Program, ReadSet, Source, WriteSet};
use crate::error::{Error, Result};
use crate::sqlite::{Keep, Statement};
use crate::value::ValueRef;

pub(super) struct Inspector<'a> {
    connection: &'a rusqlite::Connection,
    catalog: &'a Catalog,
    authorizer: &'a Authorizer,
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
    pub(super) fn new(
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

    pub(super) fn read_set(&self, source: &Source) -> Result<ReadSet> {
        let mut program = self.program(source.sql())?;
        program.modules = self.modules(&program)?;
        program.is_deterministic = true;
        for access in &program.accesses {
            if let (Access::Function { name }, true) = (access, program.is_deterministic) {
                program.is_deterministic = self.is_deterministic(name, &program)?;
            }
        }
        Ok(ReadSet::of(source, &program, self.catalog))
    }

    pub(super) fn write_set(&self, sql: &str) -> Result<WriteSet> {
        Ok(WriteSet::of(sql, &self.program(sql)?, self.catalog))
    }

    fn program(&self, sql: &str) -> Result<Program> {
        let explain = format!("EXPLAIN {sql}");
        let (prepared, accesses) = self
            .authorizer
            .observe(|| Statement::prepare(self.connection, &explain, Keep::Briefly));
        let mut program = Program {
            accesses,
            ..Program::default()
        };
        let Some(mut statement) = prepared?.0 else {
            return Ok(program);
        };
        let mut instructions = statement.bind(&[])?;
        let (mut scanned, mut counted) = (Vec::new(), Vec::new());
        while instructions.step()? {
            let [cursor, root, schema] = [2, 3, 4].map(|column| match instructions.cell(column) {
                ValueRef::Integer(operand) => operand,
                _ => 0,
            });
            match instructions.cell(1) {
                ValueRef::Text(b"OpenRead" | b"ReopenIdx") => {
                    let table = self.catalog.table_at(schema, root);
                    scanned.extend(table.map(|table| (cursor, (table.id.clone(), root))));
                    program.opened.push(table.cloned());
                }
                ValueRef::Text(b"Count") => counted.push(cursor),
                ValueRef::Text(b"VOpen") => program.opens_virtual_table = true,
                ValueRef::Text(b"Clear") => program.truncates = true,
                _ => {}
            }
        }
        scanned.retain(|(cursor, _)| !counted.contains(cursor));
        program.scanned = scanned.into_iter().map(|(_, tree)| tree).collect();
        Ok(program)
    }

    fn modules(&self, program: &Program) -> Result<Vec<String>> {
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
    fn is_deterministic(&self, function: &str, program: &Program) -> Result<bool> {
        if function == resq_base::children::FUNCTION
            || (program.opens_virtual_table && SEARCH_FUNCTIONS.contains(&function))
        {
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
