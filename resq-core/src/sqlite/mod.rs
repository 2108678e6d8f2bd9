//! Safe wrappers over SQLite's C interface. All of resq's `unsafe` code is in this module.
#![allow(unsafe_code)]

mod cursor;
mod list;
mod statement;

pub use cursor::Cursor;
pub(crate) use list::register_list_function;
pub(crate) use statement::{Bound, Statement};
