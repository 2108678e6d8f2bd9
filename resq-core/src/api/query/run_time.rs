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

/// One statement that is not checked until it runs. Prefer `query!`.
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
/// # Errors
///
/// Building a statement never fails. When it runs, a mistake in the SQL is
/// [`ErrorKind::Sqlite`](crate::ErrorKind::Sqlite), and a missing or spare argument is
/// [`ErrorKind::Misuse`](crate::ErrorKind::Misuse).
pub fn sql(text: impl AsRef<str>) -> Sql {
    let no_rows = |_: &mut crate::row::Cursor<'_>, _| Ok(Vec::new());
    let source = Source::run_time(text.as_ref());
    Sql {
        query: Query::new(source, Arguments::default(), no_rows),
        draft: None,
    }
}

/// An unchecked statement with its arguments; see [`sql`]. Its methods are those of [`Query`],
/// with the row type chosen at the call. A row that does not fit is an error naming the column.
#[derive(Clone)]
#[must_use = "a query does nothing until you run it"]
pub struct Sql {
    query: Query<()>,
    /// Replaces the query's text once there is a name, a list or a second fragment.
    draft: Option<Box<Draft>>,
}

impl Sql {
    /// Binds the next placeholder, in the order of SQLite's numbering.
    ///
    /// SQLite numbers `$1` and `$2` in the order in which they appear, so write `?1` and `?2`; a
    /// warning is logged where that differs. A time or a UUID follows the schema's `encodings`. For
    /// a column with a form of its own, wrap it in `for_column!`.
    pub fn bind(mut self, value: impl Encode) -> Self {
        let binding = self.next_binding(false);
        if let Some(draft) = &mut self.draft {
            draft.bind_next(binding);
        }
        self.arguments().push_unchecked(value.logical());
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
        self.arguments().push_unchecked(value.logical());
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
    pub fn bind_named_list(mut self, name: &str, values: impl IntoIterator<Item: Encode>) -> Self {
        let binding = self.next_binding(true);
        self.draft().bind_named(name, binding);
        self.with_list(values)
    }

    /// See [`Query::timeout`]. It does not apply to a subscription.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.query.timeout = Some(timeout);
        self
    }

    /// See [`Query::execute`].
    pub fn execute<'a>(self, on: impl Executor<'a>) -> Call<'a, Done> {
        self.finish().execute(on)
    }

    /// See [`Query::fetch_all`].
    pub fn fetch_all<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> Call<'a, Vec<T>> {
        self.typed().fetch_all(on)
    }

    /// See [`Query::fetch_one`].
    pub fn fetch_one<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> Call<'a, T> {
        self.typed().fetch_one(on)
    }

    /// See [`Query::fetch_optional`].
    pub fn fetch_optional<'a, T: Row + Send + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Option<T>> {
        self.typed().fetch_optional(on)
    }

    /// See [`Query::fetch_json`].
    pub fn fetch_json<'a>(self, on: impl Executor<'a>) -> Call<'a, Vec<u8>> {
        self.finish().fetch_json(on)
    }

    /// See [`Query::fetch_json_fields`].
    pub fn fetch_json_fields<'a, T: Row + Send + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Vec<u8>> {
        self.typed::<T>().fetch_json_fields(on)
    }

    /// See [`Query::fetch`].
    pub fn fetch<'a, T: Row + Send + 'static>(self, on: impl Executor<'a>) -> RowStream<'a, T> {
        self.typed().fetch(on)
    }

    /// See [`Query::fetch_cached`].
    pub fn fetch_cached<'a, T: Row + Send + Sync + 'static>(
        self,
        on: impl Executor<'a>,
    ) -> Call<'a, Rows<T>> {
        self.typed().fetch_cached(on)
    }

    /// See [`LiveQuery::subscribe`]. It watches columns, never single rows. A statement that
    /// writes gives an error as its item.
    pub fn subscribe<T: Row + PartialEq + Send + Sync + 'static>(
        self,
        db: &Database,
    ) -> Subscription<Rows<T>> {
        self.live().subscribe(db)
    }

    /// The statement as `stream!` would give it, for the other methods of [`LiveQuery`].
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
