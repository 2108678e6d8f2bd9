//! Runs one statement, and tells the recorder about it if it writes.

use std::sync::Arc;

use resq_base::StatementKind;

use super::inspector::Inspector;
use super::prepared::Prepared;
use super::{Connection, Scope, schema};
use crate::deps::{Request, Source, WriteSet};
use crate::error::{Error, Result, catch_panic};
use crate::row::Cursor;
use crate::sqlite::{Bindings, Keep};
use crate::value::{Argument, DatabaseEncodings};

/// What a write did.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let done = resq::query!("INSERT INTO users (name) VALUES ('Ada'), ('Bea')").execute(&db).await?;
/// assert_eq!((done.rows_affected, done.last_insert_rowid), (2, Some(2)));
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct Done {
    /// The rows that it inserted, updated or deleted itself, not through triggers or cascades.
    pub rows_affected: u64,
    /// The rowid of the last row that it inserted; `None` if it inserted no row with a rowid.
    pub last_insert_rowid: Option<i64>,
}

impl Done {
    pub(crate) fn followed_by(self, next: Self) -> Self {
        Self {
            rows_affected: self.rows_affected + next.rows_affected,
            last_insert_rowid: next.last_insert_rowid.or(self.last_insert_rowid),
        }
    }
}

type ReadCursor<'a> = &'a mut dyn FnMut(&mut Cursor<'_>) -> Result<()>;

impl Connection {
    /// Gives `work` what to bind for `request` in this database.
    #[inline]
    pub(crate) fn with_arguments<T>(
        &mut self,
        request: &Request,
        work: impl FnOnce(&mut Self, Bindings<'_>) -> Result<T>,
    ) -> Result<T> {
        let (packed, undecided) = (request.encoded()?, request.arguments.undecided());
        let encodings = &self.origin.config.encodings;
        let decided = encodings.encode_undecided(request.source.sql(), &packed, undecided);
        work(
            self,
            (decided.as_deref()).map_or(Bindings::Packed(&packed), Bindings::Owned),
        )
    }

    /// Runs a statement to its end and ignores its rows.
    pub(crate) fn execute(&mut self, source: &Source, arguments: &[Argument]) -> Result<Done> {
        self.run(source, Bindings::Owned(arguments), None)
    }

    /// Gives a statement's rows to `read`. If it is a write and anything fails, it is undone.
    #[inline]
    pub(crate) fn fetch<T>(
        &mut self,
        request: &Request,
        mut read: impl FnMut(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut output = None;
        self.fetch_erased(request, &mut |cursor| {
            read(cursor).map(|rows| output = Some(rows))
        })?;
        Ok(output.expect("a statement that succeeds is read"))
    }

    pub(crate) fn fetch_read_only<T>(
        &mut self,
        request: &Request,
        read: impl FnMut(&mut Cursor<'_>) -> Result<T>,
    ) -> Result<T> {
        match request.source.kind() {
            StatementKind::Read => self.fetch(request, read),
            _ => Err(read_only_scope().in_sql(request.source.sql())),
        }
    }

    fn fetch_erased(&mut self, request: &Request, read: ReadCursor<'_>) -> Result<Done> {
        if let Some(noted) = &mut self.noted {
            noted.push(request.clone());
        }
        let source = &request.source;
        self.with_arguments(request, |connection, arguments| {
            if !source.kind().changes_rows() {
                return connection.run(source, arguments, Some(read));
            }
            (connection.atomically(|connection| connection.run(source, arguments, Some(read))))
                // The caller did not write the COMMIT that a deferred foreign key fails.
                .map_err(|error| error.without_sql().in_sql(source.sql()))
        })
    }

    pub(crate) fn run(
        &mut self,
        source: &Source,
        arguments: Bindings<'_>,
        read: Option<ReadCursor<'_>>,
    ) -> Result<Done> {
        self.check_scope(source.kind())?;
        let result = match source.kind() {
            StatementKind::Read => {
                let result = self.run_read(source, arguments, read);
                if self.recorder.is_some() {
                    self.record_nested_writes();
                }
                result.map(|()| Done::default())
            }
            StatementKind::Insert | StatementKind::Modify => {
                self.run_write(source, arguments, read)
            }
            StatementKind::Pragma | StatementKind::Other => self.run_other(source, arguments, read),
        };
        (self.refuse_damaged(result))
            .map_err(|error| self.origin.config.clarify(error).in_sql(source.sql()))
    }

    #[inline]
    fn run_read(
        &mut self,
        source: &Source,
        arguments: Bindings<'_>,
        read: Option<ReadCursor<'_>>,
    ) -> Result<()> {
        let prepared = self.statements.get(&self.raw, &self.authorizer, source)?;
        if prepared.traits.misses_schema_changes {
            schema::reload(&self.raw)?;
            *prepared = Prepared::only(&self.raw, &self.authorizer, source, Keep::Long)?;
        }
        check_use(prepared, source, arguments, self.scope)?;
        step(
            prepared,
            source,
            arguments,
            read,
            &self.origin.config.encodings,
        )
    }

    fn run_write(
        &mut self,
        source: &Source,
        arguments: Bindings<'_>,
        mut read: Option<ReadCursor<'_>>,
    ) -> Result<Done> {
        self.update_triggers();
        let first_read = read.as_mut().map(|read| &mut **read as ReadCursor<'_>);
        match self.execute_and_record(source, arguments, first_read, true) {
            Err(error) if self.may_blame_triggers(source, &error) => {
                self.drop_triggers();
                self.execute_and_record(source, arguments, read, false)
            }
            result => result,
        }
    }

    fn execute_and_record(
        &mut self,
        source: &Source,
        arguments: Bindings<'_>,
        read: Option<ReadCursor<'_>>,
        may_add_triggers: bool,
    ) -> Result<Done> {
        self.wal_guard.make_room(&self.raw)?;
        let prepared = self.statements.get(&self.raw, &self.authorizer, source)?;
        check_use(prepared, source, arguments, self.scope)?;
        let recorder = self.recorder.as_mut().ok_or_else(read_only_scope)?;
        let is_recorded = recorder.begin_write(&mut self.raw);
        if is_recorded {
            let writes = prepared.cached.writes.get_or_insert_with(|| {
                schema::refresh(&mut self.catalog, &self.raw)
                    .map(|catalog| Inspector::new(&self.raw, &self.authorizer, catalog))
                    .and_then(|inspector| inspector.write_set(source.sql()))
                    .unwrap_or(WriteSet::Unknown)
            });
            if self.triggers.request(writes, &**recorder) && may_add_triggers {
                self.update_triggers();
                return self.execute_and_record(source, arguments, read, false);
            }
            recorder.expect(writes);
        }
        let inserts = source.kind() == StatementKind::Insert;
        if inserts {
            self.last_rowid.mark(&self.raw);
        }
        let result = step(
            prepared,
            source,
            arguments,
            read,
            &self.origin.config.encodings,
        );
        let last_insert_rowid = inserts.then(|| self.last_rowid.unmark(&self.raw)).flatten();
        let rows_affected = self.raw.changes();
        let is_command =
            |rowid| rowid == 0 && super::full_text::is_command(&self.raw, source.sql());
        let last_insert_rowid = last_insert_rowid.filter(|rowid| !is_command(*rowid));
        if is_recorded {
            prepared.cached.expire(&prepared.statement);
            if prepared.cached.writes.is_none() {
                // The schema has changed, so it may have written what was not expected.
                recorder.record_everything();
            }
        }
        self.record_nested_writes();
        // Also after an error: OR FAIL commits the rows before the one that failed.
        self.after_transaction();
        result.map(|()| Done {
            rows_affected,
            // FTS4 sets a rowid when any statement makes it flush.
            last_insert_rowid: last_insert_rowid.filter(|_| rows_affected > 0),
        })
    }

    /// These are rare, and a pragma may act when it is prepared, so none is kept.
    fn run_other(
        &mut self,
        source: &Source,
        arguments: Bindings<'_>,
        read: Option<ReadCursor<'_>>,
    ) -> Result<Done> {
        let mut prepared = Prepared::only(&self.raw, &self.authorizer, source, Keep::Briefly)?;
        self.is_customised |= prepared.traits.is_local;
        check_use(&prepared, source, arguments, self.scope)?;
        if prepared.may_write() {
            self.wal_guard.make_room(&self.raw)?;
        }
        let encodings = Arc::clone(&self.origin.config.encodings);
        let result = self.run_with_unknown_changes(prepared.may_write(), |_| {
            step(&mut prepared, source, arguments, read, &encodings)
        });
        self.apply_effects_to_pool();
        result.map(|()| Done::default())
    }

    /// Runs something whose changes, if it can make any, are unknown.
    pub(super) fn run_with_unknown_changes<T>(
        &mut self,
        may_write: bool,
        run: impl FnOnce(&rusqlite::Connection) -> T,
    ) -> T {
        if may_write {
            self.drop_triggers();
        }
        if let Some(recorder) = self.recorder.as_mut().filter(|_| may_write) {
            recorder.record_everything();
        }
        let output = run(&self.raw);
        self.record_nested_writes();
        self.after_transaction();
        output
    }

    /// If no transaction is open, publishes the changes, makes any checkpoint that is due, and
    /// delivers the row feeds. It may wait for readers.
    pub(super) fn after_transaction(&mut self) {
        if let Some(recorder) = self.recorder.as_mut().filter(|_| self.raw.is_autocommit()) {
            recorder.publish();
            self.wal_guard.checkpoint_deferred(&self.raw, &**recorder);
            self.wal_guard.restart_overgrown(&self.raw);
            self.deliver_row_changes();
        }
    }
}

pub(super) fn read_only_scope() -> Error {
    Error::misuse("a snapshot or a stream can only read")
}

#[inline]
fn check_use(
    prepared: &Prepared,
    source: &Source,
    arguments: Bindings<'_>,
    scope: Scope,
) -> Result<()> {
    let traits = prepared.traits;
    if traits.controls_transaction {
        return Err(Error::misuse(
            "use `begin`, `commit` and `rollback` to control a transaction",
        ));
    }
    if traits.attaches {
        return Err(Error::misuse(
            "ATTACH would reach one connection only; use `Builder::attach`",
        ));
    }
    if traits.asks_connection && !matches!(scope, Scope::Transaction { .. }) {
        return Err(Error::misuse(
            "`last_insert_rowid()`, `changes()` and `total_changes()` have no meaning on a pool of \
             connections; use what `execute` returns, or a transaction",
        ));
    }
    if let Source::RunTime(..) = source {
        // It has been prepared anew since it was vetted, as for a stream's triggers.
        if matches!(arguments, Bindings::Rows(_)) && traits.may_take_rows != Some(true) {
            let code = rusqlite::ffi::SQLITE_ERROR;
            return Err(Error::from_code(code, "these rows must be inserted singly"));
        }
        let (wanted, given) = (prepared.statement.parameter_count(), arguments.len());
        if wanted != given {
            let message = format!("the statement takes {wanted} arguments but has {given} bound");
            return Err(Error::misuse(message));
        }
    }
    Ok(())
}

#[inline]
fn step(
    prepared: &mut Prepared,
    source: &Source,
    arguments: Bindings<'_>,
    read: Option<ReadCursor<'_>>,
    encodings: &Arc<DatabaseEncodings>,
) -> Result<()> {
    let Some(read) = read else {
        return prepared.execute(arguments);
    };
    let expected = source.descriptor().map(|descriptor| descriptor.columns);
    let mut cursor = prepared.query(arguments, expected, encodings)?;
    // Caught here so that a write is still undone and published in order.
    catch_panic(|| read(&mut cursor))?;
    match source.kind() {
        StatementKind::Read => Ok(()),
        _ => cursor.finish(),
    }
}
