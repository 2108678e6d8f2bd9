//! Checks the arguments of `query!` against their placeholders, and encodes them.
//!
//! A placeholder is described by a type: `i64`, `Option<String>`, or for a column that
//! `resq.toml` maps, `Mapped<UserId, i64>` and `Option<Mapped<UserId, i64>>`.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

pub use super::Value;
use super::storage::{BoundTo, Class, Storage};
use super::{Converting, Encode, Json, SqlType};
use crate::error::BoxError;

/// A column or placeholder that takes exactly `T`, in place of `Base`.
pub struct Mapped<T, Base>(PhantomData<(T, Base)>);

/// A placeholder's type.
pub trait Placeholder {
    /// How values are spelled for it.
    const CLASS: Class;
}

impl<Base: Storage> Placeholder for Base {
    const CLASS: Class = Base::CLASS;
}

impl<T, Base: Storage> Placeholder for Mapped<T, Base> {
    const CLASS: Class = Base::CLASS;
}

impl<P: Placeholder> Placeholder for Option<P> {
    const CLASS: Class = P::CLASS;
}

/// `Self` can be bound to the placeholder `P`. `Name` is a type named after it, for the error.
#[diagnostic::on_unimplemented(
    message = "`{Name}` is `{Self}`, but its placeholder takes `{P}`",
    label = "wrong type for this placeholder",
    note = "an `Option` is accepted only where the placeholder's own type is one"
)]
pub trait Argument<P, Name> {}

/// Stands in for the name of an argument that the error can point at.
#[expect(non_camel_case_types, reason = "it is read as a word in errors")]
pub enum argument {}

#[diagnostic::do_not_recommend]
impl<T: Takes<P> + ?Sized, P, Name> Argument<P, Name> for T {}

/// The rules behind [`Argument`], kept out of the compiler's suggestions.
pub trait Takes<P> {}

impl<T: SqlType<Stored: BoundTo<Base>> + ?Sized, Base: Storage> Takes<Base> for T {}
impl<T: SqlType + Takes<P> + ?Sized, P> Takes<Option<P>> for T {}
impl<T: Takes<P>, P> Takes<Option<P>> for Option<T> {}
impl<T: Takes<P>, P> Takes<Option<P>> for &Option<T> {}
impl<T: Takes<P>, P> Takes<Option<P>> for &&Option<T> {}
impl<T: Takes<P>, P> Takes<Option<P>> for &mut Option<T> {}
impl<T: SqlType, Base> Takes<Mapped<T, Base>> for T {}
impl<T, Base> Takes<Mapped<T, Base>> for &T {}
impl<T, Base> Takes<Mapped<T, Base>> for &&T {}
impl<T, Base> Takes<Mapped<T, Base>> for &mut T {}
impl<T, Base> Takes<Mapped<Json<T>, Base>> for Json<&T> {}
impl<T, Via, Base> Takes<Mapped<Via, Base>> for Converting<'_, T, Via> {}

/// The value for one placeholder.
#[inline]
pub fn one<P: Placeholder, Name, T: Argument<P, Name> + Encode + ?Sized>(
    value: &T,
) -> Result<Value, BoxError> {
    value.encode_as(P::CLASS)
}

/// The values for a list placeholder.
pub fn list<P: Placeholder, Name, L: List<Item: Argument<P, Name> + Encode> + ?Sized>(
    list: &L,
) -> Result<Vec<Value>, BoxError> {
    list.items().map(one::<P, Name, _>).collect()
}

/// The value for an optional filter, if it applies.
#[inline]
pub fn optional<P: Placeholder, Name, T: Argument<P, Name> + Encode>(
    value: &Option<T>,
) -> Option<Result<Value, BoxError>> {
    value.as_ref().map(one::<P, Name, T>)
}

/// The list for an optional filter, if it applies.
pub fn optional_list<P: Placeholder, Name, L: List<Item: Argument<P, Name> + Encode>>(
    values: &Option<L>,
) -> Option<Result<Vec<Value>, BoxError>> {
    values.as_ref().map(list::<P, Name, L>)
}

/// A collection that can be bound to `IN (...)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list",
    label = "this placeholder takes a slice, an array, a `Vec`, a `VecDeque` or a set"
)]
pub trait List {
    /// Its element.
    type Item;

    /// Its elements.
    fn items(&self) -> impl Iterator<Item = &Self::Item>;
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> List for $collection {
            type Item = T;

            fn items(&self) -> impl Iterator<Item = &T> {
                self.iter()
            }
        }
    )*};
}

collections! {
    [T] [T],
    [T, const N: usize] [T; N],
    [T] Vec<T>,
    [T] VecDeque<T>,
    [T] BTreeSet<T>,
    [T, S] HashSet<T, S>,
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<L: List + ?Sized> List for $pointer {
            type Item = L::Item;

            fn items(&self) -> impl Iterator<Item = &L::Item> {
                L::items(self)
            }
        }
    )*};
}
pointers!(&L, &mut L, Box<L>, Rc<L>, Arc<L>);
