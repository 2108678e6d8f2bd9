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

/// A checked statement with its arguments, whose rows are `T`. [`query!`](macro.query.html) makes one.
///
/// It owns copies of its arguments and is `Send + 'static`, so a function can return it. Run it on
/// any [`Executor`], and clone it to run it twice.
///
/// ```
/// use resq::{Query, query};
///
/// fn members(team: i64) -> Query<String> {
///     query!(String, "SELECT name FROM users WHERE team = :team")
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// assert_eq!(members(1).fetch_all(&db).await?, ["Ada"]);
/// # Ok(()) }
/// ```
///
/// On `&db`, a statement that writes goes to the writer and commits at once, and any other goes to a
/// reader. The `fetch` methods also run writes, to give the rows of RETURNING.
///
/// # Errors
///
/// A run fails with an [`Error`] whose [kind](crate::ErrorKind) names the cause. The common ones are
/// a violated constraint such as [`UniqueViolation`](crate::ErrorKind::UniqueViolation), an argument that has
/// no SQL value ([`Encode`](crate::ErrorKind::Encode)), and a cell that does not fit its Rust type
/// ([`Decode`](crate::ErrorKind::Decode)).
///
/// If an INSERT, UPDATE or DELETE fails under a `fetch` method, none of it is kept. That holds also
/// when the failure is in decoding its rows.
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

    /// The SQL as it is prepared, after optional parts, lists and children have been written out.
    ///
    /// ```
    /// let query = resq::query!("SELECT name FROM users");
    /// assert_eq!(query.sql(), "SELECT name FROM users");
    /// ```
    pub fn sql(&self) -> &str {
        self.request.source.sql()
    }

    /// Gives the query a time limit, which counts from the call and so includes time in the queue.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let endless = resq::query!(i64, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n");
    /// let count = endless.timeout(std::time::Duration::from_millis(10)).fetch_one(&db).await;
    /// assert_eq!(count.unwrap_err().kind(), resq::ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    ///
    /// SQLite cannot stop inside a function or a wait for a lock. So a call can overrun its limit,
    /// and a short one can still succeed. `batch` and streams ignore their queries' limits.
    ///
    /// # Errors
    ///
    /// A query that runs out of time fails with [`Timeout`](crate::ErrorKind::Timeout). An INSERT,
    /// UPDATE or DELETE has then written nothing, and if it was interrupted in a transaction, all
    /// of that rolls back. But if the time passes while a schema change or VACUUM commits, the
    /// error can come although the change was made.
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
        connection.with_arguments(&self.request, |connection, arguments| {
            let execute = |connection: &mut Connection| connection.run(source, arguments, None);
            if self.timeout.is_some() && source.kind().changes_rows() {
                // Without an explicit COMMIT, a late interrupt can fail a write that has committed.
                connection.atomically(execute)
            } else {
                execute(connection)
            }
        })
    }

    pub(super) fn fetch_on(&self, connection: &mut Connection, limit: usize) -> Result<Vec<T>> {
        connection.fetch(&self.request, |cursor| (self.read)(cursor, limit))
    }
}

