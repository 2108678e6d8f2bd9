//! Runs one script, with foreign keys checked at its end.

use rusqlite::Connection;

use super::foreign_keys::Violations;
use super::script::{Control, Script, Statement};
use super::{MigrationError, Result};
use crate::lexer::tokens;

/// A script on its way to a commit. The session around it rolls back whatever it leaves open.
pub(super) struct Step<'a> {
    connection: &'a Connection,
    script: &'a Script<'a>,
    is_atomic: bool,
}

impl<'a> Step<'a> {
    pub fn begin(connection: &'a Connection, script: &'a Script<'a>) -> Result<Self> {
        let is_atomic = script.is_atomic();
        if is_atomic {
            connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(Self {
            connection,
            script,
            is_atomic,
        })
    }

    /// Runs every statement, and leaves a transaction open for the history's row.
    pub fn run(self) -> Result<Self> {
        if self.is_atomic {
            self.run_statements()?;
        } else {
            self.run_statements().map_err(|error| {
                error.with_advice(
                    "this migration runs outside a transaction, so what it had committed stays, \
                     and it will run again from its start",
                )
            })?;
            self.connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(self)
    }

    pub fn commit(self) -> Result<()> {
        Ok(self.connection.execute_batch("COMMIT")?)
    }

    fn run_statements(&self) -> Result<()> {
        let before = Violations::find(self.connection)?;
        let mut open_begin = None;
        // For tools that open a transaction, people write `COMMIT; ...; BEGIN;` to step out of it.
        let mut controls = self.script.statements().filter_map(|s| s.control());
        let steps_out = self.is_atomic && controls.next() == Some(Control::Commit);
        for statement in self.script.statements() {
            let control = statement.control();
            match control {
                Some(Control::Begin) => open_begin = Some(statement.start),
                Some(Control::Commit | Control::Rollback) => open_begin = None,
                None => {}
            }
            match control {
                Some(Control::Rollback) if self.is_atomic => {
                    let error = MigrationError::new("ROLLBACK would undo the migration; remove it");
                    return Err(error.at_line(self.script.line_at(statement.start)));
                }
                // The file's own transactions become part of the one around it.
                Some(_) if self.is_atomic => continue,
                Some(Control::Commit) => before.refuse_new(self.connection)?,
                _ => {}
            }
            self.execute(&statement)
                .map_err(|error| self.locate(error, &statement))?;
        }
        if let Some(offset) = open_begin.filter(|_| !steps_out) {
            let error = MigrationError::new("this BEGIN has no COMMIT; is the file cut short?");
            return Err(error.at_line(self.script.line_at(offset)));
        }
        // A dump writes virtual tables straight into `sqlite_schema`; this makes SQLite read them.
        if tokens(self.script.text()).any(|token| token.is_word("writable_schema")) {
            self.connection
                .execute_batch("PRAGMA writable_schema = RESET")?;
        }
        before.refuse_new(self.connection)
    }

    fn execute(&self, statement: &Statement) -> rusqlite::Result<()> {
        // The shell's `.schema` prints SQLite's own tables, which only SQLite may create.
        let is_internal =
            |name: String| name == "sqlite_sequence" || name.starts_with("sqlite_stat");
        if statement.created_table().is_some_and(is_internal) {
            return Ok(());
        }
        let mut prepared = self.connection.prepare(statement.sql)?;
        let mut rows = prepared.query([])?;
        while rows.next()?.is_some() {}
        Ok(())
    }

    fn locate(&self, error: rusqlite::Error, statement: &Statement) -> MigrationError {
        let offset = match error {
            rusqlite::Error::SqlInputError { offset, .. } => usize::try_from(offset).unwrap_or(0),
            _ => 0,
        };
        let line = self.script.line_at(statement.start + offset);
        let error = MigrationError::from(error).at_line(line);
        let needs_no_transaction = ["within a transaction", "inside a transaction"]
            .iter()
            .any(|words| error.message().contains(words))
            || (error.message().ends_with("is locked")
                && tokens(statement.sql)
                    .any(|t| t.is_word("DETACH") || t.is_word("wal_checkpoint")));
        if self.is_atomic && needs_no_transaction {
            return error
                .with_advice("put this in a migration that starts with `-- no-transaction`");
        }
        error
    }
}
