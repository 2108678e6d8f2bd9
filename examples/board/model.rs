//! The board's rows.

use resq::{BoxError, Decode, Row, SqlType, Value, ValueRef};
use serde::{Deserialize, Serialize};

#[derive(Value, Serialize, Deserialize, Clone, Copy, PartialEq)]
#[resq(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Lane {
    Todo,
    Doing,
    Done,
}

#[derive(Row, Serialize, PartialEq)]
#[resq(schema = "board", table = "tasks")]
pub struct Task {
    pub id: i64,
    pub title: String,
    pub lane: Lane,
}

#[derive(Row, Deserialize)]
#[resq(schema = "board", table = "tasks", returns = Task)]
pub struct NewTask {
    pub title: String,
}

/// A task as the page gets it. Any program can write the file, and one bad row must not hide the
/// others.
#[derive(Row, Serialize, PartialEq)]
pub struct Card {
    pub id: i64,
    pub title: IfReadable<String>,
    pub lane: IfReadable<Lane>,
}

/// `None` in place of the error for a value that is no `T`.
#[derive(Serialize, PartialEq)]
pub struct IfReadable<T>(Option<T>);

impl<T: SqlType> SqlType for IfReadable<T> {
    type Stored = T::Stored;
}

impl<T: Decode> Decode for IfReadable<T> {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Ok(Self(T::decode(value).ok()))
    }
}
