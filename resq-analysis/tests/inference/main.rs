//! Type inference, checked against SQLite itself.

mod schema;
