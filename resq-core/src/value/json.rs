//! Values stored as JSON.

use std::any::type_name;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::error::Category;

use super::{Decode, Encode, SqlType, Value, ValueRef};
use crate::error::BoxError;

/// A `T` stored as JSON text, through serde. It serializes as `T` does.
///
/// To read SQLite's binary JSONB, select `json(column)`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Json<T>(pub T);

impl<T> Json<T> {
    /// The value inside.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T> SqlType for Json<T> {
    type Stored = String;
}

impl<T: Serialize> Encode for Json<T> {
    fn encode(&self) -> Result<Value, BoxError> {
        Ok(Value::Text(serde_json::to_string(&self.0)?))
    }
}

impl<T: DeserializeOwned> Decode for Json<T> {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        let parsed = match value {
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => serde_json::from_slice(bytes),
            // A column declared JSON has numeric affinity, so SQLite stores `12` as a number.
            ValueRef::Integer(integer) => serde_json::from_value(integer.into()),
            ValueRef::Real(real) if real.is_finite() => serde_json::from_value(real.into()),
            other => return Err(other.mismatch("JSON")),
        };
        parsed.map(Self).map_err(|error| describe::<T>(&error))
    }
}

/// serde's own messages quote the input, except those that name a field of `T`.
#[cold]
fn describe<T>(error: &serde_json::Error) -> BoxError {
    let (message, target) = (error.to_string(), type_name::<T>());
    let (line, column) = (error.line(), error.column());
    match error.classify() {
        Category::Data if message.starts_with("missing field") => {
            format!("the JSON is not a `{target}`: {message}")
        }
        Category::Data => format!("the JSON is not a `{target}` at line {line} column {column}"),
        _ => format!("invalid JSON: {message}"),
    }
    .into()
}

impl<T> From<T> for Json<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Json<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Json<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Serialize> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self)
    }
}
