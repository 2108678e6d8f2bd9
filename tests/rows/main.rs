//! Rows, value types and the derives.
#![forbid(unsafe_code)]
#![deny(clippy::pedantic)]
#![allow(clippy::float_cmp, reason = "round trips are exact")]

// Before the macro below, since they have other schemas.
mod children;
mod dynamic;
mod mapped;
mod readings;

/// `query!` on this binary's main schema.
macro_rules! query {
    ($($rest:tt)*) => { resq::query!(schema = "rows", $($rest)*) };
}

mod arguments;
mod attributes;
mod dates;
mod documents;
mod forms;
mod functions;
mod json;
mod nested;
mod table_declarations;
mod table_keys;
mod table_updates;
mod tables;
mod values;

use std::fmt::Debug;

use resq::{Call, Database, Encode, ErrorKind, Row};

fn open(schema: &str) -> Database {
    let db = Database::open_temporary().wait().unwrap();
    db.execute_script(schema).wait().unwrap();
    db
}

fn database() -> Database {
    open(include_str!("schema.sql"))
}

fn tracker() -> Database {
    open(include_str!("tracker.sql"))
}

/// The value of an SQL expression.
fn select<T: Row + Send + 'static>(db: &Database, expression: &str) -> resq::Result<T> {
    resq::sql(format!("SELECT {expression} AS cell"))
        .fetch_one(db)
        .wait()
}

/// `value`, bound and read back.
fn echo<T: Row + Send + 'static>(db: &Database, value: impl Encode) -> resq::Result<T> {
    resq::sql("SELECT ? AS cell")
        .bind(value)
        .fetch_one(db)
        .wait()
}

/// The message of a call that must fail to decode `column`.
#[track_caller]
fn refusal<T: Debug + Send + 'static>(call: Call<'_, T>, column: &str) -> String {
    let error = call.wait().unwrap_err();
    assert_eq!(
        (error.kind(), error.column()),
        (ErrorKind::Decode, Some(column)),
        "{error}"
    );
    error.to_string()
}

/// Why `value` cannot be read as a `T`.
#[track_caller]
fn misfit<T: Row + Debug + Send + 'static>(db: &Database, value: impl Encode) -> String {
    refusal(
        resq::sql("SELECT ? AS cell").bind(value).fetch_one::<T>(db),
        "cell",
    )
}
