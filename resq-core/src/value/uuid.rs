//! UUIDs: text in a text column, and otherwise the 16 bytes that rusqlite and sqlx store.

use uuid::Uuid;
use uuid::fmt::{Hyphenated, Simple};

use super::storage::{Class, TextOrBlob};
use super::{Decode, Encode, SqlType, Value, ValueRef};
use crate::error::BoxError;

impl SqlType for Uuid {
    type Stored = TextOrBlob;
}

impl Encode for Uuid {
    fn encode(&self) -> Result<Value, BoxError> {
        self.as_bytes().encode()
    }

    fn encode_as(&self, class: Class) -> Result<Value, BoxError> {
        match class {
            Class::Text => self.hyphenated().encode(),
            _ => self.encode(),
        }
    }
}

impl Decode for Uuid {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Blob(_) => Decode::decode(value).map(Self::from_bytes),
            ValueRef::Text(text) => {
                Self::try_parse_ascii(text).map_err(|_| "the text is not a UUID".into())
            }
            other => Err(other.mismatch("a UUID")),
        }
    }
}

macro_rules! spelled_as_text {
    ($($spelling:ty),*) => {$(
        impl SqlType for $spelling {
            type Stored = String;
        }

        impl Encode for $spelling {
            fn encode(&self) -> Result<Value, BoxError> {
                Ok(Value::Text(self.to_string()))
            }
        }

        impl Decode for $spelling {
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                Uuid::decode(value).map(Self::from_uuid)
            }
        }
    )*};
}
spelled_as_text!(Hyphenated, Simple);
