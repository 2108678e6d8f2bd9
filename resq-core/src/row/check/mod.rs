//! Has rustc match a checked query's row type to its columns.
//!
//! `query!` defines an associated constant that calls [`check`], and uses it as a pattern. That is
//! the one place where `cargo check` evaluates a constant whose type is inferred, as it must be: an
//! item inside a function cannot name `Self` or a type parameter.

mod compare;

use std::marker::PhantomData;
use std::ops::Deref;

pub use compare::{Answers, AnyJson, HasFewerThan, Is, Tree};
pub use resq_base::{Content, Nulls};

use self::compare::{Compare, Leaf};
use super::forms::for_each_tuple;
pub use super::matching::ColumnShape;
use super::matching::{Matcher, Mode, Subject, Usage};
use super::{Child, DynamicRow, ReadRows, Row};
use crate::error::{BoxError, Result};
use crate::value::storage::Known;
use crate::value::{Decode, SqlType, ValueRef};

/// Stops the compilation if the row type `T`, written as `name`, does not fit `columns`. With those
/// of their children, there are `N`.
#[track_caller]
pub const fn check<T: Row, Pattern, const N: usize>(
    name: &str,
    columns: &[ColumnShape<'_>],
) -> PhantomData<Pattern> {
    let (row, usage) = (Subject::row(name), &mut [Usage::NONE; N]);
    if let Err(mismatch) = Matcher::run(row, T::SHAPE, columns, usage, Mode::Compiling(0)) {
        panic!("{}", mismatch.describe().as_str());
    }
    PhantomData
}

/// Adds the answers of a comparison to the type that the pattern is matched against.
pub fn and<T, A>(_: PhantomData<T>, _: A) -> PhantomData<(T, A)> {
    PhantomData
}

/// A row type that is known down to its values, and so can be checked. Generic code that knows
/// only `T: Row` is checked when it runs.
pub trait Concrete {
    /// A row type of the same shape with no type parameter in it, such as the `T` of `Json<T>`.
    /// A pattern cannot depend on one.
    type Erased;

    /// The types of its values in order.
    type Values: Tree;
}

impl<T: Decode + SqlType<Stored: Known>> Concrete for T {
    type Erased = StoredAs<T::Stored>;
    type Values = Leaf<T>;
}

impl<T: Concrete> Concrete for Option<T> {
    type Erased = Option<T::Erased>;
    type Values = T::Values;
}

impl<T: Child + Concrete> Concrete for Vec<T> {
    type Erased = Vec<T::Erased>;
    type Values = T::Values;
}

macro_rules! tuple {
    (@values) => { () };
    (@values $first:ident $($rest:ident)*) => { ($first::Values, tuple!(@values $($rest)*)) };
    ($($element:ident $index:tt)*) => {
        impl<$($element: Concrete),*> Concrete for ($($element,)*) {
            type Erased = ($($element::Erased,)*);
            type Values = tuple!(@values $($element)*);
        }
    };
}
tuple!();
for_each_tuple!(tuple);

/// Stands for any value that is stored as `S`.
pub struct StoredAs<S>(PhantomData<S>);

impl<S: Known> SqlType for StoredAs<S> {
    type Stored = S;
}

impl<S> Decode for StoredAs<S> {
    fn decode(_: ValueRef<'_>) -> Result<Self, BoxError> {
        Ok(Self(PhantomData))
    }
}

impl<S> Child for StoredAs<S> {}

/// `RowType::<T>::NEW.inspect()` gives the reader of `T`, and the type to check in its place.
///
/// If `T` is not [`Concrete`], the call falls through `Deref` to the method of [`GenericRowType`],
/// which has a type checked that fits every result.
pub struct RowType<T>(GenericRowType<T>);

/// See [`RowType`].
pub struct GenericRowType<T>(PhantomData<T>);

impl<T> RowType<T> {
    /// The only value.
    pub const NEW: Self = Self(GenericRowType(PhantomData));

    /// `T`, for the code that warns of `fetch_json`.
    pub fn name(&self) -> PhantomData<T> {
        PhantomData
    }
}

impl<T: Concrete + Row> RowType<T> {
    /// See [`RowType`].
    pub fn inspect(&self) -> (ReadRows<T>, PhantomData<T::Erased>) {
        (T::read_rows, PhantomData)
    }

    /// Gives `answers` the types that say which values of `T` are a `Mapped`.
    pub fn compare<Mapped, A>(&self, answers: A) -> A
    where
        <T::Values as Tree>::Before<()>: Compare<Mapped, A>,
    {
        answers
    }
}

impl<T> Deref for RowType<T> {
    type Target = GenericRowType<T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> GenericRowType<T> {
    /// See [`RowType`].
    pub fn inspect(&self) -> (ReadRows<T>, PhantomData<DynamicRow>)
    where
        T: Row,
    {
        (T::read_rows, PhantomData)
    }

    /// Compares nothing.
    pub fn compare<Mapped, A>(&self, answers: A) -> A {
        answers
    }
}
