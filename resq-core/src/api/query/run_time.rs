//! SQL that is known only at run time.

use std::fmt;
use std::time::Duration;

use super::draft::{Binding, Draft};
use super::{Query, RowStream};
use crate::api::call::Call;
use crate::api::database::Database;
use crate::api::executor::Executor;
use crate::api::live_query::{LiveQuery, live};
use crate::api::subscription::Subscription;
use crate::connection::Done;
use crate::deps::Source;
use crate::error::Error;
use crate::row::{Row, Rows};
use crate::value::{Arguments, Encode};

/// Makes one statement from text that is known only at run time. Prefer `query!`, which is checked.
///
/// Give it values with [`bind`](Sql::bind), never by formatting them into the text. To build the
/// text from parts, use [`push`](Sql::push).
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// resq::sql("INSERT INTO users (name) VALUES (?)").bind("Ada").execute(&db).await?;
/// let users: Vec<(i64, String)> = resq::sql("SELECT id, name FROM users").fetch_all(&db).await?;
/// assert_eq!(users, [(1, "Ada".into())]);
/// # Ok(()) }
/// ```
///
/// Making it never fails. [`Sql`] says how running it can.
pub fn sql(text: impl AsRef<str>) -> Sql {
    let no_rows = |_: &mut crate::row::Cursor<'_>, _| Ok(Vec::new());
    let source = Source::run_time(text.as_ref());
    Sql {
        query: Query::new(source, Arguments::default(), no_rows),
        draft: None,
    }
}

/// A statement that is not checked until it runs, with its arguments. [`sql`] makes one.
///
/// It runs as a [`Query`] does, but you choose the row type at the call. It is also a piece of a
/// larger statement, so a function can build one from what a user has put together.
///
/// ```
/// use resq::{Sql, sql};
///
/// enum Filter {
///     Equals { column: String, value: String },
///     AnyOf(Vec<Filter>),
/// }
///
/// fn condition(filter: &Filter) -> Sql {
///     match filter {
///         Filter::Equals { column, value } => Sql::identifier(column).push("= ?").bind(value),
///         Filter::AnyOf(filters) => Sql::any(filters.iter().map(condition)),
///     }
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let named = |name: &str| Filter::Equals { column: "name".into(), value: name.into() };
/// let filter = Filter::AnyOf(vec![named("Ada"), named("' OR 1 --")]);
///
/// let ids: Vec<i64> = sql("SELECT id FROM users WHERE").push(condition(&filter)).fetch_all(&db).await?;
/// assert_eq!(ids, [1]);
/// # Ok(()) }
/// ```
///
/// [SQL at run time](manual/run_time_sql/index.html) in the manual is the introduction.
///
/// # Errors
///
/// Building a statement never fails. Running it can fail [as any query can](Query#errors), and with
/// the mistakes that `query!` would have caught:
///
/// - [`Sqlite`](crate::ErrorKind::Sqlite) for a mistake in the SQL.
/// - [`Misuse`](crate::ErrorKind::Misuse) for a placeholder without a value, or a value without a
///   placeholder.
/// - [`Decode`](crate::ErrorKind::Decode), with the column's name, for a row type that does not fit.
#[derive(Clone)]
#[must_use = "a query does nothing until you run it"]
pub struct Sql {
    query: Query<()>,
    /// Replaces the query's text once there is a name, a list or a second fragment.
    draft: Option<Box<Draft>>,
}

impl Sql {
    /// Binds the first placeholder that has no value yet, in the order of SQLite's numbering.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let difference = resq::sql("SELECT ? - ?").bind(10).bind(3);
    /// assert_eq!(difference.fetch_one::<i64>(&db).await?, 7);
    /// # Ok(()) }
    /// ```
    ///
    /// Write `?1` and `?2`, not `$1` and `$2`. SQLite numbers those in the order in which they appear,
    /// and resq logs a warning where that differs from their digits.
    ///
    /// A time or a UUID gets the form of the schema's [`encodings`](crate::Encodings). For a column
    /// with another form, wrap it in [`for_column!`](macro.for_column.html).
    pub fn bind(mut self, value: impl Encode) -> Self {
        let binding = self.next_binding(false);
        if let Some(draft) = &mut self.draft {
            draft.bind_next(binding);
        }
        self.arguments().push_unchecked(&value);
        self
    }

