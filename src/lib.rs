//! SQLite for Rust: plain SQL checked at compile time, typed rows and live results.

pub use resq_core::*;
