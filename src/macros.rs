//! The macros. Each passes `$crate` on, so generated code finds resq under any name.

/// A statement that SQLite has checked against the crate's schema at compile time.
///
/// ```text
/// query!([schema = "name",] [RowType,] "SQL" | file = "path.sql" [, argument]* [, name = argument]*)
/// ```
///
/// It gives a [`Query`](crate::Query), which owns copies of its arguments and does nothing until
/// it is run.
///
/// ```
/// # async fn example(db: &resq::Database) -> resq::Result<()> {
/// use resq::query;
///
/// // `:name` captures a variable, as `format!` does.
/// let name = "Ada";
/// query!("INSERT INTO users (name) VALUES (:name)").execute(db).await?;
///
/// // With no row type, each column is a field of a generated struct.
/// for user in query!("SELECT id, name FROM users WHERE id > ?", 10).fetch_all(db).await? {
///     println!("{} {}", user.id, user.name);
/// }
///
/// // A row type is a single value, a tuple, or a struct that derives `Row`.
/// let count = query!(i64, "SELECT count(*) FROM users").fetch_one(db).await?;
/// # Ok(()) }
/// ```
///
/// # What it adds to SQL
///
/// | Spelling | Meaning |
/// |---|---|
/// | `?`, `?1` | An argument, by position. |
/// | `:name` | The argument `name = ...`, or else the variable `name`. |
/// | `IN (:ids)` | A placeholder alone in `IN (...)` takes a list of any length. |
/// | `WHERE {team = :team}` | An optional filter: `team` is an `Option`, and `None` drops it. |
/// | `WHERE {team IS NULL IF :flag}` | The same, switched by a `bool`. |
/// | `SET {name = :name}` | An optional assignment. With every one dropped, nothing is written. |
/// | `{name}` | The fragment of that name under `[fragments]` in `resq.toml`. |
/// | `ORDER BY {order}` | A sort order: `order` is a `match` or an `if` over string literals. |
/// | `{SELECT ...} AS name` | A `Vec` of children for each row. |
/// | `AS "n!"`, `AS "n?"`, `AS "n: u32"` | The column is never NULL, can be NULL, or is a `u32`. |
///
/// ```
/// # async fn example(db: &resq::Database) -> resq::Result<()> {
/// # enum Sort { Name, Newest }
/// # let (sort, team) = (Sort::Name, Some(7));
/// let hidden = [1, 2, 3];
/// let users = resq::query!(
///     "SELECT id, name FROM users WHERE id NOT IN (:hidden) AND {team = :team} ORDER BY {order}",
///     order = match sort {
///         Sort::Name => "name, id",
///         Sort::Newest => "id DESC",
///     },
/// )
/// .fetch_all(db)
/// .await?;
/// # Ok(()) }
/// ```
///
/// # The schema
///
/// It is what the files `migrations/NNNN_name.sql` beside the crate's `Cargo.toml` create. A
/// `resq.toml` there can name another folder, one `.sql` file or an existing database, and more
/// schemas for `schema = "name"` to select. The path of `file = "..."` starts there too.
#[macro_export]
macro_rules! query {
    ($($input:tt)*) => {
        $crate::__private::query!($crate, $($input)*)
    };
}

/// A checked SELECT whose result is delivered again whenever a commit changes it.
///
/// It takes everything that [`query!`] does, and gives a [`LiveQuery`](crate::LiveQuery). A
/// statement that writes is a compile error.
///
/// ```
/// # async fn example(db: &resq::Database) -> resq::Result<()> {
/// let mut names = resq::stream!(String, "SELECT name FROM users WHERE team = ?", 7).subscribe(db);
/// while let Some(names) = names.next().await {
///     println!("{:?}", names?);
/// }
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! stream {
    ($($input:tt)*) => {
        $crate::__private::stream!($crate, $($input)*)
    };
}

/// Embeds the crate's migrations, as [`Migrations`](crate::Migrations) to apply when a database
/// opens.
///
/// They are the files `migrations/NNNN_name.sql` beside the crate's `Cargo.toml`, or those of the
/// folder that `resq.toml` names. `migrations!(schema = "name")` embeds those of another schema. A
/// migration that fails on an empty database is a compile error.
///
/// ```no_run
/// # async fn example() -> resq::Result<()> {
/// let db = resq::Database::builder().migrations(resq::migrations!()).open("app.db").await?;
/// # Ok(()) }
/// ```
///
/// Editing a migration rebuilds the crate, but Cargo does not notice a new file. A debug build
/// that lacks one refuses to open the database, and says so. To make Cargo notice, give the
/// crate a `build.rs` whose `main` does this:
///
/// ```no_run
/// println!("cargo::rerun-if-changed=migrations");
/// ```
#[macro_export]
macro_rules! migrations {
    ($($input:tt)*) => {
        $crate::__private::migrations!($crate, $($input)*)
    };
}

/// The [`Encodings`](crate::Encodings) that `resq.toml` states, for run-time SQL to follow.
///
/// [`migrations!`] brings them along, so only a database that is opened without it needs this.
/// `encodings!(schema = "name")` gives those of another schema. A mistake in `resq.toml` is a
/// compile error.
///
/// ```
/// let db = resq::Database::builder().encodings(resq::encodings!()).open_temporary().wait()?;
/// # Ok::<(), resq::Error>(())
/// ```
#[macro_export]
macro_rules! encodings {
    ($($input:tt)*) => {
        $crate::__private::encodings!($crate, $($input)*)
    };
}

/// Gives an argument of run-time SQL the form that a column stores, as `query!` would.
///
/// It matters for times, UUIDs, JSON and decimals. `schema = "name"` can come first. An unknown
/// column is a compile error, but the value's type is not checked against it.
///
/// ```
/// use resq::{Database, for_column, sql};
///
/// let db = Database::open_temporary().wait()?;
/// let at = jiff::Timestamp::from_second(1_700_000_000).unwrap();
/// // An INTEGER column holds Unix seconds.
/// let bound = sql("SELECT ?").bind(for_column!("posts.id", at));
/// assert_eq!(bound.fetch_one::<i64>(&db).wait()?, 1_700_000_000);
/// # Ok::<(), resq::Error>(())
/// ```
#[macro_export]
macro_rules! for_column {
    ($($input:tt)*) => {
        $crate::__private::for_column!($crate, $($input)*)
    };
}

/// Embeds the crate's schema and the types of its columns, as a [`Schema`](crate::Schema) to
/// [check](crate::Database::check) a database against.
///
/// `schema!(schema = "name")` embeds another schema. Every type that `resq.toml` maps must be in
/// reach and implement [`Decode`](crate::Decode), or it does not compile.
///
/// ```
/// let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().wait()?;
/// assert_eq!(db.check(resq::schema!()).wait()?, []);
/// # Ok::<(), resq::Error>(())
/// ```
#[macro_export]
macro_rules! schema {
    ($($input:tt)*) => {
        $crate::__private::schema!($crate, $($input)*)
    };
}
