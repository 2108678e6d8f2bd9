//! The types that values are stored as, and which of them go together.

use super::Value;

/// What `SqlType::Stored` can be.
#[diagnostic::on_unimplemented(
    message = "nothing is stored as `{Self}`",
    note = "use `i64`, `f64`, `String`, `Vec<u8>`, `bool` or `resq::Value`"
)]
pub trait Storage {}

/// How a UUID is stored.
#[allow(dead_code, reason = "only optional features use it")]
pub enum TextOrBlob {}

/// How JSON is stored.
pub enum TextOrJsonb {}

/// How a point in time or a decimal is stored.
#[allow(dead_code, reason = "only optional features use it")]
pub enum TextOrNumber {}

/// A placeholder that is used as two kinds of value.
pub enum Mixed {}

impl Storage for i64 {}
impl Storage for f64 {}
impl Storage for String {}
impl Storage for Vec<u8> {}
impl Storage for bool {}
impl Storage for Value {}
impl Storage for TextOrBlob {}
impl Storage for TextOrJsonb {}
impl Storage for TextOrNumber {}

/// A type stored as `Self` can be read from a column of type `Column`.
pub trait ReadFrom<Column> {}

/// A type stored as `Self` can be bound to a placeholder of type `Placeholder`.
pub trait BoundTo<Placeholder> {}

macro_rules! compatible {
    ($($stored:ty: reads $($column:ty),*; binds $($placeholder:ty),*;)*) => {$(
        $(impl ReadFrom<$column> for $stored {})*
        $(impl BoundTo<$placeholder> for $stored {})*
        impl ReadFrom<Value> for $stored {}
        impl BoundTo<Value> for $stored {}
    )*};
}

compatible! {
    i64: reads i64, bool; binds i64, f64, Mixed;
    f64: reads f64, i64; binds f64, Mixed;
    bool: reads bool, i64; binds bool, i64, Mixed;
    String: reads String; binds String, Mixed;
    Vec<u8>: reads Vec<u8>; binds Vec<u8>, Mixed;
    TextOrBlob: reads String, Vec<u8>; binds String, Vec<u8>;
    TextOrJsonb: reads String, Vec<u8>; binds String, Vec<u8>, Mixed;
    TextOrNumber: reads String, i64, f64; binds String, i64, f64;
    Value: reads i64, f64, bool, String, Vec<u8>; binds i64, f64, bool, String, Vec<u8>, Mixed;
}
