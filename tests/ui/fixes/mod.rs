//! The code of each pinned error, mended as the error suggests. It only has to compile.
//!
//! A module has the name of a folder of cases, and a function the name of a case.
#![allow(dead_code, unused_must_use)]

mod query;
mod rows;
mod tables;
mod values;
