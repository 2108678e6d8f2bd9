//! The methods that every table's struct shares.

pub mod statements;
pub mod writes;

use std::borrow::Borrow;

use self::statements::{Counted, Keyed, KeyedBy, PagedBy, Sealed, Upserted};
use super::call::Call;
use super::database::Database;
use super::executor::Executor;
use super::live_query::LiveQuery;
use super::query::batch;
use super::subscription::Subscription;
use crate::connection::Done;
use crate::row::Rows;

/// More methods for a struct with `#[resq(table = "...")]`. `#[derive(Row)]` implements it.
///
/// A `key` is the primary key, owned or borrowed, as `find` takes it. A key of several columns is
/// a tuple. A method that needs a key does not compile unless the struct has fields for it.
///
/// ```
/// use resq::Table;
///
/// #[derive(resq::Row, Clone)]
/// #[resq(table = "teams")]
/// struct Team { id: i64, name: String }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// Team::upsert_all(&db, (1..=5).map(|id| Team { id, name: format!("team {id}") })).await?;
/// assert_eq!(Team::count(&db).await?, 5);
///
/// let mut count = Team::live_count(&db);
/// Team::delete_by_key(&db, 1).await?;
/// Team::delete_by_keys(&db, [4, 5]).await?;
/// assert!(!Team::exists(&db, 1).await?);
/// assert_eq!(count.fresh().await?, 2);
///
/// let first = Team::page(&db, None, 1).await?;
/// let second = Team::page(&db, Some(first[0].id), 1).await?;
/// assert_eq!((first[0].id, second[0].id), (2, 3));
///
/// let edited = Team { name: "red".into(), ..first[0].clone() };
/// edited.update_changed(&db, &first[0]).await?;
/// # Ok(()) }
/// ```
pub trait Table: Sealed + Sized {
    /// The number of rows.
    fn count<'a>(on: impl Executor<'a>) -> Call<'a, u64>
    where
        Self: Counted,
    {
        Self::count_query().into_query().fetch_one(on)
    }

    /// What [`count`](Self::count) gives, now and after each change to it.
    fn live_count(db: &Database) -> Subscription<u64>
    where
        Self: Counted,
    {
        Self::count_query().one().subscribe(db)
    }

    /// Whether a row has this primary key.
    fn exists<'a, K>(on: impl Executor<'a>, key: K) -> Call<'a, bool>
    where
        Self: KeyedBy<K>,
    {
        exists::<Self, K>(&key).into_query().fetch_one(on)
    }

    /// What [`exists`](Self::exists) gives, now and after each change to it.
    fn live_exists<K>(db: &Database, key: K) -> Subscription<bool>
    where
        Self: KeyedBy<K>,
    {
        exists::<Self, K>(&key).one().subscribe(db)
    }

    /// At most `limit` rows in the order of the primary key, starting behind the key `after`.
    ///
    /// Pass `None` for the first page, and the key of a page's last row for the next. That row
    /// need not exist any more. A late page costs no more than the first.
    fn page<'a, K>(on: impl Executor<'a>, after: Option<K>, limit: usize) -> Call<'a, Vec<Self>>
    where
        Self: PagedBy<K>,
    {
        page::<Self, K>(after, limit).into_query().fetch_all(on)
    }

    /// What [`page`](Self::page) gives, now and after each change to it.
    fn live_page<K>(db: &Database, after: Option<K>, limit: usize) -> Subscription<Rows<Self>>
    where
        Self: PagedBy<K> + PartialEq + Sync,
    {
        page::<Self, K>(after, limit).subscribe(db)
    }

    /// Writes only the fields that differ from `original`, and gives the row as it is then stored,
    /// with any changes that others have made to its other fields. If none differs, nothing is
    /// written.
    ///
    /// # Errors
    ///
    /// [`NoRows`](crate::ErrorKind::NoRows) if the row is gone,
    /// [`StaleVersion`](crate::ErrorKind::StaleVersion) if the struct has a `version` and the
    /// stored one is not that of both values, and [`Misuse`](crate::ErrorKind::Misuse) if the two
    /// have different primary keys.
    fn update_changed<'a>(&self, on: impl Executor<'a>, original: &Self) -> Call<'a, Self>
    where
        Self: Keyed,
    {
        writes::update_changed(on, self, original)
    }

    /// Upserts all of `rows` by their primary keys, or none of them if one fails.
    fn upsert_all<'a>(
        on: impl Executor<'a>,
        rows: impl IntoIterator<Item: Borrow<Self>>,
    ) -> Call<'a, Done>
    where
        Self: Upserted,
    {
        batch(on, rows.into_iter().map(|row| row.borrow().upsert_query()))
    }

    /// Deletes the row that has this primary key, whatever its version. If there is none, the
    /// error's kind is [`NoRows`](crate::ErrorKind::NoRows).
    fn delete_by_key<'a, K>(on: impl Executor<'a>, key: K) -> Call<'a, ()>
    where
        Self: KeyedBy<K>,
    {
        Self::with_key(&key, |key| writes::delete_key::<Self>(on, key, None))
    }

    /// Deletes the rows that have these primary keys, or none of them if one fails. A key that no
    /// row has is passed over.
    fn delete_by_keys<'a, K>(
        on: impl Executor<'a>,
        keys: impl IntoIterator<Item = K>,
    ) -> Call<'a, Done>
    where
        Self: KeyedBy<K>,
    {
        let delete = |key| Self::with_key(&key, |key| Self::delete_query(key, None));
        batch(on, keys.into_iter().map(delete))
    }
}

fn exists<T: KeyedBy<K>, K>(key: &K) -> LiveQuery<bool> {
    T::with_key(key, |key| T::exists_query(key, None))
}

fn page<T: KeyedBy<K>, K>(after: Option<K>, limit: usize) -> LiveQuery<T> {
    let limit = i64::try_from(limit).unwrap_or(i64::MAX);
    match after {
        Some(key) => T::with_key(&key, |key| T::page_query(Some(key), limit)),
        None => T::page_query(None, limit),
    }
}
