//! Transactions, savepoints and snapshots on one connection.

use resq_base::{StatementKind, quote_identifier};

use super::Connection;
use super::config::schemas;
use super::run::read_only_scope;
use crate::error::{Error, ErrorKind, Result};
use crate::sqlite::{Keep, Statement, has_deferred_violations};

/// Who the connection works for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Any caller, one call at a time.
    Pooled,
    /// A script, which may begin and end transactions of its own.
    Script,
    /// One [`Transaction`](crate::Transaction) and the `depth` others nested in it.
    Transaction {
        depth: usize,
    },
    Snapshot,
}

#[derive(Clone, Copy)]
enum Control {
    BeginWrite,
    BeginRead,
    ReadMain,
    Commit,
    Rollback,
    Savepoint,
    Release,
    RollbackToSavepoint,
}

impl Control {
    /// Savepoints share a name, which always means the innermost.
    fn sql(self) -> &'static str {
        match self {
            Self::BeginWrite => "BEGIN IMMEDIATE",
            Self::BeginRead => "BEGIN",
            Self::ReadMain => "PRAGMA main.schema_version",
            Self::Commit => "COMMIT",
            Self::Rollback => "ROLLBACK",
            Self::Savepoint => "SAVEPOINT resq",
            Self::Release => "RELEASE resq",
            Self::RollbackToSavepoint => "ROLLBACK TO resq",
        }
    }
}

/// Each [`Control`], prepared on first use.
#[derive(Default)]
pub(super) struct Controls([Option<Statement>; 8]);

impl Connection {
    fn control(&mut self, control: Control) -> Result<()> {
        let statement = &mut self.controls.0[control as usize];
        if statement.is_none() {
            *statement = Statement::prepare(&self.raw, control.sql(), Keep::Long)?.0;
        }
        // An interrupted COMMIT can report failure and yet commit.
        let result = self.interrupt.suspended(|| {
            (statement.iter_mut()).try_for_each(|statement| statement.bind(&[])?.step().map(drop))
        });
        self.after_transaction();
        result.map_err(|error| error.in_sql(control.sql()))
    }

    /// Whether a transaction or a snapshot holds the connection.
    pub(crate) fn is_held(&self) -> bool {
        self.scope != Scope::Pooled
    }

