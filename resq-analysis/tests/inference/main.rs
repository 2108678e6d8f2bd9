//! Type inference, checked against SQLite itself.

mod binding;
mod cases;
mod extremes;
mod generator;
mod mappings;
mod schema;
mod shop;
mod soundness;
mod sources;
