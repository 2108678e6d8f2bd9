//! Queries that can be subscribed to, alone or together.

use std::fmt;
use std::time::Duration;

use resq_base::StatementKind;

use super::call::Call;
use super::database::Database;
use super::executor::Executor;
use super::query::Query;
use super::subscription::Subscription;
use crate::connection::Connection;
use crate::connection::config::LONGEST_TIME;
use crate::deps::Request;
use crate::driver::pool::Work;
use crate::driver::streams::{Parts, RowSource};
use crate::error::{Error, Result};
use crate::row::Rows;

/// A checked query whose rows are `T`, ready to be followed. `stream!` makes one.
///
/// `V` is what each item holds: all the rows, or after [`one`](Self::one) or
/// [`optional`](Self::optional) the first.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// use resq::{LiveQuery, stream};
///
/// fn members(team: i64) -> LiveQuery<String> {
///     stream!(String, "SELECT name FROM users WHERE team = :team ORDER BY name")
/// }
///
/// let mut members = members(7).subscribe(&db);
/// assert!(members.next().await.unwrap()?.is_empty());
/// # Ok(()) }
/// ```
///
/// It owns its arguments, so a function can return it. [Streams](manual/streams/index.html) is the
/// guide.
#[must_use = "a live query does nothing until you subscribe"]
pub struct LiveQuery<T, V = Rows<T>> {
    query: Query<T>,
    limit: usize,
    shape: fn(Vec<T>) -> Result<V>,
    min_interval: Duration,
}

/// The live form of a query.
pub fn live<T>(query: Query<T>) -> LiveQuery<T> {
    LiveQuery {
        query,
        limit: usize::MAX,
        shape: |rows| Ok(rows.into()),
        min_interval: Duration::ZERO,
    }
}

impl<T> LiveQuery<T> {
    /// Follows the first row. While there is none, the item is the error
    /// [`NoRows`](crate::ErrorKind::NoRows), and the stream goes on.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut name = resq::stream!(String, "SELECT name FROM users WHERE id = 1").one().subscribe(&db);
    /// assert_eq!(name.next().await.unwrap().unwrap_err().kind(), resq::ErrorKind::NoRows);
    /// resq::query!("INSERT INTO users (id, name) VALUES (1, 'Ada')").execute(&db).await?;
    /// assert_eq!(name.next().await.unwrap()?, "Ada");
    /// # Ok(()) }
    /// ```
    pub fn one(self) -> LiveQuery<T, T> {
        self.first(|rows| rows.into_iter().next().ok_or_else(Error::no_rows))
    }

    /// Follows the first row, if there is one.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// let mut name = resq::stream!(String, "SELECT name FROM users").optional().subscribe(&db);
    /// assert_eq!(name.next().await.unwrap()?.as_deref(), Some("Ada"));
    /// resq::query!("DELETE FROM users").execute(&db).await?;
    /// assert_eq!(name.next().await.unwrap()?, None);
    /// # Ok(()) }
    /// ```
    pub fn optional(self) -> LiveQuery<T, Option<T>> {
        self.first(|rows| Ok(rows.into_iter().next()))
    }

    /// The same statement, to run once.
    pub(super) fn into_query(self) -> Query<T> {
        self.query
    }

    fn first<V>(self, shape: fn(Vec<T>) -> Result<V>) -> LiveQuery<T, V> {
        LiveQuery {
            query: self.query,
            limit: 1,
            shape,
            min_interval: self.min_interval,
        }
    }
}

impl<T, V> LiveQuery<T, V> {
    /// Leaves at least this long between two runs, however often the data changes. The last change
    /// still arrives, and a new subscriber's first item is not held back.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let users = resq::stream!(i64, "SELECT count(*) FROM users").one();
    /// let mut users = users.min_interval(std::time::Duration::from_millis(50)).subscribe(&db);
    /// assert_eq!(users.next().await.unwrap()?, 0);
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(users.next().await.unwrap()?, 1); // once the interval has passed
    /// # Ok(()) }
    /// ```
    pub fn min_interval(mut self, interval: Duration) -> Self {
        self.min_interval = interval.min(LONGEST_TIME);
        self
    }

    /// Starts to follow the result. Equal queries with equal arguments share their runs.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// let mut names = resq::stream!(String, "SELECT name FROM users").subscribe(&db);
    /// assert_eq!(names.next().await.unwrap()?, ["Ada"]);
    /// # Ok(()) }
    /// ```
    ///
    /// It returns at once and cannot fail: an error is an item of the [`Subscription`].
    pub fn subscribe(self, db: &Database) -> Subscription<V>
    where
        T: 'static,
        V: Clone + PartialEq + Send + Sync + 'static,
    {
        db.subscribe(self)
    }

