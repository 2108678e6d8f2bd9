//! SQL that is known only at run time.

use std::time::Duration;

use super::{Query, RowStream};
use crate::api::call::Call;
use crate::api::database::Database;
use crate::api::executor::Executor;
use crate::api::live_query::{LiveQuery, live};
use crate::api::subscription::Subscription;
use crate::connection::Done;
use crate::deps::Source;
use crate::row::{Row, Rows};
use crate::value::{Arguments, Encode};

/// One statement that is not checked until it runs. Prefer `query!`.
///
/// Give it values with [`bind`](Sql::bind), never by formatting them into the text.
pub fn sql(text: impl AsRef<str>) -> Sql {
    let no_rows = |_: &mut crate::row::Cursor<'_>, _| Ok(Vec::new());
    Sql(Query::new(
        Source::run_time(text.as_ref()),
        Arguments::default(),
        no_rows,
    ))
}

/// An unchecked statement with its arguments; see [`sql`]. Its methods are those of [`Query`],
/// with the row type chosen at the call. A row that does not fit is an error naming the column.
#[derive(Debug, Clone)]
#[must_use = "a query does nothing until you run it"]
pub struct Sql(Query<()>);

impl Sql {
    /// Binds the next placeholder, in the order of SQLite's numbering.
    ///
    /// SQLite numbers `$1` and `$2` in the order in which they appear, so write `?1` and `?2`; a
    /// warning is logged where that differs. A time or a UUID follows the schema's `encodings`. For
    /// a column with a form of its own, wrap it in `for_column!`.
    pub fn bind(mut self, value: impl Encode) -> Self {
        self.0.request.arguments.push_unchecked(value.logical());
        self
    }

    /// See [`Query::timeout`]. It does not apply to a subscription.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(self.0.timeout(timeout))
    }

    /// See [`Query::execute`].
    pub fn execute<'a>(self, on: impl Executor<'a>) -> Call<'a, Done> {
        self.0.execute(on)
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
        self.0.fetch_json(on)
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

    fn typed<T: Row>(self) -> Query<T> {
        let Query {
            request, timeout, ..
        } = self.0;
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
        sql.0
    }
}
