//! SQLite for Rust: plain SQL checked at compile time, typed rows and live results.
//!
//! Put your schema in `migrations/0001_name.sql`, beside `Cargo.toml`. The macros check each query
//! against it, and [`migrations!`] applies it when the database opens.
//!
//! ```
//! use resq::{Database, query, stream};
//!
//! # #[tokio::main] async fn main() -> resq::Result<()> {
//! let db = Database::builder().migrations(resq::migrations!()).open_temporary().await?;
//!
//! let name = "Ada";
//! query!("INSERT INTO users (name) VALUES (:name)").execute(&db).await?;
//!
//! let mut names = stream!(String, "SELECT name FROM users").subscribe(&db);
//! assert_eq!(names.next().await.unwrap()?, ["Ada"]);
//! # db.close().await }
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Open a file | [`Database`], [`Builder`] |
//! | Run SQL | [`query!`] and [`Query`], or [`sql`] for text known only at run time |
//! | Follow a result | [`stream!`], [`LiveQuery`], [`Subscription`] |
//! | Group statements | [`Database::transaction`], [`Transaction`], [`Snapshot`], [`Executor`] |
//! | Use a table as a struct | [`macro@table`], [`Table`] |
//! | Read into your own types | [`derive@Row`], [`derive@Value`], [`Json`] |
//! | Do without an async runtime | [`Call::wait`] |
//! | Handle a failure | [`Error`], [`ErrorKind`] |
//!
//! The Cargo features `uuid`, `jiff`, `chrono`, `time`, `rust_decimal` and `url` add those crates'
//! types, and `sqlcipher` adds encryption. The package's `docs` folder holds the manual.

mod derives;
mod macros;

pub use derives::{Row, Value, table};
pub use resq_core::*;

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_core::__private::*;
    pub use resq_macros::{encodings, for_column, migrations, query, schema, stream};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
mod tutorial_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/queries.md")]
mod queries_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/run-time-sql.md")]
mod run_time_sql_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/tables.md")]
mod tables_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/transactions.md")]
mod transactions_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes/paging.md")]
mod paging_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes/testing.md")]
mod testing_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/streams.md")]
mod streams_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/maintained-streams.md")]
mod maintained_streams_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes/user-interfaces.md")]
mod interfaces_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/row-changes.md")]
mod row_changes_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/migrations.md")]
mod migrations_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/rows.md")]
mod rows_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/values.md")]
mod values_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/types.md")]
mod types_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/coming-from-sqlx.md")]
mod coming_from_sqlx_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/coming-from-diesel.md")]
mod coming_from_diesel_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/coming-from-rusqlite.md")]
mod coming_from_rusqlite_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/command.md")]
mod command_page {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}

#[cfg(doctest)]
#[doc = include_str!("../docs/production.md")]
mod production_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/encryption.md")]
mod encryption_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/replication.md")]
mod replication_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes/sync.md")]
mod sync_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/recipes/axum.md")]
mod axum_page {}
