//! Queries, and the ways to run them.

mod batch;
mod cached;
mod draft;
mod fragments;
mod row_stream;
mod run_time;

use std::fmt;
use std::time::{Duration, Instant};

pub use batch::{batch, batch_returning};
pub use row_stream::RowStream;
pub use run_time::{Sql, sql};

use crate::api::call::Call;
use crate::api::executor::Executor;
use crate::connection::{Connection, Done};
use crate::deps::{Descriptor, Request, Source};
use crate::driver::pool::Work;
use crate::error::{Error, Result};
use crate::row::{ReadRows, Row, Rows, write_json, write_json_fields};
use crate::value::Arguments;

/// A checked statement with its arguments, whose rows are `T`. `query!` makes one.
///
/// On `&db`, a statement that writes goes to the writer and any other to a reader. If an INSERT,
/// UPDATE or DELETE run with a `fetch` method fails, also in decoding its rows, none of it is kept.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let insert = resq::query!("INSERT INTO users (name) VALUES ('Ada')");
/// assert_eq!(insert.execute(&db).await?.last_insert_rowid, Some(1));
///
/// let names = resq::query!(String, "SELECT name FROM users");
/// assert_eq!(names.clone().fetch_all(&db).await?, ["Ada"]);
/// assert_eq!(names.clone().fetch_one(&db).await?, "Ada");
/// assert_eq!(names.clone().fetch_json(&db).await?, br#"[{"name":"Ada"}]"#);
///
/// let mut rows = names.fetch(&db);
/// while let Some(name) = rows.next().await {
///     assert_eq!(name?, "Ada");
/// }
/// # Ok(()) }
/// ```
///
/// A run fails with an [`Error`] whose kind names the cause, such as a violated constraint or a
/// value that does not fit its Rust type.
#[must_use = "a query does nothing until you run it"]
pub struct Query<T> {
    pub(crate) request: Request,
    pub(crate) read: ReadRows<T>,
    timeout: Option<Duration>,
}

/// The query of a macro's descriptor.
#[inline]
pub fn query<T>(
    descriptor: &'static Descriptor,
    arguments: Arguments,
    read: ReadRows<T>,
) -> Query<T> {
    Query::new(Source::Checked(descriptor), arguments, read)
}

/// One combination of a descriptor's optional filters and sort orders.
pub fn variant<T>(
    descriptor: &'static Descriptor,
    sql: String,
    arguments: Arguments,
    read: ReadRows<T>,
) -> Query<T> {
    Query::new(Source::Variant(descriptor, sql.into()), arguments, read)
}

impl<T> Query<T> {
    #[inline]
    fn new(source: Source, arguments: Arguments, read: ReadRows<T>) -> Self {
        Self {
            request: Request { source, arguments },
            read,
            timeout: None,
        }
    }

    /// The SQL as it is prepared.
    pub fn sql(&self) -> &str {
        self.request.source.sql()
    }

    /// Fails with [`ErrorKind::Timeout`](crate::ErrorKind::Timeout) if the query has not finished
    /// this long after the call, and then writes nothing. An interrupted write takes its
    /// transaction with it. SQLite cannot be interrupted inside a function or a wait for a lock.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.timeout
            .and_then(|timeout| Instant::now().checked_add(timeout))
    }

    pub(super) fn execute_on(&self, connection: &mut Connection) -> Result<Done> {
        let source = &self.request.source;
        let arguments = &*connection.arguments_of(&self.request)?;
        let execute = |connection: &mut Connection| connection.execute(source, arguments);
        if self.timeout.is_some() && source.kind().changes_rows() {
            // Without an explicit COMMIT, a late interrupt can fail a write that has committed.
            connection.atomically(execute)
        } else {
            execute(connection)
        }
    }

    pub(super) fn fetch_on(&self, connection: &mut Connection, limit: usize) -> Result<Vec<T>> {
        connection.fetch(&self.request, |cursor| (self.read)(cursor, limit))
    }
}

