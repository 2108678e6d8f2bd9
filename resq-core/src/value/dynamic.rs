//! Values whose type is known only at run time.

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use rusqlite::types;
use serde::{Serialize, Serializer};

use super::{Decode, Encode, SqlType, Value, ValueRef};
use crate::error::BoxError;

impl Value {
    /// From the type in which `resq_base` gives cells.
    pub(super) fn from_base(value: types::Value) -> Self {
        match value {
            types::Value::Null => Self::Null,
            types::Value::Integer(integer) => Self::Integer(integer),
            types::Value::Real(real) => Self::Real(real),
            types::Value::Text(text) => Self::Text(text),
            types::Value::Blob(bytes) => Self::Blob(bytes),
        }
    }
}

impl<'a> ValueRef<'a> {
    /// The text, without a copy.
    ///
    /// # Errors
    /// If the value is not text, or is not UTF-8.
    #[inline]
    pub fn as_str(self) -> Result<&'a str, BoxError> {
        match self {
            Self::Text(bytes) => str::from_utf8(bytes).map_err(not_utf8),
            other => Err(other.mismatch("text")),
        }
    }

    /// The error for a value of the wrong type. It leaves the content out.
    #[cold]
    pub(crate) fn mismatch(self, expected: &str) -> BoxError {
        let found = match self {
            Self::Null => "NULL",
            Self::Integer(_) => "an integer",
            Self::Real(_) => "a real",
            Self::Text(_) => "text",
            Self::Blob(_) => "a blob",
        };
        format!("expected {expected}, found {found}").into()
    }
}

#[cold]
fn not_utf8(error: std::str::Utf8Error) -> BoxError {
    format!("the text is not UTF-8 at byte {}", error.valid_up_to()).into()
}

impl SqlType for Value {
    type Stored = Self;
}

impl Encode for Value {
    fn encode(&self) -> Result<Value, BoxError> {
        match self {
            Self::Real(real) => real.encode(),
            other => Ok(other.clone()),
        }
    }
}

impl Decode for Value {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Ok(match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(integer) => Self::Integer(integer),
            ValueRef::Real(real) => Self::Real(real),
            ValueRef::Text(_) => Self::Text(value.as_str()?.to_owned()),
            ValueRef::Blob(bytes) => Self::Blob(bytes.to_vec()),
        })
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_none(),
            Self::Integer(integer) => serializer.serialize_i64(*integer),
            Self::Real(real) => serializer.serialize_f64(*real),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Blob(bytes) => Base64(bytes).serialize(serializer),
        }
    }
}

/// A blob that serializes as base64 in text formats, and as bytes in others.
pub struct Base64<'a>(pub &'a [u8]);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&Base64Display::new(self.0, &STANDARD))
        } else {
            serializer.serialize_bytes(self.0)
        }
    }
}
