//! Dates and times. Each crate's types are converted to and from a `Time`, whose forms
//! `resq_base::encoding::time` knows.

#[cfg(feature = "chrono")]
mod chrono;
#[cfg(feature = "jiff")]
mod jiff;
#[cfg(feature = "time")]
mod time;

use resq_base::encoding::ValueKind;
use resq_base::encoding::time::{Time, TimeType};

use super::{StoredColumn, ValueRef};
use crate::error::BoxError;

#[inline]
fn read(ty: TimeType, cell: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Time, BoxError> {
    let (time, is_matched) = Time::read(ty, StoredColumn::format(column), cell.to_base())?;
    if !is_matched {
        StoredColumn::warn_unmatched(column, ValueKind::Time(ty), cell);
    }
    Ok(time)
}

/// Implements the traits for the types of `$library`, each from a function to `Time` and one back.
macro_rules! time_types {
    ($library:ident; $($ty:ty: $kind:ident as $stored:ty, $to_time:expr, $from_time:expr;)*) => {$(
        const _: () = {
            use resq_base::encoding::time::{Library, TimeKind, TimeType};
            use $crate::error::BoxError;
            use $crate::value::{
                Decode, Encode, Logical, SqlType, StoredColumn, Value, ValueRef, encode_by_default,
            };

            const TYPE: TimeType = TimeType {
                library: Library::$library,
                kind: TimeKind::$kind,
            };

            impl SqlType for $ty {
                type Stored = $stored;
            }

            impl Encode for $ty {
                fn encode(&self) -> Result<Value, BoxError> {
                    encode_by_default(self)
                }

                fn logical(&self) -> Result<Logical, BoxError> {
                    let to_time: fn(Self) -> Time = $to_time;
                    Ok(Logical::Time(TYPE, to_time(*self)))
                }
            }

            impl Decode for $ty {
                fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                    Self::decode_in(value, None)
                }

                fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
                    let from_time: fn(Time) -> Option<Self> = $from_time;
                    from_time(super::read(TYPE, value, column)?)
                        .ok_or_else(|| concat!("`", stringify!($ty), "` cannot hold that time").into())
                }
            }
        };
    )*};
}
use time_types;
