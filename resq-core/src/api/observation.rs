//! A stream of a closure that runs any queries.

use std::fmt;
use std::time::Duration;

use super::closure::lend;
use super::database::Database;
use super::live_query::{Live, Sealed};
use super::subscription::Subscription;
use super::transaction::Transaction;
use crate::connection::config::LONGEST_TIME;
use crate::driver::streams::Parts;
use crate::error::{Result, contain_panic};

/// Makes a live query of a closure that runs any queries on one snapshot. The closure runs again
/// when a commit changes something that its last run read.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// use resq::query;
///
/// let mut newest = resq::observe(async |tx| {
///     let newest = query!(i64, "SELECT id FROM users ORDER BY id DESC");
///     let Some(user) = newest.fetch_optional(&mut *tx).await? else { return Ok(Vec::new()) };
///     query!(String, "SELECT title FROM posts WHERE author = :user").fetch_all(tx).await
/// })
/// .subscribe(&db);
/// assert!(newest.next().await.unwrap()?.is_empty());
/// # Ok(()) }
/// ```
///
/// The closure always runs whole, and is never patched. Inside it, `query!` watches the columns
/// that it reads, and [`fetch_once`](crate::LiveQuery::fetch_once) on a `stream!` also [watches
/// rows](crate::Precision).
///
/// # Errors
///
/// Its error is an item, as is a panic, and the stream goes on. It can only read: a write fails
/// with [`Misuse`](crate::ErrorKind::Misuse). It runs on one of the pool's threads, outside your
/// async runtime. It fails with [`Timeout`](crate::ErrorKind::Timeout) if it waits for anything but
/// its queries for longer than [`wait_timeout`](crate::Builder::wait_timeout).
pub fn observe<V>(
    read: impl AsyncFn(&mut Transaction<'_>) -> Result<V> + Send + Sync + 'static,
) -> Observation<V> {
    let read = Contained(Some(read));
    Observation(Parts {
        requests: Vec::new(),
        read: Box::new(move |rows, _| {
            let connection = rows.connection();
            lend(connection, 0, connection.wait_timeout(), read.get())?
        }),
        min_interval: Duration::ZERO,
        has_closure: true,
    })
}

/// What the closure captures is the program's, and may be dropped on one of resq's threads.
struct Contained<F>(Option<F>);

impl<F> Contained<F> {
    fn get(&self) -> &F {
        self.0.as_ref().expect("it is taken only when dropped")
    }
}

impl<F> Drop for Contained<F> {
    fn drop(&mut self) {
        contain_panic(|| drop(self.0.take()));
    }
}

/// A closure that is ready to be followed; see [`observe`]. Like a `stream!`, it can also be part of
/// a tuple, or be given to [`Subscription::switch`].
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// fn team_names() -> resq::Observation<String> {
///     resq::observe(async |tx| {
///         let names = resq::query!(String, "SELECT name FROM teams ORDER BY name").fetch_all(tx).await?;
///         Ok(names.join(", "))
///     })
/// }
///
/// resq::query!("INSERT INTO teams (name) VALUES ('red'), ('blue')").execute(&db).await?;
/// let mut label = team_names().min_interval(std::time::Duration::from_secs(1)).subscribe(&db);
/// assert_eq!(label.next().await.unwrap()?, "blue, red");
/// # Ok(()) }
/// ```
#[must_use = "a live query does nothing until you subscribe"]
pub struct Observation<V>(Parts<V>);

impl<V> Observation<V> {
    /// See [`LiveQuery::min_interval`](crate::LiveQuery::min_interval).
    pub fn min_interval(mut self, interval: Duration) -> Self {
        self.0.min_interval = interval.min(LONGEST_TIME);
        self
    }

    /// Starts to follow the closure's result. Subscriptions to closures share nothing.
    ///
    /// [`Observation`] has an example. This cannot fail: [an error](observe#errors) is an item.
    pub fn subscribe(self, db: &Database) -> Subscription<V>
    where
        V: Clone + PartialEq + Send + Sync + 'static,
    {
        db.subscribe(self)
    }
}

impl<V> Sealed for Observation<V> {}

impl<V: Clone + PartialEq + Send + Sync + 'static> Live for Observation<V> {
    type Item = V;

    fn into_parts(self) -> Parts<V> {
        self.0
    }
}

impl<V> fmt::Debug for Observation<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observation").finish_non_exhaustive()
    }
}
