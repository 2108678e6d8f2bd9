//! Rows handed over in chunks, so that a result of any size needs little memory.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use resq_base::StatementKind;
use tokio::sync::mpsc;

use super::Query;
use crate::api::call::Call;
use crate::api::executor::Executor;
use crate::api::target::{Route, lane};
use crate::connection::{Connection, Interrupt};
use crate::driver::pool::{Hold, JobKind, Work};
use crate::driver::thread::block_on;
use crate::error::{Error, Result};
use crate::row::Cursor;

const MOST_ROWS_IN_CHUNK: usize = 512;
/// A chunk ends with the row that takes it past this size.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 2;

/// The rows of [`Query::fetch`], one at a time. It is a `futures_core::Stream`, and also has a
/// [`next`](Self::next) of its own.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let mut ids = resq::query!(i64, "SELECT id FROM users").fetch(&db);
/// let mut sum = 0;
/// while let Some(id) = ids.next().await {
///     sum += id?;
/// }
/// assert_eq!(sum, 3);
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// An error is the last item. Rows are read in chunks of up to 512, and those that come before the
/// error in its chunk are not given.
#[must_use = "a stream does nothing until you read from it"]
pub struct RowStream<'a, T> {
    rows: std::vec::IntoIter<T>,
    chunks: mpsc::Receiver<Vec<T>>,
    /// Gives the last chunk, after it has sent the others.
    reader: Option<Call<'a, Vec<T>>>,
    ending: Option<Result<Vec<T>>>,
}

impl<'a, T: Send + 'static> RowStream<'a, T> {
    pub(super) fn new(query: Query<T>, on: impl Executor<'a>) -> Self {
        let (sender, chunks) = mpsc::channel(CHUNKS_AHEAD);
        let (target, kind) = (on.as_target(), query.request.source.kind());
        let reader = match target.route {
            Route::Pool { engine, session } if kind == StatementKind::Read => {
                let deadline = query.deadline();
                let work = ChunkedRead {
                    query,
                    sender,
                    hold: engine.pool.hold(),
                };
                let lane = (lane(session, kind), target.priority);
                Call::task(engine, lane, JobKind::PacedRead, deadline, work)
            }
            // A write's rows are not given out before it has committed. A closure runs on the
            // thread that reads, so it cannot take rows while the statement is running.
            _ => query.fetch_all(on),
        };
        Self {
            rows: Vec::new().into_iter(),
            chunks,
            reader: Some(reader),
            ending: None,
        }
    }
}

impl<T> RowStream<'_, T> {
    /// The next row, or `None` at the end. Dropping the future loses no row.
    pub async fn next(&mut self) -> Option<Result<T>> {
        poll_fn(|cx| self.poll_row(cx)).await
    }

    /// [`next`](Self::next) for a program with no async runtime. It blocks this thread.
    ///
    /// ```
    /// # let db = resq::Database::open_temporary().wait()?;
    /// let mut numbers = resq::query!(i64, "SELECT 7").fetch(&db);
    /// assert_eq!(numbers.blocking_next().transpose()?, Some(7));
    /// assert!(numbers.blocking_next().is_none());
    /// # Ok::<(), resq::Error>(())
    /// ```
    pub fn blocking_next(&mut self) -> Option<Result<T>> {
        block_on(self.next())
    }

    fn poll_row(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        loop {
            if let Some(row) = self.rows.next() {
                return Poll::Ready(Some(Ok(row)));
            }
            if let Some(Poll::Ready(ending)) =
                self.reader.as_mut().map(|reader| Pin::new(reader).poll(cx))
            {
                (self.reader, self.ending) = (None, Some(ending));
            }
            let chunk = match self.reader {
                Some(_) => match ready!(self.chunks.poll_recv(cx)) {
                    Some(rows) => Some(Ok(rows)),
                    // A write sends no chunks, and `reader` will wake this task.
                    None => return Poll::Pending,
                },
                None => self
                    .chunks
                    .try_recv()
                    .ok()
                    .map(Ok)
                    .or_else(|| self.ending.take()),
            };
            match chunk {
                Some(rows) => self.rows = rows?.into_iter(),
                None => return Poll::Ready(None),
            }
        }
    }
}

impl<T> Unpin for RowStream<'_, T> {}

impl<T> futures_core::Stream for RowStream<'_, T> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        self.get_mut().poll_row(cx)
    }
}

impl<T> fmt::Debug for RowStream<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowStream").finish_non_exhaustive()
    }
}

struct ChunkedRead<T> {
    query: Query<T>,
    sender: mpsc::Sender<Vec<T>>,
    hold: Hold,
}

impl<T: Send + 'static> Work for ChunkedRead<T> {
    type Output = Vec<T>;

    fn label(&self) -> &str {
        self.query.sql()
    }

    fn run(&mut self, connection: &mut Connection) -> Result<Vec<T>> {
        let seat = Arc::clone(connection.interrupt());
        connection.fetch(&self.query.request, |cursor| {
            self.send_chunks(cursor, &seat)
        })
    }
}

impl<T> ChunkedRead<T> {
    fn send_chunks(&self, cursor: &mut Cursor<'_>, seat: &Arc<Interrupt>) -> Result<Vec<T>> {
        let mut limit = 1;
        loop {
            let (rows, _) =
                cursor.measure(CHUNK_BYTES, |cursor| (self.query.read)(cursor, limit))?;
            if cursor.is_done() {
                return Ok(rows);
            }
            limit = MOST_ROWS_IN_CHUNK.min(limit * 4);
            self.hold.pool().stalled(seat, || self.send(rows))?;
        }
    }

    /// Waits for room, unless the stream is dropped or the database closes.
    fn send(&self, rows: Vec<T>) -> Result<()> {
        let (mut sent, mut closed) = (
            pin!(self.sender.send(rows)),
            pin!(self.hold.pool().closed()),
        );
        block_on(poll_fn(|cx| match sent.as_mut().poll(cx) {
            Poll::Ready(sent) => Poll::Ready(sent.map_err(|_| Error::closed())),
            Poll::Pending => closed.as_mut().poll(cx).map(|()| Err(Error::closed())),
        }))
    }
}