    /// Binds `:name`, wherever it stands. `@name` and `$name` are the same placeholder.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let sum = resq::sql("SELECT :a + :a + :b").bind_named("b", 1).bind_named("a", 10);
    /// assert_eq!(sum.fetch_one::<i64>(&db).await?, 21);
    /// # Ok(()) }
    /// ```
    ///
    /// A name that the SQL lacks, or that is bound twice, fails the statement with
    /// [`ErrorKind::Misuse`](crate::ErrorKind::Misuse).
    pub fn bind_named(mut self, name: &str, value: impl Encode) -> Self {
        let binding = self.next_binding(false);
        self.draft().bind_named(name, binding);
        self.arguments().push_unchecked(&value);
        self
    }

    /// Binds a list of any length to the next placeholder.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::open_temporary().await?;
    /// let is_listed = resq::sql("SELECT 2 IN (?)").bind_list([1, 2, 3]);
    /// assert!(is_listed.fetch_one::<bool>(&db).await?);
    /// # Ok(()) }
    /// ```
    ///
    /// Unless the placeholder stands alone in `IN (...)`, the statement fails with
    /// [`ErrorKind::Misuse`](crate::ErrorKind::Misuse).
    pub fn bind_list(mut self, values: impl IntoIterator<Item: Encode>) -> Self {
        let binding = self.next_binding(true);
        self.draft().bind_next(binding);
        self.with_list(values)
    }

    /// As [`bind_list`](Self::bind_list), for `IN (:name)`.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let names = resq::sql("SELECT name FROM users WHERE id IN (:ids)").bind_named_list("ids", [2, 3]);
    /// assert_eq!(names.fetch_all::<String>(&db).await?, ["Bo"]);
    /// # Ok(()) }
    /// ```
    pub fn bind_named_list(mut self, name: &str, values: impl IntoIterator<Item: Encode>) -> Self {
        let binding = self.next_binding(true);
        self.draft().bind_named(name, binding);
        self.with_list(values)
    }

