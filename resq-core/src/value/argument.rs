//! Checks the arguments of `query!` against their placeholders, and encodes them.
//!
//! A placeholder is described by a type: `i64`, `Option<String>`, or for a column that
//! `resq.toml` maps, `Mapped<UserId, i64>` and `Option<Mapped<UserId, i64>>`.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use resq_base::encoding::Format;

use super::storage::{BoundTo, Storage};
pub use super::storage::{Mixed, MixedForUuids};
use super::{Converting, Encode, Json, SqlType, Value};
use crate::error::BoxError;

/// A column or placeholder that takes exactly `T`, in place of `Base`.
pub struct Mapped<T, Base>(PhantomData<(T, Base)>);

/// `Self` can be bound to the placeholder `P`. Each argument asks through a trait of its own, whose
/// error can show the SQL.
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

// JSON is stored as text, except in a column of blobs.
impl<T> Takes<Vec<u8>> for Json<T> {}
impl<T> Takes<Vec<u8>> for &Json<T> {}
impl<T> Takes<Vec<u8>> for &&Json<T> {}
impl<T> Takes<Vec<u8>> for &mut Json<T> {}

/// A type that has one form in all the uses of a placeholder, which is `Mixed` or `MixedForUuids`.
pub trait OneSpelling<P> {}

impl<T: SqlType<Stored: BoundTo<P>> + ?Sized, P> OneSpelling<P> for T {}
impl<T: OneSpelling<P>, P> OneSpelling<P> for Option<T> {}
impl<T: OneSpelling<P>, P> OneSpelling<P> for &Option<T> {}
impl<T: OneSpelling<P>, P> OneSpelling<P> for &&Option<T> {}
impl<T: OneSpelling<P>, P> OneSpelling<P> for &mut Option<T> {}

/// The value for one placeholder, whose format has the code `format`.
#[inline(always)]
pub(super) fn encode_as(format: u8, value: &(impl Encode + ?Sized)) -> Result<Value, BoxError> {
    value.logical()?.encode(Format::from_code(format))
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
    [T: Clone] Cow<'_, [T]>,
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

/// What can follow the IF in a pair of braces.
#[diagnostic::on_unimplemented(
    message = "a flag after IF is a `bool`, but this one is `{Self}`",
    label = "wrong type"
)]
pub trait Flag {
    /// Whether the braces are kept.
    fn is_on(&self) -> bool;
}

impl Flag for bool {
    fn is_on(&self) -> bool {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<F: Flag> Flag for &F {
    fn is_on(&self) -> bool {
        F::is_on(self)
    }
}
