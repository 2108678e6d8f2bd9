//! Numbers, booleans, text and bytes.

use std::any::type_name;
use std::borrow::Cow;
use std::num::NonZero;
use std::rc::Rc;
use std::sync::Arc;

use super::{Decode, Encode, SqlType, Value, ValueRef, Verbatim};
use crate::error::BoxError;

#[cold]
fn out_of_range<T>() -> BoxError {
    format!("the number does not fit in `{}`", type_name::<T>()).into()
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl SqlType for $integer {
            type Stored = i64;
        }

        impl Encode for $integer {
            #[inline]
            fn encode(&self) -> Result<Value, BoxError> {
                i64::try_from(*self).map(Value::Integer).map_err(|_| out_of_range::<i64>())
            }
        }

        impl Decode for $integer {
            #[inline]
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                match value {
                    ValueRef::Integer(integer) => {
                        Self::try_from(integer).map_err(|_| out_of_range::<Self>())
                    }
                    other => Err(other.mismatch("an integer")),
                }
            }
        }

        impl SqlType for NonZero<$integer> {
            type Stored = i64;
        }

        impl Encode for NonZero<$integer> {
            #[inline]
            fn encode(&self) -> Result<Value, BoxError> {
                self.get().encode()
            }
        }

        impl Decode for NonZero<$integer> {
            #[inline]
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                Self::new(<$integer>::decode(value)?).ok_or_else(out_of_range::<Self>)
            }
        }
    )*};
}
integers!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
);

impl SqlType for f64 {
    type Stored = Self;
}

impl Encode for f64 {
    #[inline]
    fn encode(&self) -> Result<Value, BoxError> {
        if self.is_nan() {
            return Err("SQLite has no NaN, and would store NULL".into());
        }
        Ok(Value::Real(*self))
    }
}

impl Decode for f64 {
    #[inline]
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Real(real) => Ok(real),
            // Compared as i128, since `as i64` would saturate 2^63 back to `i64::MAX`.
            ValueRef::Integer(integer) if integer as Self as i128 == i128::from(integer) => {
                Ok(integer as Self)
            }
            ValueRef::Integer(_) => Err("an `f64` cannot hold the integer exactly".into()),
            other => Err(other.mismatch("a number")),
        }
    }
}

impl SqlType for f32 {
    type Stored = f64;
}

impl Encode for f32 {
    #[inline]
    fn encode(&self) -> Result<Value, BoxError> {
        f64::from(*self).encode()
    }
}

impl Decode for f32 {
    #[inline]
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        let wide = f64::decode(value)?;
        let narrow = wide as Self;
        if narrow.is_infinite() && wide.is_finite() {
            return Err(out_of_range::<Self>());
        }
        Ok(narrow)
    }
}

impl SqlType for bool {
    type Stored = Self;
}

impl Encode for bool {
    #[inline]
    fn encode(&self) -> Result<Value, BoxError> {
        Ok(Value::Integer(i64::from(*self)))
    }
}

impl Decode for bool {
    #[inline]
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        match value {
            ValueRef::Integer(0) => Ok(false),
            ValueRef::Integer(1) => Ok(true),
            ValueRef::Integer(_) => Err("the integer is neither 0 nor 1".into()),
            other => Err(other.mismatch("0 or 1")),
        }
    }
}

#[inline]
pub(crate) fn blob(value: ValueRef<'_>) -> Result<&[u8], BoxError> {
    match value {
        ValueRef::Blob(bytes) => Ok(bytes),
        other => Err(other.mismatch("a blob")),
    }
}

/// A slice type and the containers that own one.
macro_rules! slices {
    ($slice:ty, $owned:ty, $variant:ident, $borrow:path) => {
        slices!(@encode $owned, $variant: $slice, $owned, Cow<'_, $slice>);
        slices!(@encode $owned, $variant: Box<$slice>, Rc<$slice>, Arc<$slice>);
        slices!(@decode $borrow: $owned, Box<$slice>, Rc<$slice>, Arc<$slice>);

        impl Decode for Cow<'_, $slice> {
            #[inline]
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                <$owned>::decode(value).map(Cow::Owned)
            }
        }
    };
    (@encode $owned:ty, $variant:ident: $($container:ty),*) => {$(
        impl SqlType for $container {
            type Stored = $owned;
        }

        impl Encode for $container {
            #[inline]
            fn encode(&self) -> Result<Value, BoxError> {
                Ok(Value::$variant(self[..].to_owned()))
            }

            #[inline]
            fn resq_verbatim(&self) -> Option<Verbatim<'_>> {
                Some(Verbatim::$variant(&self[..]))
            }
        }
    )*};
    (@decode $borrow:path: $($container:ty),*) => {$(
        impl Decode for $container {
            #[inline]
            fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
                $borrow(value).map(Self::from)
            }
        }
    )*};
}
slices!(str, String, Text, ValueRef::as_str);
slices!([u8], Vec<u8>, Blob, blob);

impl<const N: usize> SqlType for [u8; N] {
    type Stored = Vec<u8>;
}

impl<const N: usize> Encode for [u8; N] {
    #[inline]
    fn encode(&self) -> Result<Value, BoxError> {
        self.as_slice().encode()
    }
}

impl<const N: usize> Decode for [u8; N] {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        let bytes = blob(value)?;
        Self::try_from(bytes)
            .map_err(|_| format!("expected {N} bytes, found {}", bytes.len()).into())
    }
}
