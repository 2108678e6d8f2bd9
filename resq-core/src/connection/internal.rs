//! Runs the engine's own reading statements, and counts the work that statements do.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use resq_base::StatementKind;

use super::layout::Layout;
use super::prepared::{Prepared, without_double_quotes};
use super::{Connection, Interrupt};
use crate::deps::Source;
use crate::error::{Error, Result};
use crate::row::Column;
use crate::sqlite::{Argument, Bound, Keep};

impl Connection {
    /// Gives `read` a statement before its first step. Arguments that it has no use for are left out.
    #[inline]
    pub(crate) fn step_through<T, E: From<Error>>(
        &mut self,
        source: &Source,
        arguments: &[Argument],
        read: impl FnOnce(&mut Bound<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        // Once an error has ended a snapshot, it would read a later state.
        self.check_scope(StatementKind::Read)?;
        let prepared = self.statements.get(&self.raw, &self.authorizer, source)?;
        read(&mut prepared.statement.bind(arguments)?)
    }

    /// The columns that the rows of a checked statement are decoded from. `None` if the file gives
    /// them in another order.
    pub(crate) fn columns_of(&self, source: &Source) -> Result<Option<Vec<Column>>> {
        let reported = Prepared::only(&self.raw, &self.authorizer, source, Keep::Briefly)?
            .statement
            .columns();
        let expected = source.descriptor().map(|descriptor| descriptor.columns);
        let layout = Layout::of(reported, expected, &self.origin.config.encodings)?;
        Ok(layout.positions.is_none().then_some(layout.columns))
    }

    /// Gives `read` each row of `sql` under `verb`, which is a form of EXPLAIN.
    pub(crate) fn explain(
        &self,
        verb: &str,
        sql: &str,
        mut read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let mut explain = || {
            let mut statement =
                (self.raw).prepare(&format!("{verb} {}", without_double_quotes(sql)))?;
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                read(row)?;
            }
            Ok(())
        };
        explain().map_err(Error::from_rusqlite)
    }

    /// Also returns about how many of SQLite's instructions `work` took.
    pub(crate) fn counting_steps<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, u64) {
        let before = self.interrupt.steps.load(Relaxed);
        let output = work(self);
        (output, self.interrupt.steps.load(Relaxed) - before)
    }

    /// Keeps the instructions of `work` out of the count.
    pub(crate) fn uncounted<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (output, steps) = self.counting_steps(work);
        self.interrupt.steps.fetch_sub(steps, Relaxed);
        output
    }

    /// `None` if `work` took more than `most` instructions, at which point it is interrupted.
    pub(crate) fn within_steps<T>(
        &mut self,
        most: u64,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        struct Unlimit(Arc<Interrupt>);
        impl Drop for Unlimit {
            fn drop(&mut self) {
                self.0.step_limit.store(0, Relaxed);
            }
        }
        let limit = self.interrupt.steps.load(Relaxed).saturating_add(most);
        self.interrupt.step_limit.store(limit, Relaxed);
        let _unlimit = Unlimit(Arc::clone(&self.interrupt));
        let (output, steps) = self.counting_steps(work);
        (steps <= most).then_some(output)
    }

    /// Has SQLite read the schema and its statistics now, if `epoch` is new. All connections that
    /// run a stream must plan alike, since the plan decides the order of ties.
    #[inline]
    pub(crate) fn load_schema(&mut self, epoch: u64) {
        if self.schema_epoch != Some(epoch) {
            self.schema_epoch = self.load_statistics().ok().map(|()| epoch);
        }
    }

    pub(crate) fn schema_version(&self) -> Result<i64> {
        (self.raw.prepare_cached("PRAGMA schema_version"))
            .and_then(|mut pragma| pragma.query_one([], |row| row.get(0)))
            .map_err(Error::from_rusqlite)
    }

    /// Until the deadline of the running work, if it has one.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        let deadline = self.interrupt.deadline()?;
        Some(deadline.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn is_writer(&self) -> bool {
        self.recorder.is_some()
    }
}
