//! The values that pass to and from SQLite.

use rusqlite::types;

/// Any value that SQLite can store. A column whose type resq cannot tell is read as this.
///
/// ```
/// # let db = resq::Database::open_temporary().wait()?;
/// use resq::Value;
///
/// let row = resq::query!(r#"SELECT '{"size":3}' ->> 'size' AS "size!""#).fetch_one(&db).wait()?;
/// assert_eq!(row.size, Value::Integer(3));
/// # Ok::<(), resq::Error>(())
/// ```
///
/// It serializes as the value itself. In a text format such as JSON, a blob is base64. Reading text
/// that is not UTF-8 is an error, and so is binding a NaN.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// NULL.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text.
    Text(String),
    /// Bytes.
    Blob(Vec<u8>),
}

/// A value borrowed from SQLite, as [`Decode`](crate::Decode) is given it.
///
/// ```
/// use resq::ValueRef;
///
/// assert_eq!(ValueRef::Text(b"Ada").as_str().unwrap(), "Ada");
/// assert!(ValueRef::Integer(7).as_str().is_err());
/// ```
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ValueRef<'a> {
    /// NULL.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// A floating-point number.
    Real(f64),
    /// Text, which SQLite does not check to be UTF-8.
    Text(&'a [u8]),
    /// Bytes.
    Blob(&'a [u8]),
}

impl<'a> ValueRef<'a> {
    /// As the type in which `resq_base` takes cells.
    #[inline]
    pub(crate) fn to_base(self) -> types::ValueRef<'a> {
        match self {
            Self::Null => types::ValueRef::Null,
            Self::Integer(integer) => types::ValueRef::Integer(integer),
            Self::Real(real) => types::ValueRef::Real(real),
            Self::Text(text) => types::ValueRef::Text(text),
            Self::Blob(bytes) => types::ValueRef::Blob(bytes),
        }
    }

    #[inline]
    pub(crate) fn from_base(cell: types::ValueRef<'a>) -> Self {
        match cell {
            types::ValueRef::Null => Self::Null,
            types::ValueRef::Integer(integer) => Self::Integer(integer),
            types::ValueRef::Real(real) => Self::Real(real),
            types::ValueRef::Text(text) => Self::Text(text),
            types::ValueRef::Blob(bytes) => Self::Blob(bytes),
        }
    }
}

impl Value {
    /// As an argument of a statement that rusqlite runs.
    pub(crate) fn to_rusqlite(&self) -> types::ToSqlOutput<'_> {
        types::ToSqlOutput::Borrowed(self.borrowed().to_base())
    }

    #[inline]
    pub(crate) fn borrowed(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Real(real) => ValueRef::Real(*real),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }
    }
}

/// What is bound to one placeholder.
#[derive(Debug, Clone)]
pub(crate) enum Argument {
    One(Value),
    /// Read by SQL through the table-valued function `resq_list`.
    List(Vec<Value>),
}

impl Argument {
    pub(crate) fn values(&self) -> &[Value] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::List(values) => values,
        }
    }
}
