//! Finds the migrations that pass on an empty database, and fail or lose something on a full one.
//!
//! It watches each statement as the migrations build the schema in memory, so SQLite answers every
//! question about tables and columns.

mod add_column;
mod cascade;
mod copy;
mod down;
mod rebuild;

use std::collections::HashMap;
use std::ops::Range;

use resq_base::definition::{self, Table};
use resq_base::lexer::{Token, tokens};
use resq_base::migrate::{self, Action, Host, Migration, MigrationError, Statement};
use rusqlite::Connection;

use super::config::Source;
use crate::warning::{Place, Warning, WarningKind};
pub(super) use down::skipped_by_remarks;
use rebuild::Loss;

/// Watches migrations being applied, and gathers warnings about them.
pub(super) struct Inspector<'a> {
    source: &'a Source,
    current: Option<Inspection>,
    warnings: Vec<Warning>,
    /// Reported only if no later migration makes up for them.
    losses: Vec<Loss>,
}

/// What is known of the migration that is running. Tables go by their present names in lower case.
struct Inspection {
    path: String,
    text: String,
    has_steps: bool,
    /// How to run it with foreign keys on, if that is safe.
    cascade_setting: Option<String>,
    /// The schema before it. That is read only if it drops a table.
    before: Option<Vec<Table>>,
    /// What it has done to the tables that it has touched.
    tables: HashMap<String, Lineage>,
    /// The tables from before it that it has dropped, by their names then.
    dropped: Vec<Dropped>,
    /// The column that the last statement added, which SQLite can describe once that has run.
    added: Option<add_column::Added>,
}

#[derive(Default)]
struct Lineage {
    /// Its name before the migration, unless the migration made it.
    origin: Option<String>,
    /// Whether it can have rows in a user's database.
    may_have_rows: bool,
    /// The columns that the migration has written to, if it copied rows into the table.
    filled: Option<Vec<String>>,
}

struct Dropped {
    origin: String,
    name: String,
    at: Range<usize>,
}

impl<'a> Inspector<'a> {
    pub(super) fn new(source: &'a Source) -> Self {
        Self {
            source,
            current: None,
            warnings: Vec::new(),
            losses: Vec::new(),
        }
    }

    /// The warnings, given the database that all the migrations have made.
    pub(super) fn finish(mut self, connection: &Connection) -> Vec<Warning> {
        if !self.losses.is_empty() {
            let tables = definition::tables(connection, "main").unwrap_or_default();
            let lasting = self
                .losses
                .into_iter()
                .filter(|loss| loss.lasts_in(&tables));
            self.warnings.extend(lasting.map(|loss| loss.warning));
        }
        self.warnings
    }
}

// A check that SQLite cannot answer gives no warning: the migration itself then fails, or is odd.
impl Host for Inspector<'_> {
    fn run_step(&mut self, _: &Connection, _: &str) -> Result<(), MigrationError> {
        Ok(())
    }

    fn before_migration(&mut self, migration: &Migration, _: usize, _: usize) {
        self.current = Some(Inspection {
            path: self.source.path_of(&migration.file_name),
            text: migrate::runnable_text(&migration.sql).unwrap_or_default(),
            has_steps: !migration.steps().is_empty(),
            cascade_setting: migrate::cascade_setting(migration),
            before: None,
            tables: HashMap::new(),
            dropped: Vec::new(),
            added: None,
        });
    }

    fn before_statement(&mut self, connection: &Connection, statement: Statement<'_>, _: usize) {
        if let Some(inspection) = &mut self.current {
            self.warnings
                .extend(add_column::check(inspection, connection));
            self.warnings
                .extend(inspection.follow(connection, statement));
        }
    }

    fn after_statements(&mut self, connection: &Connection) {
        if let Some(mut inspection) = self.current.take() {
            self.warnings
                .extend(add_column::check(&mut inspection, connection));
            self.losses.extend(rebuild::losses(&inspection, connection));
        }
    }
}

