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
#[must_use = "a feed ends when it is dropped"]
pub struct RowChanges {
    inbox: Arc<Inbox>,
    engine: Arc<Engine>,
}

impl Database {
    /// Opens a feed of the rows that later commits insert, update or delete in `tables`.
    ///
    /// Each item holds one commit's changes, in order, with nothing from work that was rolled back.
    /// Where the feed cannot be exact it says [`RowChange::ReadAgain`]: after another connection's
    /// commit, a change of schema, a commit of some 50,000 rows, or when 100,000 changes wait.
    ///
    /// The call waits for its turn among the writes. It fails with
    /// [`ErrorKind::Misuse`](crate::ErrorKind::Misuse) if a name is not that of an ordinary table in
    /// the main file.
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