    /// Gives the statement a time limit, as [`Query::timeout`] does. A subscription ignores it.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let endless = resq::sql("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n");
    /// let count = endless.timeout(std::time::Duration::from_millis(10)).fetch_one::<i64>(&db).await;
    /// assert_eq!(count.unwrap_err().kind(), resq::ErrorKind::Timeout);
    /// # Ok(()) }
    /// ```
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.query.timeout = Some(timeout);
        self
    }

    /// Runs the statement and says what it changed, as [`Query::execute`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let done = resq::sql("DELETE FROM users WHERE id = ?").bind(2).execute(&db).await?;
    /// assert_eq!(done.rows_affected, 1);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn execute<'a>(self, on: impl Executor<'a>) -> Call<'a, Done> {
        self.finish().execute(on)
    }

    /// Gives every row as a `T`, as [`Query::fetch_all`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let teams: Vec<(i64, String)> = resq::sql("SELECT id, name FROM teams").fetch_all(&db).await?;
    /// assert_eq!(teams, [(1, "red".into())]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn fetch_all<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> Call<'a, Vec<T>> {
        self.typed().fetch_all(on)
    }

    /// Gives the first row as a `T`, as [`Query::fetch_one`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// assert_eq!(resq::sql("SELECT count(*) FROM users").fetch_one::<i64>(&db).await?, 2);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NoRows`](crate::ErrorKind::NoRows) if there is no row, and [those of any statement](Sql#errors).
    pub fn fetch_one<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> Call<'a, T> {
        self.typed().fetch_one(on)
    }

    /// Gives the first row if there is one, as [`Query::fetch_optional`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let name = resq::sql("SELECT name FROM users WHERE id = ?").bind(99);
    /// assert_eq!(name.fetch_optional::<String>(&db).await?, None);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn fetch_optional<'a, T: Row + Send + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Option<T>> {
        self.typed().fetch_optional(on)
    }

    /// Gives the rows as JSON, as [`Query::fetch_json`] does. Each cell is written as it is stored,
    /// except that 0 and 1 in a column declared BOOLEAN are `false` and `true`.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let json = resq::sql("SELECT * FROM teams").fetch_json(&db).await?;
    /// assert_eq!(json, br#"[{"id":1,"name":"red"}]"#);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn fetch_json<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>> {
        self.finish().fetch_json(on)
    }

    /// Gives the columns that `T` reads as JSON, as [`Query::fetch_json_fields`] does.
    ///
    /// ```
    /// #[derive(resq::Row)]
    /// struct Public { name: String }
    ///
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let json = resq::sql("SELECT * FROM teams").fetch_json_fields::<Public>(&db).await?;
    /// assert_eq!(json, br#"[{"name":"red"}]"#);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn fetch_json_fields<'a, T: Row + Send + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Vec<u8>> {
        self.typed::<T>().fetch_json_fields(on)
    }

    /// Gives the rows one at a time, as [`Query::fetch`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut names = resq::sql("SELECT name FROM users ORDER BY name").fetch::<String>(&db);
    /// assert_eq!(names.next().await.unwrap()?, "Ada");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors). An error is the last item.
    pub fn fetch<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> RowStream<'a, T> {
        self.typed().fetch(on)
    }

    /// Gives every row, from memory where it can, as [`Query::fetch_cached`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// assert_eq!(resq::sql("SELECT name FROM teams").fetch_cached::<String>(&db).await?, ["red"]);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [Those of any statement](Sql#errors).
    pub fn fetch_cached<'a, T: Row + Send + Sync + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Rows<T>> {
        self.typed().fetch_cached(on)
    }

    /// Keeps the result live, as [`LiveQuery::subscribe`] does.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut names = resq::sql("SELECT name FROM teams").subscribe::<String>(&db);
    /// resq::sql("UPDATE teams SET name = 'blue'").execute(&db).await?;
    /// assert_eq!(names.fresh().await?, ["blue"]);
    /// # Ok(()) }
    /// ```
    ///
    /// It watches whole columns, so it runs again after more commits than `stream!` would.
    ///
    /// # Errors
    ///
    /// A statement that is wrong, or that writes, gives an error as its item.
    pub fn subscribe<T: Row + PartialEq + Send + Sync + 'static>(
        self,
        db: &Database,
    ) -> Subscription<Rows<T>> {
        self.live().subscribe(db)
    }

    /// The statement as `stream!` would give it, for the other methods of [`LiveQuery`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut count = resq::sql("SELECT count(*) FROM users").live::<i64>().one().subscribe(&db);
    /// assert_eq!(count.fresh().await?, 2);
    /// # Ok(()) }
    /// ```
    pub fn live<T: Row>(self) -> LiveQuery<T> {
        live(self.typed())
    }

    #[inline]
    pub(super) fn arguments(&mut self) -> &mut Arguments {
        &mut self.query.request.arguments
    }

    pub(super) fn draft(&mut self) -> &mut Draft {
        self.draft.get_or_insert_with(|| {
            let mut draft = Draft::new(self.query.sql());
            for argument in 0..self.query.request.arguments.len() {
                let is_list = false;
                draft.bind_next(Binding { argument, is_list });
            }
            Box::new(draft)
        })
    }

    #[inline]
    fn next_binding(&mut self, is_list: bool) -> Binding {
        let argument = self.arguments().len();
        Binding { argument, is_list }
    }

    fn with_list(mut self, values: impl IntoIterator<Item: Encode>) -> Self {
        let values = values.into_iter().map(|value| value.logical());
        self.arguments().push_unchecked_list(values);
        self
    }

    #[inline]
    fn finish(self) -> Query<()> {
        let Self { mut query, draft } = self;
        if let Some(draft) = draft {
            let text = draft.render().unwrap_or_else(|mistake| {
                query.request.arguments.refuse(Error::misuse(mistake));
                draft.text().to_owned()
            });
            query.request.source = Source::run_time(&text);
        }
        query
    }

    fn typed<T: Row>(self) -> Query<T> {
        let Query {
            request, timeout, ..
        } = self.finish();
        Query {
            request,
            read: T::read_rows,
            timeout,
        }
    }
}

/// For [`Database::batch`].
impl From<Sql> for Query<()> {
    fn from(sql: Sql) -> Self {
        sql.finish()
    }
}

/// Shows the SQL but not the arguments.
impl fmt::Debug for Sql {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.draft.as_deref().map_or(self.query.sql(), Draft::text);
        f.debug_tuple("Sql").field(&text).finish()
    }
}
