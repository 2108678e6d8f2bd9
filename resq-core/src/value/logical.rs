//! A value before its form is chosen.

use resq_base::encoding::time::{Time, TimeType};
use resq_base::encoding::{Class, Encoding, Format, ValueKind, json};

use super::{Encode, Value};
use crate::error::BoxError;

/// What a Rust value means. The column that it is bound for decides how it is stored.
#[derive(Debug, Clone, PartialEq)]
pub enum Logical {
    /// It has this one form.
    Plain(Value),
    /// A date or a time.
    Time(TimeType, Time),
    /// A UUID.
    #[cfg(feature = "uuid")]
    Uuid(uuid::Uuid),
    /// A decimal number.
    #[cfg(feature = "rust_decimal")]
    Decimal(rust_decimal::Decimal),
    /// The text of a JSON document.
    Json(String),
    /// The name and the discriminant of a variant, in an enum with no `repr`. sqlx stores the name.
    Variant(&'static str, i128),
}

/// Text or bytes that are stored as they are.
pub enum Verbatim<'a> {
    /// Text.
    Text(&'a str),
    /// Bytes.
    Blob(&'a [u8]),
}

impl Logical {
    /// Its form under `format`.
    #[inline(always)]
    pub fn encode(self, format: Format) -> Result<Value, BoxError> {
        match self {
            Self::Plain(value) => Ok(value),
            other => other.choose_form(format),
        }
    }

    /// Its kind, if `resq.toml` can state an encoding for it.
    pub(super) fn kind(&self) -> Option<ValueKind> {
        match self {
            Self::Time(ty, _) => Some(ValueKind::Time(*ty)),
            #[cfg(feature = "uuid")]
            Self::Uuid(_) => Some(ValueKind::Uuid),
            Self::Json(_) => Some(ValueKind::Json),
            _ => None,
        }
    }

    fn choose_form(self, format: Format) -> Result<Value, BoxError> {
        match self {
            Self::Plain(value) => Ok(value),
            Self::Time(ty, time) => Ok(Value::from_base(time.write(ty, format)?)),
            #[cfg(feature = "uuid")]
            Self::Uuid(uuid) => super::uuid::encode(uuid, format),
            #[cfg(feature = "rust_decimal")]
            Self::Decimal(decimal) => super::decimal::encode(decimal, format),
            Self::Json(text) if json::is_binary(format) => Ok(Value::Blob(json::to_jsonb(&text))),
            Self::Json(text) => Ok(Value::Text(text)),
            Self::Variant(name, number) => match (format.encoding, format.class) {
                (Some(Encoding::Sqlx), Class::Text | Class::Other) => name.encode(),
                _ => number.encode(),
            },
        }
    }
}

/// The body of `Encode::encode` for a type that has its own `logical`.
#[inline]
pub fn encode_by_default(value: &(impl Encode + ?Sized)) -> Result<Value, BoxError> {
    value.logical()?.encode(Format::UNKNOWN)
}

/// What `for_column!` gives: a value in the form of one column.
#[derive(Debug, Clone, Copy)]
pub struct ForColumn<T, const FORMAT: u8>(pub T);

impl<T: Encode, const FORMAT: u8> Encode for ForColumn<T, FORMAT> {
    fn encode(&self) -> Result<Value, BoxError> {
        super::argument::encode_as(FORMAT, &self.0)
    }
}
