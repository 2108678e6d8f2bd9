//! The types that values are stored as, and which of them go together.

use resq_base::Content;

use super::Value;

/// What `SqlType::Stored` can be.
#[diagnostic::on_unimplemented(
    message = "nothing is stored as `{Self}`",
    note = "use `i64`, `f64`, `String`, `Vec<u8>`, `bool` or `resq::Value`"
)]
pub trait Storage: Reads {}

/// How a UUID is stored.
#[allow(dead_code, reason = "only optional features use it")]
pub enum TextOrBlob {}

/// How a `serde_json::Value` is stored.
pub enum TextOrJsonb {}

/// How a point in time or a decimal is stored.
#[allow(dead_code, reason = "only optional features use it")]
pub enum TextOrNumber {}

/// A placeholder that is used as two kinds of value.
pub enum Mixed {}

/// A placeholder whose uses agree on the form of a time, but not on that of a UUID.
pub enum MixedForUuids {}

impl Storage for i64 {}
impl Storage for f64 {}
impl Storage for String {}
impl Storage for Vec<u8> {}
impl Storage for bool {}
impl Storage for Value {}
impl Storage for TextOrBlob {}
impl Storage for TextOrJsonb {}
impl Storage for TextOrNumber {}

/// The columns that a type stored as `Self` can be read from.
pub trait Reads {
    /// Those of a known type. Any type can be read from the others.
    const READS: &'static [Content];
    /// Whether it takes NULL without an `Option`.
    const TAKES_NULL: bool;
}

/// A `Storage` that is known, and not only promised by a bound in generic code.
pub trait Known: Storage {}

/// A type stored as `Self` can be bound to a placeholder of type `Placeholder`.
pub trait BoundTo<Placeholder> {}

macro_rules! compatible {
    ($($stored:ty: reads $($column:ident),* $(or $null:ident)?; binds $($placeholder:ty),*;)*) => {$(
        impl Reads for $stored {
            const READS: &'static [Content] = &[$(Content::$column),*];
            const TAKES_NULL: bool = !stringify!($($null)?).is_empty();
        }
        impl Known for $stored {}
        $(impl BoundTo<$placeholder> for $stored {})*
        impl BoundTo<Value> for $stored {}
    )*};
}

compatible! {
    i64: reads Integer, Boolean; binds i64, f64, Mixed;
    f64: reads Real, Integer; binds f64, Mixed;
    bool: reads Boolean, Integer; binds bool, i64, Mixed;
    String: reads Text; binds String, Mixed;
    Vec<u8>: reads Blob; binds Vec<u8>, Mixed;
    TextOrBlob: reads Text, Blob; binds String, Vec<u8>;
    TextOrJsonb: reads Text, Blob; binds String, Vec<u8>, Mixed;
    TextOrNumber: reads Text, Integer, Real; binds String, i64, f64;
    Value: reads Integer, Real, Boolean, Text, Blob or NULL; binds i64, f64, bool, String, Vec<u8>, Mixed;
}

impl<S: BoundTo<Mixed>> BoundTo<MixedForUuids> for S {}
impl BoundTo<MixedForUuids> for TextOrNumber {}
