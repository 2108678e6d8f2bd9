//! A subscription that gives the changes between its lists.

use std::fmt;
use std::future::poll_fn;
use std::hash::Hash;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::call::Call;
use super::live_query::Live;
use super::subscription::Subscription;
use crate::error::Result;
use crate::live::{Diff, Watching};
use crate::row::Rows;

type Compare<T> = Box<dyn FnMut(Rows<T>, Rows<T>) -> Diff<T> + Send>;

/// A subscription whose items are [`Diff`]s. [`Subscription::diffs`] makes one.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
/// let mut list = Vec::new();
/// diffs.next().await.unwrap()?.apply(&mut list);
///
/// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
/// diffs.next().await.unwrap()?.apply(&mut list);
/// assert_eq!(list[0].name, "Ada");
/// # Ok(()) }
/// ```
///
/// Each diff starts from the rows of the last one, whichever method gave that. An error is an item,
/// and leaves those rows as they were. So the diff after an error may have no changes.
#[must_use = "a subscription ends when it is dropped"]
pub struct Diffs<T> {
    subscription: Subscription<Rows<T>>,
    last: Rows<T>,
    compare: Compare<T>,
}

impl<T: PartialEq + 'static> Subscription<Rows<T>> {
    /// Gives each result as its difference from the last one given, with rows matched by `key`.
    /// The first inserts every row.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let users = resq::stream!("SELECT id, name FROM users ORDER BY name");
    /// let mut diffs = users.subscribe(&db).diffs(|user| user.id);
    /// diffs.next().await;
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(diffs.next().await.unwrap()?.changes(), [resq::Change::Inserted { to: 0 }]);
    /// # Ok(()) }
    /// ```
    pub fn diffs<K: Hash + Eq>(self, mut key: impl FnMut(&T) -> K + Send + 'static) -> Diffs<T> {
        let compare = Box::new(move |before, after| Diff::between(before, after, &mut key));
        Diffs {
            subscription: self,
            last: Rows::default(),
            compare,
        }
    }
}

impl<T: 'static> Diffs<T> {
    /// The next diff, or `None` once the database has closed. Dropping the future loses nothing.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
    /// diffs.next().await;
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(diffs.next().await.unwrap()?.changes(), [resq::Change::Inserted { to: 0 }]);
    /// # Ok(()) }
    /// ```
    ///
    /// An item is an error if the query failed. The stream goes on after that.
    pub async fn next(&mut self) -> Option<Result<Diff<T>>> {
        poll_fn(|cx| self.poll_diff(cx)).await
    }

    /// [`next`](Self::next) for a program with no async runtime.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
    /// assert!(diffs.blocking_next().unwrap()?.after().is_empty());
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn blocking_next(&mut self) -> Option<Result<Diff<T>>> {
        crate::driver::thread::block_on(self.next())
    }

    /// The diff to the result now, which may have no changes; see [`Subscription::fresh`].
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
    /// resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).await?;
    /// assert_eq!(diffs.fresh().await?.changes().len(), 1);
    /// assert_eq!(diffs.fresh().await?.changes().len(), 0);
    /// # Ok(()) }
    /// ```
    ///
    /// It fails with the query's error, or with [`Closed`](crate::ErrorKind::Closed).
    pub fn fresh(&mut self) -> Call<'_, Diff<T>>
    where
        T: Send + Sync,
    {
        Call::steps(async move {
            let rows = self.subscription.fresh().await?;
            Ok(self.advance(rows))
        })
    }

    /// The diff to the newest result so far, without waiting; `None` if there is nothing new.
    /// Unlike [`Subscription::latest`] it gives each item once, since a diff is applied once.
    ///
    /// ```
    /// # fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada')").execute(&db).wait()?;
    /// let (repaint, frames) = std::sync::mpsc::channel();
    /// let mut diffs = resq::stream!("SELECT id, name FROM users").subscribe(&db).diffs(|user| user.id);
    /// diffs.on_change(move || _ = repaint.send(()));
    /// let mut model = Vec::new();
    /// frames.recv().unwrap();
    /// if let Some(diff) = diffs.latest() {
    ///     diff?.apply(&mut model);
    /// }
    /// assert_eq!(model[0].name, "Ada");
    /// # Ok(()) }
    /// ```
    pub fn latest(&mut self) -> Option<Result<Diff<T>>> {
        match self.poll_diff(&Context::from_waker(Waker::noop())) {
            Poll::Ready(diff) => diff,
            Poll::Pending => None,
        }
    }

    /// See [`Subscription::on_change`], and the example of [`latest`](Self::latest).
    pub fn on_change(&mut self, callback: impl FnMut() + Send + 'static) {
        self.subscription.on_change(callback);
    }

    /// See [`Subscription::switch`]. The next diff leads from the old query's rows to the new one's.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # resq::query!("INSERT INTO users (name) VALUES ('Ada'), ('Bea')").execute(&db).await?;
    /// let first = |n: i64| resq::stream!("SELECT id, name FROM users ORDER BY name LIMIT :n");
    /// let mut diffs = first(1).subscribe(&db).diffs(|user| user.id);
    /// diffs.next().await;
    /// diffs.switch(first(2));
    /// assert_eq!(diffs.next().await.unwrap()?.changes(), [resq::Change::Inserted { to: 1 }]);
    /// # Ok(()) }
    /// ```
    pub fn switch(&mut self, query: impl Live<Item = Rows<T>>) {
        self.subscription.switch(query);
    }

    /// See [`Subscription::watching`].
    pub fn watching(&self) -> Option<Watching> {
        self.subscription.watching()
    }

    fn poll_diff(&mut self, cx: &Context<'_>) -> Poll<Option<Result<Diff<T>>>> {
        self.subscription
            .poll_item(cx)
            .map_ok(|rows| self.advance(rows))
    }

    fn advance(&mut self, rows: Rows<T>) -> Diff<T> {
        let before = std::mem::replace(&mut self.last, rows.clone());
        (self.compare)(before, rows)
    }
}

impl<T: 'static> futures_core::Stream for Diffs<T> {
    type Item = Result<Diff<T>>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.get_mut().poll_diff(cx)
    }
}

impl<T> fmt::Debug for Diffs<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diffs").finish_non_exhaustive()
    }
}
