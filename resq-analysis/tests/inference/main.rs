//! Type inference, checked against SQLite itself.
//!
//! `cases` checks queries against their model-labelled types, and runs them. `soundness` runs
//! generated statements on data full of NULLs, and asserts that no value contradicts its type.

mod binding;
mod cases;
mod extremes;
mod generator;
mod mappings;
mod schema;
mod shop;
mod soundness;
mod sources;
