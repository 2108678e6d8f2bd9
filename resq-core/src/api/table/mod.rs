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

/// The methods of a struct that stands for a table. [`#[resq::table]`](attr.table.html) implements it,
/// and so does `#[derive(Row)]` with `#[resq(table = "...")]`.
///
/// ```
/// use resq::Table;
///
/// #[resq::table("users")]
/// #[derive(Debug, Clone, PartialEq)]
/// struct User;
///
/// #[derive(resq::Row)]
/// #[resq(table = "users", returns = User)]
/// struct NewUser<'a> { name: &'a str }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let mut user = NewUser { name: "Ada" }.insert(&db).await?; // as stored, with its id
/// user.email = Some("ada@example.org".into());
/// user.update(&db).await?;
/// assert_eq!(User::find(&db, user.id).await?, Some(user.clone()));
///
/// user.delete(&db).await?;
/// assert_eq!(User::count(&db).await?, 0);
/// # Ok(()) }
/// ```
///
/// [Tables](manual/tables/index.html) in the manual is the introduction.
///
/// # Methods on the struct itself
///
/// Besides the methods of this trait, the struct gets these, which need no import. Here `on` is any
/// [`Executor`]. A `key` is the primary key, owned or borrowed. A key of several columns is a tuple,
/// in the order of the key's declaration.
///
/// | Method | Gives |
/// |---|---|
/// | `T::find(on, key)` | `Option<T>` |
/// | `T::all(on)` | `Vec<T>`, in the order of the key |
/// | `T::live_find(&db, key)`, `T::live_all(&db)` | A [`Subscription`] to the same. `T` must be `PartialEq`, and for `live_find` also `Clone`. |
/// | `row.insert(on)` | The stored row |
/// | `row.upsert(on)` | The stored row. It updates a row of that key in place. A clash on another UNIQUE column is an error. |
/// | `row.update(on)`, `row.delete(on)` | `()`, or an error of kind [`NoRows`](crate::ErrorKind::NoRows) |
/// | `T::insert_all(on, rows)` | [`Done`]. It takes any iterator, and writes nothing if one row fails. |
/// | `T::insert_all_returning(on, rows)` | The stored rows, likewise |
///
/// # Errors
///
/// Every method can fail [as any query can](crate::Query#errors). The live forms give that error as
/// an item.
///
/// # What does not compile
///
/// A call does not compile if the struct lacks a field that it needs. Finding, updating and deleting
/// need the key. Inserting needs each NOT NULL column that has no default. Upserting needs both.
///
/// A table's struct cannot use `flatten`, nested rows or type parameters. The struct of a view has
/// only `all`, `count` and their live forms.
///
/// # Options
///
/// These follow the table's name, in either spelling. `schema = "name"` looks for the table in
/// another schema of `resq.toml`.
///
/// ## Structs for inserting
///
/// `returns = User` makes a struct that is only inserted or upserted, and whose methods give the stored
/// row as a `User`. It can borrow, and it needs no fields for what the table fills in.
///
/// Or use one struct with `id: Option<i64>` for an INTEGER PRIMARY KEY. `None` then lets SQLite choose
/// the id. In any other key, `None` is an error.
///
/// ## Patches
///
/// `patch = Name` declares a struct with an `Option` for each field that an update sets. It is
/// `Default`, and attributes can stand before its name. Its method `apply(on, key)` writes the fields
/// that are `Some`, and gives the row as it is then stored.
///
/// ```
/// #[resq::table("users", patch = #[derive(Debug)] UserPatch)]
/// struct User;
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let patch = UserPatch { team: Some(None), ..Default::default() };
/// let user = patch.apply(&db, 1).await?;
/// assert_eq!((user.name.as_str(), user.team), ("Ada", None));
/// # Ok(()) }
/// ```
///
/// An empty patch writes nothing, and still gives the row. A missing row is an error of kind
/// [`NoRows`](crate::ErrorKind::NoRows). With serde's derives, a missing key is `None`, and `null` is
/// `Some(None)`. To keep a column out of a client's reach, declare the patch on a struct that omits it.
///
/// ## Unique keys
///
/// `unique(email)` names the fields of a UNIQUE constraint or index, and can be repeated. It adds
/// `find_by_email`, `live_find_by_email`, `upsert_by_email` and `upsert_all_by_email`. For
/// `unique(team, name)` the names end in `_by_team_and_name`, and the key is a tuple.
///
/// ```
/// #[resq::table("users", unique(email))]
/// struct User;
///
/// #[resq::table("users", returns = User, unique(email))]
/// struct NewUser;
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let ada = NewUser { name: "Ada".into(), email: Some("ada@example.org".into()), team: None };
/// let id = ada.upsert_by_email(&db).await?.id;
/// assert_eq!(User::find_by_email(&db, "ada@example.org").await?.unwrap().id, id);
/// # Ok(()) }
/// ```
///
/// These methods follow the index's collation, and see only the rows that a partial index covers. An
/// upsert leaves the primary key of an existing row as it is.
///
/// ## Versions
///
/// `version = field` refuses to write a row that has changed since it was read, with an error of kind
/// [`StaleVersion`](crate::ErrorKind::StaleVersion). `update` then gives the stored row, which has the next
/// version.
///
/// ```
/// #[derive(resq::Row, Debug)]
/// #[resq(table = "pages", version = revision)]
/// # #[resq(schema = "wiki")]
/// struct Page { id: i64, title: String, revision: i64 }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// # db.execute_script("CREATE TABLE pages (id INTEGER PRIMARY KEY, title, revision); INSERT INTO pages VALUES (1, '', 1)").await?;
/// let read = Page::find(&db, 1).await?.unwrap();
/// let saved = read.update(&db).await?;
/// assert_eq!(saved.revision, read.revision + 1);
///
/// let again = read.update(&db).await;
/// assert_eq!(again.unwrap_err().kind(), resq::ErrorKind::StaleVersion);
/// # Ok(()) }
/// ```
///
/// `update`, `delete` and [`update_changed`](Self::update_changed) check the version, and a patch
/// checks it if its version field is `Some`. Upserts and deletes by key do not check it.
///
/// Each update and upsert of a struct with the option adds one to the version. A struct with `returns`
/// that can upsert must have the option too, but needs no field for it. Any other write leaves the
/// version alone, unless [a trigger](manual/tables/index.html#versions) counts for it.
///
/// # How the schema takes part
///
/// - Generated columns are read and never written.
/// - A key needs no `Option`, even where SQLite lets it be NULL, as in `code TEXT PRIMARY KEY`. Reading
///   a NULL key is an error.
/// - The stored row comes from RETURNING, which does not show what AFTER triggers change.
/// - An update or a delete succeeds if a trigger ends it with `RAISE(IGNORE)`, as a soft delete does.
/// - With `ON CONFLICT REPLACE` in the schema, a write deletes the row that is in its way.
/// - With `ON CONFLICT IGNORE`, a skipped update is a [`ConstraintViolation`](crate::ErrorKind::ConstraintViolation),
///   and a skipped insert or upsert is [`NoRows`](crate::ErrorKind::NoRows). The bulk methods go on
///   without that row.
pub trait Table: Sealed + Sized {
    /// The number of rows.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// assert_eq!(User::count(&db).await?, 2);
    /// # Ok(()) }
    /// ```
    fn count<'a>(on: impl Executor<'a>) -> Call<'a, u64>
    where
        Self: Counted,
    {
        Self::count_query().into_query().fetch_one(on)
    }

    /// What [`count`](Self::count) gives, now and after each change to it.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut count = User::live_count(&db);
    /// User::delete_by_key(&db, 2).await?;
    /// assert_eq!(count.fresh().await?, 1);
    /// # Ok(()) }
    /// ```
    fn live_count(db: &Database) -> Subscription<u64>
    where
        Self: Counted,
    {
        Self::count_query().one().subscribe(db)
    }

    /// Whether a row has this primary key.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// assert!(User::exists(&db, 1).await?);
    /// assert!(!User::exists(&db, 99).await?);
    /// # Ok(()) }
    /// ```
    fn exists<'a, K>(on: impl Executor<'a>, key: K) -> Call<'a, bool>
    where
        Self: KeyedBy<K>,
    {
        exists::<Self, K>(&key).into_query().fetch_one(on)
    }

    /// What [`exists`](Self::exists) gives, now and after each change to it.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut exists = User::live_exists(&db, 2);
    /// assert!(exists.fresh().await?);
    /// User::delete_by_key(&db, 2).await?;
    /// assert!(!exists.fresh().await?);
    /// # Ok(()) }
    /// ```
    fn live_exists<K>(db: &Database, key: K) -> Subscription<bool>
    where
        Self: KeyedBy<K>,
    {
        exists::<Self, K>(&key).one().subscribe(db)
    }

    /// At most `limit` rows in the order of the primary key, starting behind the key `after`.
    ///
    /// Pass `None` for the first page, and the key of a page's last row for the next. That key is
    /// owned, and its row need not exist any more. A late page costs no more than the first.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let first = User::page(&db, None, 1).await?;
    /// let second = User::page(&db, Some(first[0].id), 1).await?;
    /// assert_eq!((first[0].id, second[0].id), (1, 2));
    /// # Ok(()) }
    /// ```
    fn page<'a, K>(on: impl Executor<'a>, after: Option<K>, limit: usize) -> Call<'a, Vec<Self>>
    where
        Self: PagedBy<K>,
    {
        page::<Self, K>(after, limit).into_query().fetch_all(on)
    }

    /// What [`page`](Self::page) gives, now and after each change to it.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] #[derive(PartialEq)] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let mut first = User::live_page(&db, None, 1);
    /// User::delete_by_key(&db, 1).await?;
    /// assert_eq!(first.fresh().await?[0].id, 2);
    /// # Ok(()) }
    /// ```
    fn live_page<K>(db: &Database, after: Option<K>, limit: usize) -> Subscription<Rows<Self>>
    where
        Self: PagedBy<K> + PartialEq + Sync,
    {
        page::<Self, K>(after, limit).subscribe(db)
    }

    /// Writes only the fields that differ from `original`, and gives the row as it is then stored.
    ///
    /// Changes that others have made to its other fields are kept. If no field differs, nothing is
    /// written.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] #[derive(Clone)] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let original = User::find(&db, 1).await?.unwrap();
    /// resq::query!("UPDATE users SET team = NULL").execute(&db).await?; // someone else's edit
    ///
    /// let edited = User { name: "Ada L.".into(), ..original.clone() };
    /// let stored = edited.update_changed(&db, &original).await?;
    /// assert_eq!((stored.name.as_str(), stored.team), ("Ada L.", None));
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// - [`NoRows`](crate::ErrorKind::NoRows) if the row is gone.
    /// - [`StaleVersion`](crate::ErrorKind::StaleVersion) if the struct has a `version`, and either
    ///   value's differs from the stored one.
    /// - [`Misuse`](crate::ErrorKind::Misuse) if the two values have different primary keys.
    fn update_changed<'a>(&self, on: impl Executor<'a>, original: &Self) -> Call<'a, Self>
    where
        Self: Keyed,
    {
        writes::update_changed(on, self, original)
    }

    /// Inserts each of `rows`, or updates the row that has its primary key.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("teams")] struct Team;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// let teams = [Team { id: 1, name: "crimson".into() }, Team { id: 2, name: "blue".into() }];
    /// Team::upsert_all(&db, &teams).await?;
    /// assert_eq!(Team::count(&db).await?, 2);
    /// assert_eq!(Team::find(&db, 1).await?.unwrap().name, "crimson");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If one row fails, as on another UNIQUE column, none is written.
    fn upsert_all<'a>(
        on: impl Executor<'a>,
        rows: impl IntoIterator<Item: Borrow<Self>>,
    ) -> Call<'a, Done>
    where
        Self: Upserted,
    {
        batch(on, rows.into_iter().map(|row| row.borrow().upsert_query()))
    }

    /// Deletes the row that has this primary key, whatever its version.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// User::delete_by_key(&db, 2).await?;
    /// let again = User::delete_by_key(&db, 2).await;
    /// assert_eq!(again.unwrap_err().kind(), resq::ErrorKind::NoRows);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NoRows`](crate::ErrorKind::NoRows) if no row has that key.
    fn delete_by_key<'a, K>(on: impl Executor<'a>, key: K) -> Call<'a, ()>
    where
        Self: KeyedBy<K>,
    {
        Self::with_key(&key, |key| writes::delete_key::<Self>(on, key, None))
    }

    /// Deletes the rows that have these primary keys. A key that no row has is passed over.
    ///
    /// ```
    /// # use resq::Table;
    /// # #[resq::table("users")] struct User;
    /// # #[tokio::main] async fn main() -> resq::Result<()> {
    /// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
    /// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
    /// assert_eq!(User::delete_by_keys(&db, [1, 2, 99]).await?.rows_affected, 2);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If one row cannot be deleted, as when a foreign key refers to it, none is.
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
