//! Tells whether an argument suits a placeholder that only warns of a wrong type.
//!
//! `Probe::judge` gives a [`Number`], or else falls through `Deref` to the first method whose bound
//! holds. Numbers come first because a literal has no type yet, and so would seem to meet any bound.

use std::marker::PhantomData;
use std::ops::Deref;

use super::argument::{List, Takes};

/// The argument is of a primitive type of numbers.
pub struct Number;
/// The placeholder takes the argument's type.
pub struct Fit;
/// It does not.
pub struct Misfit;

/// A value of type `T` for the placeholder `P`.
pub struct Probe<T: ?Sized, P>(Typed<T, P>);
/// See [`Probe`].
pub struct Typed<T: ?Sized, P>(PhantomData<P>, PhantomData<T>);

impl<T: ?Sized, P> Probe<T, P> {
    const NEW: Self = Self(Typed(PhantomData, PhantomData));

    /// For a single value.
    pub fn one(_: &T) -> Self {
        Self::NEW
    }

    /// For the elements of a list.
    pub fn list(_: &(impl List<Item = T> + ?Sized)) -> Self
    where
        T: Sized,
    {
        Self::NEW
    }
}

impl<T: Primitive, P> Probe<T, P> {
    /// The verdict.
    pub fn judge(&self) -> Number {
        Number
    }
}

impl<T: Takes<P> + ?Sized, P> Typed<T, P> {
    /// The verdict.
    pub fn judge(&self) -> Fit {
        Fit
    }
}

impl Misfit {
    /// The verdict.
    pub fn judge(&self) -> Self {
        Self
    }
}

impl<T: ?Sized, P> Deref for Probe<T, P> {
    type Target = Typed<T, P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: ?Sized, P> Deref for Typed<T, P> {
    type Target = Misfit;

    fn deref(&self) -> &Misfit {
        &Misfit
    }
}

/// Every type that a literal number can have, perhaps in a reference or an `Option`.
pub trait Primitive {}

macro_rules! primitives {
    ($($number:ty),*) => { $(impl Primitive for $number {})* };
}
primitives!(
    i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64
);

impl<T: Primitive> Primitive for &T {}
impl<T: Primitive> Primitive for &mut T {}
impl<T: Primitive> Primitive for Option<T> {}
