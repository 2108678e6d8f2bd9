//! The types that can be the children in a `Vec`.
//!
//! They are listed, since `Vec<u8>` is one value and so `u8` must stay out.

use std::borrow::Cow;
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::forms::for_each_tuple;
use super::{Record, Row};
use crate::value::{Json, Value};

/// A row type that a `Vec` can hold. Both derives implement it.
pub trait Child {}

impl<T: Record> Child for T {}
impl<T: Row> Child for Option<T> {}
impl<T> Child for Json<T> {}
impl<const N: usize> Child for [u8; N] {}

macro_rules! children {
    ($($child:ty),* $(,)?) => { $(impl Child for $child {})* };
}

macro_rules! integers {
    ($($integer:ty),*) => { children!($($integer, NonZero<$integer>),*); };
}

macro_rules! slices {
    ($($slice:ty),*) => { children!($(Box<$slice>, Rc<$slice>, Arc<$slice>, Cow<'_, $slice>),*); };
}

macro_rules! tuple {
    ($($element:ident $index:tt)*) => { impl<$($element),*> Child for ($($element,)*) {} };
}

integers!(i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize);
slices!(str, [u8]);
children!(
    NonZero<u8>,
    f32,
    f64,
    bool,
    String,
    Vec<u8>,
    PathBuf,
    Value,
    serde_json::Value
);
for_each_tuple!(tuple);

#[cfg(feature = "chrono")]
children!(chrono::NaiveDateTime, chrono::NaiveDate, chrono::NaiveTime);
#[cfg(feature = "chrono")]
impl<Zone: chrono::TimeZone> Child for chrono::DateTime<Zone> {}
#[cfg(feature = "jiff")]
children!(
    jiff::Timestamp,
    jiff::civil::DateTime,
    jiff::civil::Date,
    jiff::civil::Time
);
#[cfg(feature = "time")]
children!(
    time::UtcDateTime,
    time::OffsetDateTime,
    time::PrimitiveDateTime,
    time::Date,
    time::Time
);
#[cfg(feature = "uuid")]
children!(uuid::Uuid, uuid::fmt::Hyphenated, uuid::fmt::Simple);
#[cfg(feature = "rust_decimal")]
children!(rust_decimal::Decimal);
#[cfg(feature = "url")]
children!(url::Url);
