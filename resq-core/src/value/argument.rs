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

/// The type of a placeholder or a column.
pub trait Placeholder {
    /// How values are spelled for it.
    const CLASS: Class;

    /// What errors call it.
    type Shown;
}

impl<Base: Storage> Placeholder for Base {
    const CLASS: Class = Base::CLASS;
    type Shown = Self;
}

impl<T, Base: Storage> Placeholder for Mapped<T, Base> {
    const CLASS: Class = Base::CLASS;
    type Shown = T;
}

impl<P: Placeholder> Placeholder for Option<P> {
    const CLASS: Class = P::CLASS;
    type Shown = Option<P::Shown>;
}

/// A `T` can be bound to the placeholder `P`. `Self` picks the error: it is `()`, or `(Name,)` to
/// call the argument after the type `Name`.
pub trait Binds<T: ?Sized, P> {}

impl<T: Unnamed<P, P::Shown> + ?Sized, P: Placeholder> Binds<T, P> for () {}
impl<T: Named<P, P::Shown, Name> + ?Sized, P: Placeholder, Name> Binds<T, P> for (Name,) {}

/// The error for an argument that has tokens to point at.
#[diagnostic::on_unimplemented(
    message = "this argument is `{Self}`, but its placeholder takes `{Shown}`",
    label = "wrong type"
)]
pub trait Unnamed<P, Shown> {}

/// The error for a captured variable.
#[diagnostic::on_unimplemented(
    message = "`{Name}` is `{Self}`, but its placeholder takes `{Shown}`",
    label = "wrong type"
)]
pub trait Named<P, Shown, Name> {}

#[diagnostic::do_not_recommend]
impl<T: Takes<P> + ?Sized, P, Shown> Unnamed<P, Shown> for T {}
#[diagnostic::do_not_recommend]
impl<T: Takes<P> + ?Sized, P, Shown, Name> Named<P, Shown, Name> for T {}

/// The rules behind `Binds`, kept out of the compiler's suggestions.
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
pub fn one<P: Placeholder, Name: Binds<T, P>, T: Encode + ?Sized>(
    value: &T,
) -> Result<Value, BoxError> {
    value.encode_as(P::CLASS)
}

/// The values for a list placeholder.
pub fn list<P: Placeholder, Name: Binds<L::Item, P>, L: List<Item: Encode> + ?Sized>(
    list: &L,
) -> Result<Vec<Value>, BoxError> {
    list.items().map(one::<P, Name, _>).collect()
}

/// The value for an optional filter, if it applies.
#[inline]
pub fn optional<P: Placeholder, Name: Binds<T, P>, T: Encode>(
    value: &Option<T>,
) -> Option<Result<Value, BoxError>> {
    value.as_ref().map(one::<P, Name, T>)
}

/// The list for an optional filter, if it applies.
pub fn optional_list<P: Placeholder, Name: Binds<L::Item, P>, L: List<Item: Encode>>(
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
