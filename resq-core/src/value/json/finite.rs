//! Finds the NaNs and infinities that `serde_json` would write as `null`.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

type Checked = Result<(), Error>;

/// Fails if `value` holds a number that JSON cannot.
pub(super) fn check(value: &(impl Serialize + ?Sized)) -> Checked {
    value.serialize(Walk)
}

/// A serializer that visits every value and writes nothing.
struct Walk;

macro_rules! ignore {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method(self, $(_: $argument),*) -> Checked {
            Ok(())
        }
    )*};
}

macro_rules! unwrap {
    ($($method:ident($($argument:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $argument,)* value: &T) -> Checked {
            check(value)
        }
    )*};
}

macro_rules! enter {
    ($($method:ident($($argument:ty),*) -> $compound:ident)*) => {$(
        type $compound = Self;

        fn $method(self, $(_: $argument),*) -> Result<Self, Error> {
            Ok(self)
        }
    )*};
}

impl Serializer for Walk {
    type Ok = ();
    type Error = Error;

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        if !number.is_finite() {
            return Err(Error::custom(
                "JSON has no NaN or infinity, and would store `null`",
            ));
        }
        Ok(())
    }

    ignore! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_none() serialize_unit() serialize_unit_struct(&'static str)
        serialize_unit_variant(&'static str, u32, &'static str)
    }

    unwrap! {
        serialize_some() serialize_newtype_struct(&'static str)
        serialize_newtype_variant(&'static str, u32, &'static str)
    }

    enter! {
        serialize_seq(Option<usize>) -> SerializeSeq
        serialize_tuple(usize) -> SerializeTuple
        serialize_tuple_struct(&'static str, usize) -> SerializeTupleStruct
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> SerializeTupleVariant
        serialize_map(Option<usize>) -> SerializeMap
        serialize_struct(&'static str, usize) -> SerializeStruct
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> SerializeStructVariant
    }
}

macro_rules! compounds {
    ($($compound:ident: $($method:ident($($argument:ty)?))*;)*) => {$(
        impl ser::$compound for Walk {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $argument,)? value: &T) -> Checked {
                check(value)
            })*

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key() serialize_value();
    SerializeStruct: serialize_field(&'static str);
    SerializeStructVariant: serialize_field(&'static str);
}
