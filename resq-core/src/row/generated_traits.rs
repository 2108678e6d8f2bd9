//! `Debug`, `Clone`, `PartialEq` and `Serialize` for the struct that `query!` generates.
//!
//! Each of the struct's impls is one call to a function here, which rustc checks in a fraction of
//! the time that it takes over a derive.

use std::fmt::{self, Debug, DebugStruct, Formatter};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::forms::for_each_tuple;
use super::generated::{Generated, GeneratedChildren, GeneratedValue};
use crate::value::{Base64, Value};

/// The fields of `T`, borrowed and with their names.
pub type Fields<'a, T> = <<T as Generated>::Cells as Lend>::Fields<'a>;

/// As a derive would show the struct `name`.
pub fn debug<T: Generated<Cells: DebugCells>>(
    name: &str,
    row: &T,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    let mut output = f.debug_struct(name);
    T::Cells::debug(row.fields(), &mut output);
    output.finish()
}

/// Clones each field.
#[inline]
pub fn clone<T: Generated<Cells: CloneCells>>(row: &T) -> T {
    T::new(T::Cells::clone(row.fields()))
}

/// Compares each field.
#[inline]
pub fn eq<T: Generated<Cells: EqCells>>(a: &T, b: &T) -> bool {
    T::Cells::eq(a.fields(), b.fields())
}

/// As a derive would, except that a blob is base64 in a text format.
pub fn serialize<T: Generated<Cells: SerializeCells>, S: Serializer>(
    row: &T,
    to: S,
) -> Serialized<S> {
    let mut output = to.serialize_struct("QueryRow", T::Cells::FIELDS)?;
    T::Cells::serialize(row.fields(), &mut output)?;
    output.end()
}

/// What `Serialize::serialize` returns.
pub type Serialized<S> = Result<<S as Serializer>::Ok, <S as Serializer>::Error>;

/// A run of adjacent cells, as fields of their struct.
pub trait Lend {
    const FIELDS: usize;

    /// The same shape, with a name and a reference for each cell.
    type Fields<'a>
    where
        Self: 'a;
}

pub trait DebugCells: Lend {
    fn debug(fields: Self::Fields<'_>, to: &mut DebugStruct<'_, '_>);
}

pub trait CloneCells: Lend {
    fn clone(fields: Self::Fields<'_>) -> Self;
}

pub trait EqCells: Lend {
    fn eq(a: Self::Fields<'_>, b: Self::Fields<'_>) -> bool;
}

pub trait SerializeCells: Lend {
    fn serialize<S: SerializeStruct>(fields: Self::Fields<'_>, to: &mut S) -> Result<(), S::Error>;
}

/// The field that holds the column `name`. These three cannot be identifiers, even raw ones.
fn spelled(name: &str) -> &str {
    match name {
        "crate" => "crate_",
        "self" => "self_",
        "super" => "super_",
        _ => name,
    }
}

/// `$wrap` makes the cell of a field, and `$shown` is what a reference to the field serializes as.
macro_rules! cell {
    (<$($T:ident)?> $cell:ty, $field:ty, $wrap:expr, $value:ident => $shown:expr) => {
        impl<$($T)?> Lend for $cell {
            const FIELDS: usize = 1;
            type Fields<'a> = (&'static str, &'a $field) where Self: 'a;
        }

        impl<$($T: Debug)?> DebugCells for $cell {
            fn debug((name, value): Self::Fields<'_>, to: &mut DebugStruct<'_, '_>) {
                to.field(spelled(name), value);
            }
        }

        impl<$($T: Clone)?> CloneCells for $cell {
            #[inline]
            fn clone((_, value): Self::Fields<'_>) -> Self {
                $wrap(Clone::clone(value))
            }
        }

        impl<$($T: PartialEq)?> EqCells for $cell {
            #[inline]
            fn eq((_, a): Self::Fields<'_>, (_, b): Self::Fields<'_>) -> bool {
                a == b
            }
        }

        impl<$($T: Serialize)?> SerializeCells for $cell {
            #[inline]
            fn serialize<S: SerializeStruct>((name, $value): Self::Fields<'_>, to: &mut S) -> Result<(), S::Error> {
                to.serialize_field(name, $shown)
            }
        }
    };
    ($($plain:ty),*) => {$(
        cell!(<> $plain, $plain, std::convert::identity, value => value);
        cell!(<> Option<$plain>, Option<$plain>, std::convert::identity, value => value);
    )*};
}
cell!(i64, f64, bool, String, Value);
cell!(<> Vec<u8>, Vec<u8>, std::convert::identity, blob => &Base64(blob));
cell!(<> Option<Vec<u8>>, Option<Vec<u8>>, std::convert::identity, blob => &blob.as_deref().map(Base64));
cell!(<T> GeneratedValue<T>, T, GeneratedValue, value => value);
cell!(<T> GeneratedChildren<T>, Vec<T>, GeneratedChildren, rows => rows);

impl Lend for () {
    const FIELDS: usize = 0;
    type Fields<'a> = ();
}

macro_rules! tuple {
    ($($element:ident $index:tt)*) => {
        impl<$($element: Lend),*> Lend for ($($element,)*) {
            const FIELDS: usize = 0 $(+ $element::FIELDS)*;
            type Fields<'a> = ($($element::Fields<'a>,)*) where Self: 'a;
        }

        impl<$($element: DebugCells),*> DebugCells for ($($element,)*) {
            fn debug(fields: Self::Fields<'_>, to: &mut DebugStruct<'_, '_>) {
                $($element::debug(fields.$index, to);)*
            }
        }

        impl<$($element: CloneCells),*> CloneCells for ($($element,)*) {
            #[inline]
            fn clone(fields: Self::Fields<'_>) -> Self {
                ($($element::clone(fields.$index),)*)
            }
        }

        impl<$($element: EqCells),*> EqCells for ($($element,)*) {
            #[inline]
            fn eq(a: Self::Fields<'_>, b: Self::Fields<'_>) -> bool {
                $($element::eq(a.$index, b.$index))&&*
            }
        }

        impl<$($element: SerializeCells),*> SerializeCells for ($($element,)*) {
            #[inline]
            fn serialize<S: SerializeStruct>(fields: Self::Fields<'_>, to: &mut S) -> Result<(), S::Error> {
                $($element::serialize(fields.$index, to)?;)*
                Ok(())
            }
        }
    };
}
for_each_tuple!(tuple);
