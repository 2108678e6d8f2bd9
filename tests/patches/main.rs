//! Maintained streams: patched to just what a fresh query gives, and really patched.

/// `stream!` on this binary's schema.
macro_rules! live {
    ($($input:tt)*) => { resq::stream!(schema = "patches", $($input)*) };
}

mod differential;
mod fixture;
mod forms;
mod limits;
mod shapes;
mod traps;

const SCHEMA: &str = include_str!("schema.sql");
