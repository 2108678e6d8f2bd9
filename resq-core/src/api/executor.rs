//! What a query can run on.

use super::call::Call;
use super::query::{Query, batch};
use super::target::Target;
use super::transaction::Transaction;
use crate::connection::Done;
use crate::error::Error;

/// Where a query runs: [`&Database`](crate::Database), [`&mut Transaction`](crate::Transaction)
/// or [`&mut Snapshot`](crate::Snapshot).
///
/// A function that takes `impl Executor<'_>` serves all three. To run several queries, take it as
/// `mut on` and pass `&mut on` to each. You cannot implement this trait for a type of your own.
///
/// ```
/// use resq::{Executor, query};
///
/// async fn found_team(mut on: impl Executor<'_>, name: &str, founder: &str) -> resq::Result<()> {
///     let mut tx = on.begin().await?;
///     let team = query!(i64, "INSERT INTO teams (name) VALUES (:name) RETURNING id");
///     let team = team.fetch_one(&mut tx).await?;
///     query!("INSERT INTO users (name, team) VALUES (:founder, :team)").execute(&mut tx).await?;
///     tx.commit().await
/// }
///
/// async fn sizes(mut on: impl Executor<'_>) -> resq::Result<(i64, i64)> {
///     let teams = query!(i64, "SELECT count(*) FROM teams").fetch_one(&mut on).await?;
///     let users = query!(i64, "SELECT count(*) FROM users").fetch_one(&mut on).await?;
///     Ok((teams, users))
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// found_team(&db, "red", "Ada").await?; // a transaction of its own
/// db.transaction(async |tx| found_team(tx, "blue", "Bo").await).await?; // nested in this one
/// assert_eq!(sizes(&mut db.snapshot().await?).await?, (2, 2));
/// # Ok(()) }
/// ```
///
/// # Transactions on an executor
///
/// A value of type `impl Executor<'_>` has three methods, which need no import.
///
/// | Method | Does the same as |
/// |---|---|
/// | `on.begin()` | [`Database::begin`](crate::Database::begin) or [`Transaction::begin`] |
/// | `on.transaction(work)` | [`Database::transaction`](crate::Database::transaction) or [`Transaction::transaction`] |
/// | `on.batch(queries)` | [`Database::batch`](crate::Database::batch) or [`Transaction::batch`] |
///
/// # Errors
///
/// A transaction that begins on a snapshot reads that snapshot. A write there fails with
/// [`Misuse`](crate::ErrorKind::Misuse).
#[diagnostic::on_unimplemented(
    message = "a query cannot run on `{Self}`",
    label = "expected `&db`, `&mut tx` or `&mut snapshot`"
)]
pub trait Executor<'a>: IntoTarget<'a> + Handle {}

/// Gives up an executor for one call, which lasts for `'a`.
pub trait IntoTarget<'a> {
    fn into_target(self) -> Target<'a>;
}

/// Something that stays usable after a call on it.
///
/// Programs cannot import this trait, so its methods are found only through an `Executor` bound.
/// On `Executor` itself they would hide `Database::begin` from a caller with a `&Arc<Database>`.
pub trait Handle: Send + Sized {
    fn as_target(&self) -> Target<'_>;

    /// Starts a transaction, or one nested in this one.
    fn begin(&mut self) -> Call<'_, Transaction<'_>> {
        Transaction::begin_on(Self::as_target(self))
    }

    /// Runs `work` in a transaction, or in one nested in this one.
    fn transaction<T, E>(
        &mut self,
        work: impl AsyncFnOnce(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Call<'_, T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        super::closure::transaction(Self::as_target(self), work)
    }

    /// Runs every query, or none.
    fn batch<T: 'static>(
        &mut self,
        queries: impl IntoIterator<Item = impl Into<Query<T>>>,
    ) -> Call<'_, Done> {
        batch(self, queries)
    }
}

#[diagnostic::do_not_recommend]
impl<'a, H: Handle> Executor<'a> for &'a mut H {}

impl<'a, H: Handle> IntoTarget<'a> for &'a mut H {
    #[inline]
    fn into_target(self) -> Target<'a> {
        H::as_target(self)
    }
}

impl<H: Handle> Handle for &mut H {
    #[inline]
    fn as_target(&self) -> Target<'_> {
        H::as_target(self)
    }
}
