//! The feed of committed row changes, as a program holds it.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::call::Call;
use super::database::Database;
use super::executor::IntoTarget;
use crate::connection::Inbox;
use crate::deps::RowChange;
use crate::driver::engine::Engine;

/// The row changes of each commit, in order; see [`Database::row_changes`]. It keeps its database
/// open, and ends once that has been closed and every commit has been taken.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut feed = db.row_changes(["users"]).await?;
/// resq::query!("INSERT INTO users (name) VALUES ('Ada'), ('Bea')").execute(&db).await?;
/// resq::query!("DELETE FROM users WHERE name = 'Ada'").execute(&db).await?;
/// db.close().await?;
///
/// let mut sizes = Vec::new();
/// while let Some(commit) = feed.next().await {
///     sizes.push(commit.len());
/// }
/// assert_eq!(sizes, [2, 1]);
/// # Ok(()) }
/// ```
///
/// No item is an error. Where the feed cannot be exact, it says [`RowChange::ReadAgain`].
#[must_use = "a feed ends when it is dropped"]
pub struct RowChanges {
    inbox: Arc<Inbox>,
    engine: Arc<Engine>,
}

impl Database {
    /// Opens a feed of the rows that later commits insert, update or delete in `tables`. The call
    /// waits for its turn among the writes. [Row changes](manual/row_changes/index.html) is the
    /// guide.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// use resq::{RowChange, Value};
    ///
    /// let mut feed = db.row_changes(["users"]).await?;
    /// resq::query!("INSERT INTO users (id, name) VALUES (7, 'Ada')").execute(&db).await?;
    /// let inserted = RowChange::Inserted { table: "users".into(), key: vec![Value::Integer(7)] };
    /// assert_eq!(feed.next().await.unwrap(), [inserted]);
    /// # Ok(()) }
    /// ```
    ///
    /// Each item holds one commit's changes, in order. Writes that were queued together may share a
    /// commit, and so an item. Changes made by triggers, cascades, upserts, REPLACE, scripts and
    /// `with_connection` appear. A statement, savepoint or transaction that was rolled back never
    /// does.
    ///
    /// # Errors
    ///
    /// It fails with [`Misuse`](crate::ErrorKind::Misuse) if a name is not that of an ordinary
    /// table in the main file, with a key of at most 16 columns.
    ///
    /// # Limits
    ///
    /// - The feed follows tables by name. After one is dropped or renamed, it says
    ///   [`RowChange::ReadAgain`] once, and goes on when a table has that name again.
    /// - It works through TEMP triggers on the writer, which slow writes to those tables and leave
    ///   the file untouched. While they exist, a column of a key or of a unique index cannot be
    ///   dropped.
    /// - Triggers do not see SQLite's incremental blob writes.
    pub fn row_changes(
        &self,
        tables: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Call<'static, RowChanges> {
        let tables = tables
            .into_iter()
            .map(|name| name.as_ref().to_owned())
            .collect();
        let opening =
            (self.into_target()).exclusive("row_changes", |writer| writer.follow_rows(tables));
        let engine = Arc::clone(&self.engine);
        Call::steps(async move {
            let inbox = opening.await?;
            engine.streams.add_row_feed()?;
            Ok(RowChanges { inbox, engine })
        })
    }
}

impl RowChanges {
    /// The changes of the next commit, of which there is at least one. They are here by the time
    /// that the write returns. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Vec<RowChange>> {
        poll_fn(|cx| self.inbox.poll(cx.waker())).await
    }

    /// [`next`](Self::next) for a program with no async runtime.
    ///
    /// ```
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
    /// let mut feed = db.row_changes(["teams"]).wait()?;
    /// resq::query!("INSERT INTO teams (name) VALUES ('red')").execute(&db).wait()?;
    /// assert_eq!(feed.blocking_next().unwrap()[0].table(), "teams");
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn blocking_next(&mut self) -> Option<Vec<RowChange>> {
        crate::driver::thread::block_on(self.next())
    }
}

impl futures_core::Stream for RowChanges {
    type Item = Vec<RowChange>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.inbox.poll(cx.waker())
    }
}

impl Drop for RowChanges {
    fn drop(&mut self) {
        self.engine.streams.remove_row_feed();
    }
}

impl fmt::Debug for RowChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowChanges").finish_non_exhaustive()
    }
}
