//! The comment `-- resq: rebuild NAME (COLUMNS)`, which guards what only a real file has.
//!
//! A rebuild is written for the schema that the migrations give. A real file can have more: what
//! someone added by hand, or what a migration from another branch did.

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::script::Script;
use super::{Action, MigrationError, Result};
use crate::definition::Object;
use crate::lexer::{Token, tokens};
use crate::{quote_identifier, quote_if_needed};

/// A table or view that a migration is about to drop and create again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rebuild {
    /// Its name.
    pub name: String,
    /// The columns that the migration knows it to have, unless its data does not matter.
    pub columns: Option<Vec<String>>,
}

impl Rebuild {
    /// The comment that declares it.
    pub fn comment(&self) -> String {
        let spelled = |name: &String| quote_if_needed(&on_one_line(name));
        let list = self.columns.as_ref().map(|columns| {
            let names: Vec<_> = columns.iter().map(spelled).collect();
            format!(" ({})", names.join(", "))
        });
        let (name, list) = (spelled(&self.name), list.unwrap_or_default());
        format!("-- resq: rebuild {name}{list}")
    }

    /// Reads what follows the word `rebuild`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = tokens(text).collect();
        let (name, rest) = words.split_first()?;
        let only_name = |item: &[Token<'_>]| (item.len() == 1).then(|| item[0].unquoted());
        let columns = match rest {
            [] => None,
            [open, list @ .., close] if open.is_symbol('(') && close.is_symbol(')') => {
                let items = list.split(|token| token.is_symbol(','));
                Some(items.map(only_name).collect::<Option<_>>()?)
            }
            _ => return None,
        };
        let name = name.unquoted();
        Some(Self { name, columns })
    }

    /// Refuses a table with other columns than those listed, and gives the indexes and triggers
    /// that would go with it.
    pub(super) fn prepare(&self, connection: &Connection) -> Result<Vec<Object>> {
        let mut tables = connection
            .prepare("SELECT name FROM main.sqlite_schema WHERE type IN ('table', 'view')")?;
        let tables: Vec<String> =
            (tables.query_map([], |row| row.get(0))?).collect::<Result<_, _>>()?;
        let Some(table) = tables.iter().find(|name| is_same(name, &self.name)) else {
            return match self.columns {
                None => Ok(Vec::new()),
                Some(_) => Err(MigrationError::new(format!(
                    "there is no table `{}` to rebuild",
                    self.name
                ))),
            };
        };
        if let Some(listed) = &self.columns {
            refuse_other_columns(connection, table, listed)?;
        }
        let mut dependents = connection.prepare(
            "SELECT type, name, tbl_name, sql FROM main.sqlite_schema
             WHERE type IN ('index', 'trigger') AND tbl_name = ?1 COLLATE NOCASE AND sql NOT NULL
             ORDER BY rowid",
        )?;
        Ok((dependents.query_map([table], Object::from_row)?).collect::<Result<_, _>>()?)
    }
}

fn refuse_other_columns(connection: &Connection, table: &str, listed: &[String]) -> Result<()> {
    let found = columns(connection, table, "hidden <> 1")?;
    let beyond = |these: &[String], those: &[String]| -> Vec<String> {
        let is_beyond = |name: &&String| !those.iter().any(|other| is_same(name, other));
        these.iter().filter(is_beyond).cloned().collect()
    };
    let shown = |names: &[String]| format!("`{}`", names.join("`, `"));
    let (extra, missing) = (beyond(&found, listed), beyond(listed, &found));
    let mut faults = Vec::new();
    if !extra.is_empty() {
        faults.push(format!(
            "has the column(s) {}, which this rebuild does not know of and would lose; add them \
             to this comment, the new table and the copy, or, if their data may go, drop them \
             from the database first",
            shown(&extra)
        ));
    }
    // SQLite would copy a missing column whose name is in double quotes as a string.
    if !missing.is_empty() {
        faults.push(format!(
            "lacks the column(s) {}, which this rebuild expects; add them to the database first",
            shown(&missing)
        ));
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(MigrationError::new(format!(
        "in this database `{table}` {}",
        faults.join("; it also ")
    )))
}

/// Creates an index or a trigger again, unless `script` has done so, or has dropped it by name.
pub(super) fn restore(dependent: &Object, connection: &Connection, script: &Script) -> Result<()> {
    let Object {
        kind, name, table, ..
    } = dependent;
    let is_dropped = script.statements().any(|statement| {
        matches!(Action::of(statement.sql), Action::DropDependent(dropped)
            if dropped.unquoted().eq_ignore_ascii_case(name))
    });
    let mut namesake = connection
        .prepare("SELECT 1 FROM main.sqlite_schema WHERE type = ?1 AND name = ?2 COLLATE NOCASE")?;
    if is_dropped || namesake.exists([kind, name])? {
        return Ok(());
    }
    create(dependent, connection).map_err(|error| {
        MigrationError::from(error).reworded(|cause| {
            format!(
                "this database has the {kind} `{name}`, which the migration does not know of, \
                 and which does not fit the new `{table}` ({cause}); change it in the \
                 database first, or let it go with `DROP {} IF EXISTS {};`",
                kind.to_uppercase(),
                quote_if_needed(name)
            )
        })
    })
}

fn create(dependent: &Object, connection: &Connection) -> rusqlite::Result<()> {
    // Otherwise a column that is gone, and is named in double quotes, would pass for a string.
    let allow_strings = |allow| connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, allow);
    allow_strings(dependent.kind != "index")?;
    let created = connection.execute_batch(&dependent.sql);
    allow_strings(true)?;
    created?;
    if dependent.kind == "trigger" {
        // SQLite looks into a trigger only when it compiles a write that would fire it.
        connection.prepare(&firing_write(dependent, connection)?)?;
    }
    Ok(())
}

fn firing_write(dependent: &Object, connection: &Connection) -> rusqlite::Result<String> {
    let table = format!("main.{}", quote_identifier(&dependent.table));
    let is_event =
        |word: &Token<'_>| (["INSERT", "UPDATE", "DELETE"].iter()).any(|event| word.is_word(event));
    Ok(match tokens(&dependent.sql).find(is_event) {
        Some(event) if event.is_word("INSERT") => format!("INSERT INTO {table} DEFAULT VALUES"),
        Some(event) if event.is_word("DELETE") => format!("DELETE FROM {table}"),
        _ => {
            let stored = columns(connection, &dependent.table, "hidden = 0")?;
            let assign = |name: &String| format!("{} = NULL", quote_identifier(name));
            let assignments: Vec<_> = stored.iter().map(assign).collect();
            format!("UPDATE {table} SET {}", assignments.join(", "))
        }
    })
}

fn columns(connection: &Connection, table: &str, condition: &str) -> rusqlite::Result<Vec<String>> {
    let sql = format!("SELECT name FROM pragma_table_xinfo(?1, 'main') WHERE {condition}");
    let mut statement = connection.prepare(&sql)?;
    statement.query_map([table], |row| row.get(0))?.collect()
}

/// A line end in a name would end the comment.
fn on_one_line(name: &str) -> String {
    name.replace(['\n', '\r'], " ")
}

fn is_same(name: &str, other: &str) -> bool {
    on_one_line(name).eq_ignore_ascii_case(&on_one_line(other))
}
