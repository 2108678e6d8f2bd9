//! Work that is not one statement: scripts, and the program's own use of rusqlite.

use resq_base::StatementKind;
use resq_base::lexer::tokens;
use resq_base::migrate::statements;
use rusqlite::config::DbConfig;

use super::prepared::{Prepared, refuse_nul};
use super::{Connection, Scope};
use crate::error::{Error, Result, catch_panic};
use crate::sqlite::{Bindings, Keep};

const FOREIGN_KEYS: DbConfig = DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY;

impl Connection {
    pub(crate) fn execute_script(&mut self, script: &str) -> Result<()> {
        let foreign_keys = |raw: &rusqlite::Connection| raw.db_config(FOREIGN_KEYS) == Ok(true);
        let were_on = foreign_keys(&self.raw);
        self.execute_statements(script)?;
        // A dump turns foreign keys off for its own writes, and never turns them on again.
        if were_on && !foreign_keys(&self.raw) && writes(script) {
            (self.raw.set_db_config(FOREIGN_KEYS, true)).map_err(Error::from_rusqlite)?;
        }
        Ok(())
    }

    fn execute_statements(&mut self, script: &str) -> Result<()> {
        refuse_nul(script)?;
        // Without it, SQLite copies all the rest of the script for each statement.
        let script = &format!("{script}\0");
        self.in_script_scope(|connection| {
            let mut rest = script.as_str();
            while let Some(first) =
                tokens(rest.trim_end_matches('\0')).find(|token| !token.is_symbol(';'))
            {
                let statement = &rest[first.start..];
                rest = connection.execute_first(statement).map_err(|error| {
                    let line = script[..script.len() - statement.len()]
                        .matches('\n')
                        .count()
                        + 1;
                    let first_line = statement
                        .trim_end_matches('\0')
                        .lines()
                        .next()
                        .unwrap_or_default();
                    error
                        .while_doing(format_args!("line {line} of the script"))
                        .in_sql(first_line)
                })?;
            }
            Ok(())
        })
    }

    /// Returns the text after the statement.
    fn execute_first<'s>(&mut self, sql: &'s str) -> Result<&'s str> {
        self.check_scope(StatementKind::Other)?;
        let (prepared, rest) = Prepared::first(&self.raw, &self.authorizer, sql, Keep::Briefly)?;
        let Some(mut prepared) = prepared else {
            return Ok(rest);
        };
        self.is_customised |= prepared.traits.is_local;
        if prepared.traits.controls_transaction && self.scope != Scope::Script {
            return Err(Error::misuse(
                "a script inside a transaction cannot begin or end one",
            ));
        }
        if prepared.statement.parameter_count() > 0 {
            return Err(Error::misuse("a script cannot have placeholders"));
        }
        if prepared.may_write() {
            self.wal_guard.make_room(&self.raw)?;
        }
        self.run_with_unknown_changes(prepared.may_write(), |_| {
            prepared.execute(Bindings::Owned(&[]))
        })?;
        Ok(rest)
    }

    pub(crate) fn with_raw<T>(
        &mut self,
        work: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.is_customised = true;
        self.wal_guard.make_room(&self.raw)?;
        self.in_script_scope(|connection| {
            connection
                .run_with_unknown_changes(true, work)
                .map_err(Error::from_rusqlite)
        })
    }

    /// Runs `work`, which may use transactions but must not leave one open.
    fn in_script_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.close_what_is_left_open(work);
        self.apply_effects_to_pool();
        self.refuse_damaged(result)
    }

    fn close_what_is_left_open<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.check_scope(StatementKind::Other)?;
        if self.is_held() {
            let output = work(self)?;
            if self.raw.is_autocommit() {
                return Err(Error::misuse(
                    "the transaction ended inside `with_connection`; use `commit` or `rollback`",
                ));
            }
            return Ok(output);
        }
        let foreign_keys = self
            .raw
            .db_config(FOREIGN_KEYS)
            .map_err(Error::from_rusqlite)?;
        self.scope = Scope::Script;
        let result = catch_panic(|| work(self));
        self.after_transaction();
        self.scope = Scope::Pooled;
        let was_open = self.roll_back_if_open();
        if was_open || result.is_err() {
            // A rebuild that fails never gets as far as turning them on again.
            (self.raw.set_db_config(FOREIGN_KEYS, foreign_keys)).map_err(Error::from_rusqlite)?;
        }
        if was_open && result.is_ok() {
            return Err(Error::misuse(
                "a transaction was left open, and has been rolled back",
            ));
        }
        result
    }
}

fn writes(script: &str) -> bool {
    let mut kinds = statements(script).map(|statement| StatementKind::of(statement.sql));
    kinds.any(|kind| !matches!(kind, StatementKind::Read | StatementKind::Pragma))
}
