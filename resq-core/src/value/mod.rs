//! SQL values, and their conversion to and from Rust types.

pub mod argument;
mod arguments;
mod column;
mod converted;
#[cfg(feature = "rust_decimal")]
mod decimal;
mod dynamic;
mod encodings;
mod json;
mod logical;
mod primitive;
pub mod storage;
#[cfg(any(feature = "chrono", feature = "jiff", feature = "time"))]
mod temporal;
mod text;
#[cfg(feature = "uuid")]
mod uuid;

pub use arguments::Arguments;
pub(crate) use arguments::Undecided;
pub use column::StoredColumn;
pub use converted::{Converted, Converting, unknown_variant};
pub use dynamic::Base64;
pub(crate) use encodings::DatabaseEncodings;
pub use encodings::{Encodings, encodings as stated_encodings};
pub use json::Json;
pub use logical::{ForColumn, Logical, encode_by_default};

use self::storage::Storage;
use crate::error::BoxError;
pub(crate) use crate::sqlite::Argument;
pub use crate::sqlite::{Value, ValueRef};

/// Tells the macros which columns and placeholders a type goes with.
///
/// `#[derive(Value)]` implements this trait, [`Encode`] and [`Decode`] for a newtype or an enum.
/// For anything else, implement it beside one or both of those two.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an SQL value",
    note = "derive `resq::Value` for it, or implement `resq::SqlType`"
)]
pub trait SqlType {
    /// The type that it is stored as: `i64`, `f64`, `String`, `Vec<u8>` or `bool`, or [`Value`]
    /// to go with every column.
    type Stored: Storage;
}

/// A Rust value that can be bound to a placeholder.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be bound to a placeholder",
    note = "derive `resq::Value` for it, implement `resq::Encode`, or wrap it in `resq::Json`"
)]
pub trait Encode {
    /// The SQL value.
    ///
    /// # Errors
    /// If the value has none, such as an integer out of range. The query then fails when it runs.
    fn encode(&self) -> Result<Value, BoxError>;

    /// The value before its form is chosen. A type with several forms overrides this, and a type
    /// that wraps another passes it on.
    #[doc(hidden)]
    #[inline]
    fn logical(&self) -> Result<Logical, BoxError> {
        self.encode().map(Logical::Plain)
    }
}

/// A Rust value that can be read from one cell.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a column",
    note = "derive `resq::Value` for it, implement `resq::Decode`, or wrap it in `resq::Json`"
)]
pub trait Decode: Sized {
    /// Converts the cell. An `Option<Self>` takes NULL without calling this.
    ///
    /// # Errors
    /// If the cell does not fit. resq adds the column's name to the message, which should leave
    /// out the cell's content, since errors end up in logs.
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError>;

    /// Converts a cell of `column`. A type with several forms overrides this, and a type that wraps
    /// another passes it on.
    #[doc(hidden)]
    #[inline(always)]
    fn decode_in(value: ValueRef<'_>, _column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        Self::decode(value)
    }
}

impl<T: SqlType + ?Sized> SqlType for &T {
    type Stored = T::Stored;
}

impl<T: SqlType + ?Sized> SqlType for &mut T {
    type Stored = T::Stored;
}

macro_rules! encode_the_referent {
    ($($reference:ty),*) => {$(
        impl<T: Encode + ?Sized> Encode for $reference {
            #[inline]
            fn encode(&self) -> Result<Value, BoxError> {
                T::encode(self)
            }

            #[inline]
            fn logical(&self) -> Result<Logical, BoxError> {
                T::logical(self)
            }
        }
    )*};
}
encode_the_referent!(&T, &mut T);

impl<T: Encode> Encode for Option<T> {
    #[inline]
    fn encode(&self) -> Result<Value, BoxError> {
        self.as_ref().map_or(Ok(Value::Null), T::encode)
    }

    #[inline]
    fn logical(&self) -> Result<Logical, BoxError> {
        (self.as_ref()).map_or(Ok(Logical::Plain(Value::Null)), T::logical)
    }
}

impl<T: Decode> Decode for Option<T> {
    #[inline]
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Null => Ok(None),
            value => T::decode(value).map(Some),
        }
    }

    #[inline]
    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Null => Ok(None),
            value => T::decode_in(value, column).map(Some),
        }
    }
}
