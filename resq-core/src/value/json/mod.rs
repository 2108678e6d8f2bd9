//! Values stored as JSON.

mod finite;

use std::any::type_name;
use std::ops::{Deref, DerefMut};

use resq_base::encoding::{ValueKind, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::error::Category;

use super::storage::TextOrJsonb;
use super::{Decode, Encode, Logical, SqlType, StoredColumn, Value, ValueRef, encode_by_default};
use crate::error::BoxError;

/// A `T` stored as JSON, through serde. It serializes as `T` does.
///
/// ```
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// use resq::{Json, sql};
///
/// let longer = sql("SELECT json_insert(?, '$[#]', 3)").bind(Json([1, 2]));
/// assert_eq!(longer.fetch_one::<Json<Vec<u8>>>(&db).await?.0, [1, 2, 3]);
/// # Ok(()) }
/// ```
///
/// It is written as text or as SQLite's binary JSONB, according to its column's
/// [encoding](crate::Encodings), and is read from either. `serde_json::Value` works in the same way.
///
/// - `Json(None)` is the document `null`. For SQL's NULL, write `Option<Json<T>>`.
/// - SQLite's JSON functions take a text argument for a string. To put one document inside another,
///   write `json_set(doc, '$.a', json(:a))`.
/// - A few short blobs, such as the text `3456`, are valid both as JSON text and as JSONB. Like SQLite,
///   resq takes them for JSONB, so keep JSON text in TEXT columns.
/// - A column that is neither TEXT nor BLOB, even one declared JSON, stores a document that is a bare
///   number as an SQL number. That can turn `1.0` into `1` or the reverse, and rounds a long number.
///
/// # Errors
///
/// Binding a value that holds a NaN or an infinity fails with [`Encode`](crate::ErrorKind::Encode),
/// since JSON would store `null`. Reading a document that is not a `T` fails with
/// [`Decode`](crate::ErrorKind::Decode).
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
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        let text = serde_json::to_string(&self.0)?;
        // Only a text with a `null` can have lost a number.
        if text.contains("null") {
            finite::check(&self.0)?;
        }
        Ok(Logical::Json(text))
    }
}

impl<T: DeserializeOwned> Decode for Json<T> {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Self::decode_in(value, None)
    }

    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        let expects_jsonb = json::is_binary(StoredColumn::format(column));
        let (parsed, is_matched) = match value {
            ValueRef::Text(text) => (serde_json::from_slice(text), !expects_jsonb),
            ValueRef::Blob(blob) => match json::text_of_jsonb(blob)? {
                Some(text) => (serde_json::from_slice(&text), expects_jsonb),
                None => (serde_json::from_slice(blob), false),
            },
            // A column declared JSON has numeric affinity, so SQLite stores `12` as a number.
            ValueRef::Integer(integer) => (serde_json::from_value(integer.into()), true),
            ValueRef::Real(real) if real.is_finite() => (serde_json::from_value(real.into()), true),
            other => return Err(other.mismatch("JSON")),
        };
        let parsed = parsed.map_err(|error| describe::<T>(&error))?;
        if !is_matched {
            StoredColumn::warn_unmatched(column, ValueKind::Json, value);
        }
        Ok(Self(parsed))
    }
}

impl SqlType for serde_json::Value {
    type Stored = TextOrJsonb;
}

impl Encode for serde_json::Value {
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        Ok(Logical::Json(self.to_string()))
    }
}

impl Decode for serde_json::Value {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Self::decode_in(value, None)
    }

    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        Json::decode_in(value, column).map(Json::into_inner)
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
