//! SQLite for Rust: plain SQL checked at compile time, typed rows and live results.

mod derives;
mod macros;

pub use derives::{Row, Value};
pub use resq_core::*;

/// What generated code uses. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use resq_core::__private::*;
    pub use resq_macros::{migrations, query, stream};
}

#[cfg(doctest)]
#[doc = include_str!("../docs/queries.md")]
mod queries_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/migrations.md")]
mod migrations_page {}

#[cfg(doctest)]
#[doc = include_str!("../docs/rows.md")]
mod rows_page {}