    #[inline]
    pub(super) fn check_scope(&self, kind: StatementKind) -> Result<()> {
        match self.scope {
            Scope::Snapshot if kind != StatementKind::Read => Err(read_only_scope()),
            Scope::Transaction { .. } | Scope::Snapshot if self.raw.is_autocommit() => {
                Err(Error::new(
                    ErrorKind::RolledBack,
                    "SQLite rolled the transaction back after an earlier error",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Keeps all of what `work` writes, or none of it.
    pub(crate) fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_scope(StatementKind::Other)?;
        let is_outermost = self.raw.is_autocommit();
        self.open_level(is_outermost)?;
        match work(self) {
            Ok(output) => self.commit_level(is_outermost).map(|()| output),
            Err(error) => {
                self.undo_level(is_outermost);
                Err(error)
            }
        }
    }

    fn open_level(&mut self, is_outermost: bool) -> Result<()> {
        self.wal_guard.make_room(&self.raw)?;
        self.update_triggers();
        self.control(if is_outermost {
            Control::BeginWrite
        } else {
            Control::Savepoint
        })
    }

    fn commit_level(&mut self, is_outermost: bool) -> Result<()> {
        self.control(if is_outermost {
            Control::Commit
        } else {
            Control::Release
        })
        // A deferred foreign key fails the COMMIT and leaves the transaction open.
        .inspect_err(|_| self.undo_level(is_outermost))
    }

    /// If a savepoint cannot be undone, the whole transaction is.
    fn undo_level(&mut self, is_outermost: bool) {
        let is_undone = !is_outermost
            && self.control(Control::RollbackToSavepoint).is_ok()
            && self.control(Control::Release).is_ok();
        if !is_undone {
            self.roll_back_if_open();
        }
    }

    /// Returns whether a transaction was open.
    pub(super) fn roll_back_if_open(&mut self) -> bool {
        let is_open = !self.raw.is_autocommit();
        if is_open && let Err(error) = self.control(Control::Rollback) {
            tracing::error!(target: "resq", %error, "could not roll back");
        }
        is_open
    }

    /// Whether the open transaction could commit as it stands.
    pub(crate) fn could_commit(&self) -> bool {
        !self.raw.is_autocommit() && !has_deferred_violations(&self.raw)
    }

    /// Starts a transaction, or at a `depth` above zero one nested in it. One that is nested in a
    /// snapshot cannot write, so it needs no savepoint.
    pub(crate) fn begin(&mut self, depth: usize) -> Result<()> {
        if self.scope == Scope::Snapshot {
            return self.check_scope(StatementKind::Read);
        }
        self.roll_back(depth);
        self.check_scope(StatementKind::Other)?;
        self.open_level(depth == 0)?;
        self.scope = Scope::Transaction { depth };
        Ok(())
    }

    pub(crate) fn commit(&mut self, depth: usize) -> Result<()> {
        if self.scope == Scope::Snapshot {
            return self.check_scope(StatementKind::Read);
        }
        // One that was leaked was never committed.
        self.roll_back(depth + 1);
        let result = self
            .check_scope(StatementKind::Other)
            .and_then(|()| self.commit_level(depth == 0));
        self.leave(depth);
        result
    }

    /// Undoes the transaction at `depth` and those in it, or ends a snapshot. It does nothing if
    /// that depth never began or has ended, so a dropped future can always ask for it.
    pub(crate) fn roll_back(&mut self, depth: usize) {
        if depth == 0 {
            self.roll_back_if_open();
            self.scope = Scope::Pooled;
        }
        while let Scope::Transaction { depth: innermost } = self.scope
            && innermost >= depth
        {
            self.undo_level(false);
            self.leave(innermost);
        }
    }

    fn leave(&mut self, depth: usize) {
        self.scope = depth
            .checked_sub(1)
            .map_or(Scope::Pooled, |depth| Scope::Transaction { depth });
    }

    /// Fixes the state that reads see, until `roll_back(0)`.
    pub(crate) fn begin_snapshot(&mut self) -> Result<()> {
        self.control(Control::BeginRead)?;
        self.scope = Scope::Snapshot;
        // BEGIN alone takes no snapshot: the first read of each file does.
        let pin = |schema: &String| {
            let sql = format!("PRAGMA {}.schema_version", quote_identifier(schema));
            self.raw.execute_batch(&sql).map_err(Error::from_rusqlite)
        };
        let pinned = schemas(&self.raw).and_then(|schemas| schemas.iter().try_for_each(pin));
        pinned
            .inspect_err(|_| self.roll_back(0))
            .map_err(|error| self.origin.config.clarify(error))
    }

    /// A quicker `begin_snapshot`, for a connection that has no attached file.
    pub(crate) fn begin_main_snapshot(&mut self) -> Result<()> {
        self.control(Control::BeginRead)?;
        self.scope = Scope::Snapshot;
        (self.control(Control::ReadMain)).inspect_err(|_| self.roll_back(0))
    }

    /// Puts the connection in order after a panic that nothing else caught.
    pub(crate) fn recover(&mut self) {
        self.roll_back_if_open();
        self.after_transaction();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_never_interrupted() {
        let mut connection = Connection::in_memory();
        connection.interrupt.set_cancelled(true);
        // SQLite counts a statement's instructions over all its runs.
        for _ in 0..2000 {
            connection.begin(0).unwrap();
            connection.commit(0).unwrap();
        }
    }

    #[test]
    fn a_cancellation_outlives_the_start_and_end_of_a_snapshot() {
        let mut connection = Connection::in_memory();
        connection.interrupt.set_cancelled(true);
        connection.begin_snapshot().unwrap();
        assert!(connection.interrupt.is_due());
        connection.roll_back(0);
        assert!(connection.raw.is_autocommit());
    }
}
