//! The macros. Each passes `$crate` on, so generated code finds resq under any name.

mod query;

/// A checked SELECT whose result is delivered again whenever a commit changes it.
///
/// It takes what [`query!`](crate::query!) does, and gives a [`LiveQuery`](crate::LiveQuery) to
/// subscribe to.
/// [Streams](manual/streams/index.html) in the manual is the introduction.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// let mut names = resq::stream!(String, "SELECT name FROM users WHERE team = ? ORDER BY id", 1).subscribe(&db);
/// assert_eq!(names.next().await.unwrap()?, ["Ada"]);
///
/// resq::query!("UPDATE users SET team = 1 WHERE name = 'Bo'").execute(&db).await?;
/// assert_eq!(names.next().await.unwrap()?, ["Ada", "Bo"]);
/// # Ok(()) }
/// ```
///
/// # What does not compile
///
/// Whatever `query!` refuses, and a statement that writes. To subscribe, the row type must be
/// `PartialEq`, so that resq can tell whether the result has changed.
///
/// ```compile_fail
/// let deleted = resq::stream!("DELETE FROM users RETURNING id");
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
/// folder that `resq.toml` names. `migrations!(schema = "name")` embeds those of another schema.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// assert_eq!(resq::query!(i64, "SELECT count(*) FROM users").fetch_one(&db).await?, 0);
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
///
/// # What does not compile
///
/// A migration that fails on an empty database, and a schema that comes from a `sql_file` or a
/// `database` instead of from migrations.
#[macro_export]
macro_rules! migrations {
    ($($input:tt)*) => {
        $crate::__private::migrations!($crate, $($input)*)
    };
}

/// The [`Encodings`](crate::Encodings) that `resq.toml` states, for run-time SQL to follow.
///
/// [`migrations!`] brings them along, so only a database that is opened without it needs this.
/// `encodings!(schema = "name")` gives those of another schema.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// // In resq.toml, this schema has `encodings = "sqlx"`.
/// let encodings = resq::encodings!(schema = "encodings_sqlx");
/// let db = resq::Database::builder().encodings(encodings).open_temporary().await?;
///
/// let stored: String = resq::sql("SELECT ?").bind(jiff::Timestamp::UNIX_EPOCH).fetch_one(&db).await?;
/// assert_eq!(stored, "1970-01-01T00:00:00+00:00");
/// # Ok(()) }
/// ```
///
/// A mistake in `resq.toml` is a compile error.
#[macro_export]
macro_rules! encodings {
    ($($input:tt)*) => {
        $crate::__private::encodings!($crate, $($input)*)
    };
}

/// Gives an argument of run-time SQL the form that a column stores, as `query!` would.
///
/// It matters for times, UUIDs, JSON and decimals, which have several
/// [encodings](crate::Encodings). `schema = "name"` can come first.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// # db.execute_script("INSERT INTO teams VALUES (1, 'red'); INSERT INTO users VALUES (1, 'Ada', NULL, 1), (2, 'Bo', NULL, NULL)").await?;
/// # db.execute_script("INSERT INTO posts (author, title, created_at) VALUES (1, 'first', '1970-01-01 00:00:00')").await?;
/// use resq::{for_column, sql};
///
/// let at = jiff::Timestamp::UNIX_EPOCH;
/// let title = sql("SELECT title FROM posts WHERE created_at = ?").bind(for_column!("posts.created_at", at));
/// assert_eq!(title.fetch_one::<String>(&db).await?, "first");
///
/// // For an INTEGER column, the same time is bound as Unix seconds.
/// let seconds = sql("SELECT ?").bind(for_column!("posts.id", at));
/// assert_eq!(seconds.fetch_one::<i64>(&db).await?, 0);
/// # Ok(()) }
/// ```
///
/// An unknown column is a compile error. The value's type is not checked against the column.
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
