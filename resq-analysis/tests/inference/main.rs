//! Type inference, checked against SQLite itself.

mod cases;
mod schema;
mod shop;
