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
    /// Follows the first row. While there is none, the item is
    /// [`ErrorKind::NoRows`](crate::ErrorKind::NoRows).
    pub fn one(self) -> LiveQuery<T, T> {
        self.first(|rows| rows.into_iter().next().ok_or_else(Error::no_rows))
    }

    /// Follows the first row, if there is one.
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
    pub fn min_interval(mut self, interval: Duration) -> Self {
        self.min_interval = interval.min(LONGEST_TIME);
        self
    }

    /// Starts to follow the result. Equal queries with equal arguments share their runs.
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