impl<T: Send + 'static> Query<T> {
    /// Runs the statement, ignores any rows, and says what it changed.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let done = resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!((done.rows_affected, done.last_insert_rowid), (1, Some(1)));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any query](Query#errors). Matching no row is not an error; `rows_affected` is then 0.
    pub fn execute<'a>(self, on: impl Executor<'a>) -> Call<'a, Done> {
        self.run(on, Self::execute_on)
    }

    /// Gives every row.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let names = resq::query!(String, "SELECT name FROM users ORDER BY name").fetch_all(&db).await?;
    /// assert_eq!(names, ["Ada", "Bo"]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any query](Query#errors). One row that does not fit fails the whole call.
    pub fn fetch_all<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<T>> {
        self.run(on, |query, connection| {
            query.fetch_on(connection, usize::MAX)
        })
    }

    /// Gives the first row, and ignores any others.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let name = |id: i64| resq::query!(String, "SELECT name FROM users WHERE id = :id");
    /// assert_eq!(name(1).fetch_one(&db).await?, "Ada");
    /// assert_eq!(name(99).fetch_one(&db).await.unwrap_err().kind(), resq::ErrorKind::NoRows);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NoRows`](crate::ErrorKind::NoRows) if there is no row, and [those of any query](Query#errors).
    pub fn fetch_one<'a>(self, on: impl Executor<'a>) -> Call<'a, T> {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, |cursor| {
                let row = (query.read)(cursor, 1)?.into_iter().next();
                row.ok_or_else(Error::no_rows)
            })
        })
    }

    /// Gives the first row, if there is one.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let name = resq::query!(String, "SELECT name FROM users WHERE id = 99");
    /// assert_eq!(name.fetch_optional(&db).await?, None);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any query](Query#errors).
    pub fn fetch_optional<'a>(self, on: impl Executor<'a>) -> Call<'a, Option<T>> {
        self.run(on, |query, connection| {
            Ok(query.fetch_on(connection, 1)?.into_iter().next())
        })
    }

    /// Gives the rows as a JSON array of objects, written straight from SQLite's cells.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let json = resq::query!("SELECT id, name FROM teams").fetch_json(&db).await?;
    /// assert_eq!(json, br#"[{"id":1,"name":"red"}]"#);
    /// # Ok(()) }
    /// ```
    ///
    /// **Every selected column is written**, whatever the row type is. To leave out what the row type
    /// does not read, use [`fetch_json_fields`](Self::fetch_json_fields). resq warns of that mistake at
    /// compile time, if this call follows the macro in one expression.
    ///
    /// The bytes are those that `serde_json` gives for the generated struct, apart from mapped and
    /// overridden types.
    ///
    /// | Column | JSON |
    /// |---|---|
    /// | Its name | The key, in snake_case, even if a field renames it |
    /// | A SELECT in braces | An array of objects. Structs and lists from joins stay flat, with one object for each joined row. |
    /// | BOOLEAN | `true` or `false` |
    /// | BLOB | A base64 string, with padding |
    /// | An infinite REAL | `null` |
    /// | Mapped to `Json<T>` | The document itself |
    /// | Mapped to another type | The stored value. The type's own `Serialize` is not called. |
    ///
    /// # Errors
    ///
    /// [Those of any query](Query#errors). A cell that the generated struct could not read is an
    /// error here too, and so are two columns with the same key.
    pub fn fetch_json<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>> {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, write_json)
        })
    }

    /// Gives the rows as JSON, with only the columns that the row type reads.
    ///
    /// ```
    /// #[derive(resq::Row)]
    /// struct Public { id: i64 }
    ///
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let query = resq::query!(Public, "SELECT 1 AS id, 'hunter2' AS password");
    /// assert_eq!(query.fetch_json_fields(&db).await?, br#"[{"id":1}]"#);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`fetch_json`](Self::fetch_json), and [`Misuse`](crate::ErrorKind::Misuse) for a type that
    /// implements [`Row`] by hand.
    pub fn fetch_json_fields<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>>
    where
        T: Row,
    {
        self.run(on, |query, connection| {
            connection.fetch(&query.request, write_json_fields::<T>)
        })
    }

    /// Gives the rows one at a time, so that a result of any size needs little memory.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut names = resq::query!(String, "SELECT name FROM users ORDER BY name").fetch(&db);
    /// let mut export = String::new();
    /// while let Some(name) = names.next().await {
    ///     export += &name?;
    /// }
    /// assert_eq!(export, "AdaBo");
    /// # Ok(()) }
    /// ```
    ///
    /// The stream keeps a connection until it ends or is dropped. For a write, and inside a
    /// transaction's closure, all rows are read before the first is given.
    ///
    /// # Errors
    ///
    /// An error is the stream's last item.
    pub fn fetch<'a>(self, on: impl Executor<'a>) -> RowStream<'a, T> {
        RowStream::new(self, on)
    }

    /// Gives every row, from memory if no commit by any process can have changed them.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let names = || resq::query!(String, "SELECT name FROM teams").fetch_cached(&db);
    /// assert_eq!(names().await?, ["red"]);
    ///
    /// resq::query!("UPDATE teams SET name = 'blue'").execute(&db).await?;
    /// assert_eq!(names().await?, ["blue"]); // never stale
    /// # Ok(()) }
    /// ```
    ///
    /// A result is kept from its second call on, if it has at most 256 rows and the query calls
    /// only SQLite's deterministic functions. A transaction or a snapshot always reads afresh.
    ///
    /// # Errors
    ///
    /// [Those of any query](Query#errors).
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

    fn repeatable_slot(&self) -> Option<usize> {
        match self.query.request.source {
            Source::Checked(descriptor) if self.query.timeout.is_none() => Some(descriptor.slot()),
            _ => None,
        }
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
