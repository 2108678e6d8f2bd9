//! Whoever has migrations applied: the macros, a program or the command.

use rusqlite::Connection;

use super::{Migration, Result, Statement};

/// Takes part in applying migrations. An error from it stops them.
#[allow(unused_variables)]
pub trait Host {
    /// Runs the step in Rust called `name`, inside its migration's transaction.
    fn run_step(&mut self, connection: &Connection, name: &str) -> Result<()>;

    /// Whether to skip the search for references that were broken before a migration that can be
    /// undone. Any such reference then fails the migration, and the host must try again.
    fn presumes_sound_references(&self) -> bool {
        false
    }

    /// Called before a wait, which has no limit, for another process to finish migrating.
    fn before_waiting(&mut self, connection: &Connection) {}

    /// Called if any migration is pending, once no other process can apply it and before anything
    /// is written.
    fn before_all(&mut self, connection: &Connection, pending: &[&Migration]) -> Result<()> {
        Ok(())
    }

    /// Called before each migration, with how many of the `total` pending ones are done.
    fn before_migration(&mut self, migration: &Migration, done: usize, total: usize) {}

    /// Called before each statement that runs, with its line.
    fn before_statement(&mut self, connection: &Connection, statement: Statement<'_>, line: usize) {
    }

    /// Called after a migration's last statement, before it commits.
    fn after_statements(&mut self, connection: &Connection) {}
}

/// For a database that only shows the schema. A step cannot change that, so it is skipped.
pub(super) struct SchemaOnly;

impl Host for SchemaOnly {
    fn run_step(&mut self, _: &Connection, _: &str) -> Result<()> {
        Ok(())
    }
}
