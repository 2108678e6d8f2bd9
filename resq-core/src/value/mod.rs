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
pub mod lenient;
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
pub(crate) use dynamic::Base64;
pub(crate) use encodings::DatabaseEncodings;
pub use encodings::{Encodings, encodings as stated_encodings};
pub use json::Json;
pub use logical::{ForColumn, Logical, Verbatim, encode_by_default};

use self::storage::Storage;
use crate::error::BoxError;
pub(crate) use crate::sqlite::Argument;
pub use crate::sqlite::{Value, ValueRef};

/// Says which columns and placeholders a Rust type goes with, so that queries can be checked.
///
/// [`#[derive(Value)]`](derive.Value.html) implements this trait, [`Encode`] and [`Decode`] for a
/// newtype or an enum. For any other type, implement it beside one or both of those two.
///
/// ```
/// use resq::{BoxError, Decode, Encode, SqlType, Value, ValueRef};
///
/// #[derive(Debug, PartialEq)]
/// struct Host(std::net::IpAddr);
///
/// impl SqlType for Host {
///     type Stored = String;
/// }
///
/// impl Encode for Host {
///     fn encode(&self) -> Result<Value, BoxError> {
///         Ok(Value::Text(self.0.to_string()))
///     }
/// }
///
/// impl Decode for Host {
///     fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
///         Ok(Self(value.as_str()?.parse()?))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::builder().migrations(resq::migrations!()).open_temporary().await?;
/// let host = Host([192, 0, 2, 1].into());
/// let stored = resq::query!(Host, "INSERT INTO teams (name) VALUES (:host) RETURNING name");
/// assert_eq!(stored.fetch_one(&db).await?, host);
/// # Ok(()) }
/// ```
///
/// Using `Host` for an INTEGER column does not compile. A column or a placeholder of no known type
/// takes any value, and is checked when the query runs.
///
/// # Built-in types
///
/// | Rust | Columns | Notes |
/// |---|---|---|
/// | Every integer width, `NonZero` | INTEGER. It also reads BOOLEAN and binds to REAL. | The range is checked both ways. |
/// | `f64`, `f32` | REAL, NUMERIC. It also reads INTEGER. | A stored integer must fit an `f64` exactly. NaN is refused, since SQLite would store NULL. |
/// | `bool` | BOOLEAN, INTEGER | Only 0 and 1 are read. |
/// | `String`, and `str` in a reference, `Box`, `Rc`, `Arc` or `Cow` | TEXT | It must be UTF-8, and may hold NUL. |
/// | `PathBuf`, `&Path` | TEXT | It must be UTF-8. |
/// | `Vec<u8>`, `[u8; N]`, and `[u8]` in the same pointers | BLOB | |
/// | [`Json<T>`](Json), `serde_json::Value` | TEXT, JSON, BLOB | |
/// | [`Value`] | Any | It holds NULL without an `Option`. |
///
/// Each of these Cargo features adds the types of the crate that it is named after. [`Encodings`] says
/// how times and UUIDs are stored.
///
/// | Feature | Types | Columns |
/// |---|---|---|
/// | `jiff` | `Timestamp`, `civil::{DateTime, Date, Time}` | TEXT, DATETIME, INTEGER, REAL. A time of day needs text. |
/// | `chrono` | `DateTime` of `Utc`, `Local` or `FixedOffset`, `NaiveDateTime`, `NaiveDate`, `NaiveTime` | The same |
/// | `time` | `UtcDateTime`, `OffsetDateTime`, `PrimitiveDateTime`, `Date`, `Time` | The same |
/// | `uuid` | `Uuid`, and `fmt::{Hyphenated, Simple}`, which are always text | TEXT, BLOB |
/// | `rust_decimal` | `Decimal` | TEXT, NUMERIC, REAL, INTEGER |
/// | `url` | `Url` | TEXT |
///
/// # Decimals
///
/// - In a TEXT column a `Decimal` keeps every digit and its scale. But SQLite compares it as text, so
///   `1.5` does not equal `1.50`, and `10` sorts before `9`.
/// - In a NUMERIC or REAL column it compares as a number. A value that a real cannot hold exactly is
///   refused, and fifteen digits always fit.
/// - An INTEGER column takes whole values only.
/// - Run-time SQL binds text, unless [`for_column!`](macro.for_column.html) names the column.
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
///
/// A checked query also needs [`SqlType`], which lists the built-in types.
///
/// ```
/// use resq::{BoxError, Encode, Value};
///
/// struct Millis(std::time::Duration);
///
/// impl Encode for Millis {
///     fn encode(&self) -> Result<Value, BoxError> {
///         Ok(Value::Integer(self.0.as_millis().try_into()?))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// let bound = resq::sql("SELECT ?").bind(Millis(std::time::Duration::from_secs(2)));
/// assert_eq!(bound.fetch_one::<i64>(&db).await?, 2000);
/// # Ok(()) }
/// ```
///
/// A type that implements it by hand always has the form that `encode` gives, whatever its column's
/// [encoding](Encodings) is.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be bound to a placeholder",
    note = "derive `resq::Value` for it, implement `resq::Encode`, or wrap it in `resq::Json`"
)]
pub trait Encode {
    /// The SQL value.
    ///
    /// # Errors
    ///
    /// If the value has none, such as an integer out of range. The query then fails when it runs, with
    /// an error of kind [`Encode`](crate::ErrorKind::Encode) that names the argument.
    fn encode(&self) -> Result<Value, BoxError>;

    /// The value before its form is chosen. A type with several forms overrides this, and a type
    /// that wraps another passes it on.
    #[doc(hidden)]
    #[inline]
    fn logical(&self) -> Result<Logical, BoxError> {
        self.encode().map(Logical::Plain)
    }

    /// Its text or bytes, if those are its encoding in every column. They need no copy of their own.
    #[doc(hidden)]
    #[inline]
    fn resq_verbatim(&self) -> Option<Verbatim<'_>> {
        None
    }
}

/// A Rust value that can be read from one cell.
///
/// A checked query also needs [`SqlType`], which lists the built-in types.
///
/// ```
/// use resq::{BoxError, Decode, DynamicRow, ValueRef};
///
/// struct Words(Vec<String>);
///
/// impl Decode for Words {
///     fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
///         Ok(Self(value.as_str()?.split(' ').map(String::from).collect()))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> resq::Result<()> {
/// # let db = resq::Database::open_temporary().await?;
/// let row: DynamicRow = resq::sql("SELECT 'red blue' AS tags, 7 AS id").fetch_one(&db).await?;
/// assert_eq!(row.get::<Words>("tags")?.0, ["red", "blue"]);
/// assert!(row.get::<Words>("id").is_err());
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a column",
    note = "derive `resq::Value` for it, implement `resq::Decode`, or wrap it in `resq::Json`"
)]
pub trait Decode: Sized {
    /// Converts the cell. An `Option<Self>` takes NULL without calling this.
    ///
    /// # Errors
    ///
    /// If the cell does not fit. resq gives the error the kind [`Decode`](crate::ErrorKind::Decode) and
    /// adds the column's name. Leave the cell's content out of the message, since errors end up in logs.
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

            #[inline]
            fn resq_verbatim(&self) -> Option<Verbatim<'_>> {
                T::resq_verbatim(self)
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

    #[inline]
    fn resq_verbatim(&self) -> Option<Verbatim<'_>> {
        self.as_ref()?.resq_verbatim()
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