    /// Reads the result once, without following it. It gives what an item would hold, and fails
    /// with the error that an item would be.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let users = resq::stream!(i64, "SELECT count(*) FROM users").one();
    /// assert_eq!(users.fetch_once(&db).await?, 0);
    /// # Ok(()) }
    /// ```
    pub fn fetch_once<'a>(self, on: impl Executor<'a>) -> Call<'a, V>
    where
        T: 'static,
        V: Send + 'static,
    {
        let deadline = self.query.deadline();
        on.into_target()
            .statement(StatementKind::Read, deadline, self)
    }
}

impl<T: 'static, V: Send + 'static> Work for LiveQuery<T, V> {
    type Output = V;

    fn label(&self) -> &str {
        self.query.sql()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<V> {
        let Query { request, read, .. } = &self.query;
        connection.fetch_read_only(request, |cursor| (self.shape)(read(cursor, self.limit)?))
    }
}

impl<T, V> Clone for LiveQuery<T, V> {
    fn clone(&self) -> Self {
        Self {
            query: self.query.clone(),
            ..*self
        }
    }
}

impl<T, V> fmt::Debug for LiveQuery<T, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveQuery")
            .field("sql", &self.query.sql())
            .finish_non_exhaustive()
    }
}

/// What [`Database::subscribe`] takes: a [`LiveQuery`], an [`Observation`](crate::Observation), or
/// a tuple of up to eight. The longest `min_interval` among them applies. The trait is sealed.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// use resq::{Live, Rows, stream};
///
/// fn sidebar() -> impl Live<Item = (Rows<String>, i64)> {
///     let teams = stream!(String, "SELECT name FROM teams ORDER BY name");
///     (teams, stream!(i64, "SELECT count(*) FROM users").one())
/// }
///
/// let (teams, users) = db.subscribe(sidebar()).next().await.unwrap()?;
/// assert_eq!((teams.len(), users), (0, 0));
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a live query",
    label = "expected a `stream!`, an `Observation`, or a tuple of up to eight of them",
    note = "a query from `query!` runs once; write `stream!` in its place"
)]
pub trait Live: Sealed + 'static {
    /// What each item holds.
    type Item: Clone + PartialEq + Send + Sync + 'static;

    #[doc(hidden)]
    fn into_parts(self) -> Parts<Self::Item>;
}

pub trait Sealed {}

impl<T, V> Sealed for LiveQuery<T, V> {}

impl<T: 'static, V: Clone + PartialEq + Send + Sync + 'static> Live for LiveQuery<T, V> {
    type Item = V;

    fn into_parts(self) -> Parts<V> {
        let Self {
            query: Query { request, read, .. },
            limit,
            shape,
            min_interval,
        } = self;
        let read = move |rows: &mut RowSource<'_>, requests: &[Request]| {
            rows.fetch(&requests[0], limit, |cursor| shape(read(cursor, limit)?))
        };
        Parts {
            requests: vec![request],
            read: Box::new(read),
            min_interval,
            has_closure: false,
        }
    }
}

macro_rules! live_tuple {
    ($($Part:ident $part:ident),+) => {
        impl<$($Part: Live),+> Sealed for ($($Part,)+) {}

        impl<$($Part: Live),+> Live for ($($Part,)+) {
            type Item = ($($Part::Item,)+);

            fn into_parts(self) -> Parts<Self::Item> {
                let ($($part,)+) = self;
                let (mut requests, mut min_interval) = (Vec::new(), Duration::ZERO);
                let mut has_closure = false;
                $(let $part = {
                    let (parts, start) = ($part.into_parts(), requests.len());
                    requests.extend(parts.requests);
                    has_closure |= parts.has_closure;
                    min_interval = min_interval.max(parts.min_interval);
                    (parts.read, start)
                };)+
                let read = move |rows: &mut RowSource<'_>, requests: &[Request]| {
                    Ok(($(($part.0)(rows, &requests[$part.1..])?,)+))
                };
                Parts { requests, read: Box::new(read), min_interval, has_closure }
            }
        }
    };
}

live_tuple!(A a, B b);
live_tuple!(A a, B b, C c);
live_tuple!(A a, B b, C c, D d);
live_tuple!(A a, B b, C c, D d, E e);
live_tuple!(A a, B b, C c, D d, E e, F f);
live_tuple!(A a, B b, C c, D d, E e, F f, G g);
live_tuple!(A a, B b, C c, D d, E e, F f, G g, H h);