impl<T: Send + 'static> Query<T> {
    /// Runs the statement and ignores any rows.
    pub fn execute<'a>(self, on: impl Executor<'a>) -> Call<'a, Done> {
        self.run(on, Self::execute_on)
    }

    /// Every row.
    pub fn fetch_all<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<T>> {
        self.run(on, |query, connection| {
            query.fetch_on(connection, usize::MAX)
        })
    }

    /// The first row, or [`ErrorKind::NoRows`](crate::ErrorKind::NoRows).
    pub fn fetch_one<'a>(self, on: impl Executor<'a>) -> Call<'a, T> {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, |cursor| {
                let row = (query.read)(cursor, 1)?.into_iter().next();
                row.ok_or_else(Error::no_rows)
            })
        })
    }

    /// The first row, if there is one.
    pub fn fetch_optional<'a>(self, on: impl Executor<'a>) -> Call<'a, Option<T>> {
        self.run(on, |query, connection| {
            Ok(query.fetch_on(connection, 1)?.into_iter().next())
        })
    }

    /// The rows as a JSON array of objects, written straight from SQLite's cells.
    ///
    /// The row type plays no part: every selected column is written, under its own name. To leave
    /// out what the row type does not read, use [`fetch_json_fields`](Self::fetch_json_fields).
    pub fn fetch_json<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>> {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, write_json)
        })
    }

    /// As [`fetch_json`](Self::fetch_json), with only the columns that the row type reads.
    ///
    /// ```
    /// #[derive(resq::Row)]
    /// struct Public { id: i64 }
    ///
    /// # let db = resq::Database::open_temporary().wait()?;
    /// let query = resq::query!(Public, "SELECT 1 AS id, 'hunter2' AS password");
    /// assert_eq!(query.fetch_json_fields(&db).wait()?, br#"[{"id":1}]"#);
    /// # Ok::<(), resq::Error>(())
    /// ```
    ///
    /// # Errors
    /// Also [`ErrorKind::Misuse`](crate::ErrorKind::Misuse) for a type that implements [`Row`] by hand.
    pub fn fetch_json_fields<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>>
    where
        T: Row,
    {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, write_json_fields::<T>)
        })
    }

    /// The rows one at a time, in bounded memory. The stream keeps a connection until it ends or
    /// is dropped. In a transaction's closure, all rows are read before the first is given.
    pub fn fetch<'a>(self, on: impl Executor<'a>) -> RowStream<'a, T> {
        RowStream::new(self, on)
    }

    /// Every row, from memory when no commit, by any process, can have changed them.
    ///
    /// A result is kept from its second call on, if it has at most 256 rows and the query calls
    /// only SQLite's deterministic functions. A transaction or a snapshot always reads afresh.
    pub fn fetch_cached<'a>(self, on: impl Executor<'a>) -> Call<'a, Rows<T>>
    where
        T: Sync,
    {
        cached::fetch(self, on.into_target())
    }

    #[inline]
    fn run<'a, R: Send + 'static>(
        self,
        on: impl Executor<'a>,
        run: fn(&Self, &mut Connection) -> Result<R>,
    ) -> Call<'a, R> {
        let (kind, deadline) = (self.request.source.kind(), self.deadline());
        on.into_target()
            .statement(kind, deadline, Run { query: self, run })
    }
}

/// Never implemented. It gives `query!(...).subscribe(..)` an error that names the fix.
#[diagnostic::on_unimplemented(
    message = "a query from `query!` runs once; use `stream!` to subscribe to its result",
    label = "write `stream!` in place of `query!`"
)]
pub trait MadeByStream {}

#[doc(hidden)]
impl<T> Query<T>
where
    Self: MadeByStream,
{
    pub fn subscribe(self, _: &crate::api::database::Database) {}
}

struct Run<T, R> {
    query: Query<T>,
    run: fn(&Query<T>, &mut Connection) -> Result<R>,
}

impl<T: 'static, R: Send + 'static> Work for Run<T, R> {
    type Output = R;

    fn label(&self) -> &str {
        self.query.sql()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<R> {
        (self.run)(&self.query, connection)
    }
}

impl<T> Clone for Query<T> {
    fn clone(&self) -> Self {
        Self {
            request: self.request.clone(),
            ..*self
        }
    }
}

/// Shows the SQL but not the arguments.
impl<T> fmt::Debug for Query<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("sql", &self.sql())
            .finish_non_exhaustive()
    }
}
