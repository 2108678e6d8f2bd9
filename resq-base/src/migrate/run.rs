//! Runs one script, with foreign keys checked at its end.

use rusqlite::Connection;

use super::foreign_keys::{Violations, refuse_cascading_drop};
use super::script::{Control, Script, Statement};
use super::{Action, Host, Migration, MigrationError, Result};
use crate::lexer::tokens;

/// A script on its way to a commit. The session around it rolls back whatever it leaves open.
pub(super) struct Run<'a> {
    connection: &'a Connection,
    script: &'a Script<'a>,
    /// How to have foreign keys act in this script, if that is possible and safe.
    cascade_setting: Option<String>,
    with_foreign_keys: bool,
}

impl<'a> Run<'a> {
    pub fn begin(connection: &'a Connection, script: &'a Script<'a>) -> Result<Self> {
        if script.is_atomic {
            connection.execute_batch("BEGIN IMMEDIATE")?;
        }
        Ok(Self {
            connection,
            script,
            cascade_setting: None,
            with_foreign_keys: false,
        })
    }

    /// Tells it how foreign keys are set for `migration`, whose script this is.
    pub fn of(mut self, migration: &Migration) -> Self {
        self.cascade_setting = cascade_setting(migration);
        self.with_foreign_keys = migration.with_foreign_keys;
        self
    }

    /// Runs every statement, and leaves a transaction open for the history's row.
    pub fn run(self, host: &mut dyn Host) -> Result<Self> {
        if self.script.is_atomic {
            self.run_statements(host)?;
        } else {
            self.run_statements(host).map_err(|error| {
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

    fn run_statements(&self, host: &mut dyn Host) -> Result<()> {
        let before = match self.script.is_atomic && host.presumes_sound_references() {
            true => Violations::default(),
            false => Violations::find(self.connection)?,
        };
        let setting_for = |parent: &str| {
            let changes_parent = self.script.statements().any(|statement| {
                matches!(Action::of(statement.sql), Action::Delete(table) | Action::Update(table)
            if table.unquoted().eq_ignore_ascii_case(parent))
            });
            self.cascade_setting.clone().filter(|_| changes_parent)
        };
        let refuse_new = || before.refuse_new(self.connection, &setting_for);
        let mut steps = self.script.steps.iter().peekable();
        let (mut rebuilds, mut dependents) = (self.script.rebuilds.iter().peekable(), Vec::new());
        let (mut line, mut counted) = (1, 0);
        let mut open_begin = None;
        // For tools that open a transaction, people write `COMMIT; ...; BEGIN;` to step out of it.
        let mut controls = self.script.statements().filter_map(|s| s.control());
        let steps_out = self.script.is_atomic && controls.next() == Some(Control::Commit);
        for statement in self.script.statements() {
            while let Some(step) = steps.next_if(|(offset, _)| *offset < statement.start) {
                self.run_step(host, step)?;
            }
            while let Some((offset, rebuild)) = rebuilds.next_if(|(at, _)| *at < statement.start) {
                let going = rebuild.prepare(self.connection);
                dependents.extend(going.map_err(|e| e.at_line(self.script.line_at(*offset)))?);
            }
            let control = statement.control();
            match control {
                Some(Control::Begin) => open_begin = Some(statement.start),
                Some(Control::Commit | Control::Rollback) => open_begin = None,
                None => {}
            }
            match control {
                Some(Control::Rollback) if self.script.is_atomic => {
                    let error = MigrationError::new("ROLLBACK would undo the migration; remove it");
                    return Err(error.at_line(self.script.line_at(statement.start)));
                }
                // The file's own transactions become part of the one around it.
                Some(_) if self.script.is_atomic => continue,
                Some(Control::Commit) => refuse_new()?,
                _ => {}
            }
            line += self.script.text()[counted..statement.start]
                .matches('\n')
                .count();
            counted = statement.start;
            if let Some(table) = statement.dropped_table().filter(|_| self.with_foreign_keys) {
                let stays = |child: &str| {
                    let mut dropped = self.script.statements().filter_map(|s| s.dropped_table());
                    !dropped.any(|table| table.eq_ignore_ascii_case(child))
                };
                refuse_cascading_drop(self.connection, &table, stays)
                    .map_err(|error| error.at_line(line))?;
            }
            host.before_statement(self.connection, statement, line);
            self.execute(&statement)
                .map_err(|error| self.locate(error, &statement))?;
        }
        steps.try_for_each(|step| self.run_step(host, step))?;
        for dependent in dependents {
            super::rebuild::restore(&dependent, self.connection, self.script)?;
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
        host.after_statements(self.connection);
        refuse_new()
    }

    fn run_step(&self, host: &mut dyn Host, (offset, name): &(usize, String)) -> Result<()> {
        let connection = self.connection;
        let schema_version =
            || connection.query_row("PRAGMA main.schema_version", [], |row| row.get::<_, i64>(0));
        let mut run = || {
            let version_before = schema_version()?;
            connection.execute_batch("SAVEPOINT resq_step")?;
            let outcome = host.run_step(connection, name);
            if connection.is_autocommit() {
                let ended = "the transaction ended inside this step, and the migration is undone";
                return Err(match outcome {
                    Ok(()) => MigrationError::new(ended),
                    Err(error) => error.with_advice(ended),
                });
            }
            outcome?;
            if schema_version()? != version_before {
                return Err(MigrationError::new(format!(
                    "the step `{name}` changed the schema, which queries are checked against \
                     without it; make that change in the migration's SQL"
                )));
            }
            Ok(connection.execute_batch("RELEASE resq_step")?)
        };
        run().map_err(|error| error.at_line(self.script.line_at(*offset)))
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
        if self.script.is_atomic && needs_no_transaction {
            return error
                .with_advice("put this in a migration that starts with `-- no-transaction`");
        }
        match Action::of(statement.sql) {
            Action::Insert(table) => self.with_final_name(error, &table.unquoted(), statement),
            Action::RenameTable { to, .. }
                if error.message().starts_with("error in ")
                    && (error.message().to_ascii_lowercase()).ends_with(&format!(
                        "no such table: main.{}",
                        to.unquoted().to_ascii_lowercase()
                    )) =>
            {
                error.with_advice("drop that before the rebuild, and create it again afterwards")
            }
            _ => error,
        }
    }

    /// Names a rebuild's new table as its user knows it, in the error about a copy into it.
    fn with_final_name(
        &self,
        error: MigrationError,
        interim: &str,
        copy: &Statement,
    ) -> MigrationError {
        let mut later = self.script.statements().filter(|s| s.start > copy.start);
        let name = later.find_map(|statement| match Action::of(statement.sql) {
            Action::RenameTable { table, to } if table.unquoted() == interim => Some(to.unquoted()),
            _ => None,
        });
        match name {
            Some(name) => {
                error.reworded(|text| text.replace(&format!(" {interim}."), &format!(" {name}.")))
            }
            None => error,
        }
    }
}

/// How to run `migration` with foreign keys on, unless it has them or must not: with them on,
/// dropping a table deletes the rows that refer to it.
pub fn cascade_setting(migration: &Migration) -> Option<String> {
    let script = Script::of(migration).ok()?;
    let drops_table = script.statements().any(|s| s.dropped_table().is_some());
    (!migration.with_foreign_keys && !drops_table).then(|| {
        format!(
            "run this migration with foreign keys on: put `migrate_with_foreign_keys = [{}]` in \
             resq.toml",
            migration.version
        )
    })
}