impl Inspection {
    /// Notes what `statement` is about to do, and gives what can be told before it runs.
    fn follow(&mut self, connection: &Connection, statement: Statement<'_>) -> Option<Warning> {
        if self.before.is_none() {
            let drops = self.actions().any(|a| matches!(a, Action::DropTable(_)));
            let before = drops.then(|| definition::tables(connection, "main").ok());
            self.before = Some(before.flatten().unwrap_or_default());
        }
        let at = |name: &Token<'_>| statement.start..statement.start + name.range().end;
        match Action::of(statement.sql) {
            Action::Create(name) if columns(connection, &key(&name)).is_empty() => {
                self.tables.insert(key(&name), copy::created(statement));
            }
            Action::RenameTable { table, to } => {
                let lineage = self.take(&table);
                self.tables.insert(key(&to), lineage);
            }
            Action::RenameColumn { table, column, to } => {
                if let Some(filled) = &mut self.lineage(&table).filled {
                    filled.extend(filled.contains(&key(&column)).then(|| key(&to)));
                }
            }
            Action::DropTable(name) if !columns(connection, &key(&name)).is_empty() => {
                if let Some(origin) = self.take(&name).origin {
                    let (name, at) = (key(&name), at(&name));
                    self.dropped.push(Dropped { origin, name, at });
                }
                return cascade::check_drop(self, connection, &name, at(&name));
            }
            Action::AddColumn { table, column } if self.may_have_rows(&key(&table)) => {
                self.added = Some(add_column::Added::new(statement, table, column));
            }
            Action::Insert(table) => {
                return copy::follow_insert(self, connection, statement, table);
            }
            Action::Update(table) => {
                let assigned = copy::assigned_columns(statement.sql);
                let warning = cascade::check(self, connection, statement, table, Some(&assigned));
                if let Some(filled) = &mut self.lineage(&table).filled {
                    filled.extend(assigned);
                }
                return warning;
            }
            Action::Delete(table) => {
                let warning = cascade::check(self, connection, statement, table, None);
                self.lineage(&table).may_have_rows &= has_word(statement.sql, "WHERE");
                return warning;
            }
            _ => {}
        }
        None
    }

    fn actions(&self) -> impl Iterator<Item = Action<'_>> {
        migrate::statements(&self.text).map(|statement| Action::of(statement.sql))
    }

    fn lineage(&mut self, table: &Token<'_>) -> &mut Lineage {
        self.tables.entry(key(table)).or_insert_with(|| Lineage {
            origin: Some(key(table)),
            may_have_rows: true,
            filled: None,
        })
    }

    fn take(&mut self, table: &Token<'_>) -> Lineage {
        std::mem::take(self.lineage(table))
    }

    fn may_have_rows(&self, table: &str) -> bool {
        (self.tables.get(table)).is_none_or(|lineage| lineage.may_have_rows)
    }

    fn warning(&self, kind: WarningKind, at: Range<usize>, reason: String, fix: String) -> Warning {
        let (path, range) = (self.path.clone(), at);
        Warning::new(kind, Place::File { path, range }, reason, fix)
    }
}

/// The name that `token` spells, as names are compared.
fn key(token: &Token<'_>) -> String {
    token.unquoted().to_ascii_lowercase()
}

fn has_word(sql: &str, keyword: &str) -> bool {
    tokens(sql).any(|token| token.is_word(keyword))
}

fn mentions(sql: &str, name: &str) -> bool {
    tokens(sql).any(|token| token.unquoted().eq_ignore_ascii_case(name))
}

/// The columns of `table` that an INSERT can fill, in lower case.
fn columns(connection: &Connection, table: &str) -> Vec<String> {
    let sql = "SELECT lower(name) FROM pragma_table_info(?1)";
    crate::schema::catalog::names(connection, sql, [table])
}

/// The tokens of `sql` that are outside all parentheses.
fn outer_tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut depth = 0;
    tokens(sql).filter(move |token| {
        depth += i32::from(token.is_symbol('(')) - i32::from(token.is_symbol(')'));
        depth == 0 && !token.is_symbol(')')
    })
}
