//! SQLite for Rust: plain SQL checked at compile time, typed rows and live results.
//!
//! New to resq? Start with the [tutorial](manual::tutorial). The [manual] has a page for each topic.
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
//! types, and `sqlcipher` adds encryption.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod derives;
mod macros;
#[cfg(doc)]
pub mod manual;

pub use derives::{Row, Value, table};
pub use resq_core::*;

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_core::__private::*;
    pub use resq_macros::{encodings, for_column, migrations, query, schema, stream};
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
