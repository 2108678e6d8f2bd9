//! What the derives use to store one type as another.

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;

use super::{Decode, Encode, Logical, SqlType, StoredColumn, Value, ValueRef, encode_by_default};
use crate::error::BoxError;

/// A `try_from` field that was read as `Via`.
pub struct Converted<T, Via>(T, PhantomData<Via>);

impl<T, Via> Converted<T, Via> {
    /// The field.
    pub fn into_inner(self) -> T {
        self.0
    }
}

impl<T, Via: SqlType> SqlType for Converted<T, Via> {
    type Stored = Via::Stored;
}

impl<T: TryFrom<Via, Error: Display>, Via: Decode> Decode for Converted<T, Via> {
    fn decode(value: ValueRef<'_>) -> Result<Self, BoxError> {
        Self::decode_in(value, None)
    }

    fn decode_in(value: ValueRef<'_>, column: Option<&StoredColumn>) -> Result<Self, BoxError> {
        Ok(Self(convert(Via::decode_in(value, column)?)?, PhantomData))
    }
}

/// A `try_from` field that is to be written as `Via`.
pub struct Converting<'a, T, Via>(&'a T, PhantomData<Via>);

impl<'a, T, Via> Converting<'a, T, Via> {
    /// Borrows the field.
    pub fn new(field: &'a T) -> Self {
        Self(field, PhantomData)
    }
}

impl<T, Via: SqlType> SqlType for Converting<'_, T, Via> {
    type Stored = Via::Stored;
}

impl<T: Clone, Via: TryFrom<T, Error: Display> + Encode> Encode for Converting<'_, T, Via> {
    fn encode(&self) -> Result<Value, BoxError> {
        encode_by_default(self)
    }

    fn logical(&self) -> Result<Logical, BoxError> {
        convert::<T, Via>(self.0.clone())?.logical()
    }
}

fn convert<From, To: TryFrom<From, Error: Display>>(value: From) -> Result<To, BoxError> {
    To::try_from(value).map_err(|error| format!("not a `{}`: {error}", type_name::<To>()).into())
}

/// The error for a cell that is none of an enum's variants.
#[cold]
pub fn unknown_variant(name: &str, variants: &str) -> BoxError {
    format!("the value is not a `{name}`, which is one of {variants}").into()
}
