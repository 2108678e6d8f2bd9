//! Checks a row type against a query's columns, in the type system.
//!
//! `query!` cannot see a struct's fields and the derive cannot see a query, so they meet here. The
//! macro spells its result as a type, `Columns`; the derive states what each field needs as a
//! bound; and the traits in between make the choices that `Planner` makes at run time. Being
//! bounds, they fail `cargo check`, which skips const assertions in function bodies.

mod cell;
mod form;
mod names;
mod positions;
mod scope;

use std::marker::PhantomData;
use std::ops::Deref;

pub use cell::{Cell, NotNull, NullIfUnmatched, Nullable, Repeated};
pub use form::{Any, Defaulted, Field, Fields, Flattened, Member, Shaped, Struct, TupleField};
pub use names::{Leaf, digit};
pub use scope::{Blind, Later, Lone, Named, Renamed, Source, Telling};

use self::form::{If, Joined, No, Reads, Single, Tuple, Yes};
use self::scope::{Next, Scope, Unclaimed, Whole};
use super::{ReadRows, Row};
pub use crate::value::argument::{Mapped, Value};

/// A result: `All` its columns by name, their `Positions` as a list of `Lone`, its
/// `Expressions` and renamed columns by name, and its `Parts` as a list of `Source`, `Later` and `Lone`.
pub struct Columns<All, Positions, Expressions, Parts>(
    PhantomData<(All, Positions, Expressions, Parts)>,
);

/// The commonest result, spelled in half the tokens: columns of one source.
pub type OneSource<All, Positions, Presence> =
    Columns<All, Positions, (), Source<((),), All, Presence, Positions, ()>>;

/// `Check::<T>::NEW.reader(columns)` is the `ReadRows` of `T`, and compiles if `T` fits.
///
/// Generic code knows no more than `T: Row`. There the method below does not apply, the call
/// falls through `Deref` to the one of `Unchecked`, and a mismatch is an error at run time.
pub struct Check<T>(Unchecked<T>);

/// See `Check`.
pub struct Unchecked<T>(PhantomData<T>);

impl<T> Check<T> {
    /// The only value.
    pub const NEW: Self = Self(Unchecked(PhantomData));
}

impl<T: Shaped + Row> Check<T> {
    /// The reader of a type that fits the columns `C`.
    pub fn reader<C>(&self, _: PhantomData<C>) -> ReadRows<T>
    where
        T::Form: Fits<C>,
    {
        T::read_rows
    }
}

impl<T> Deref for Check<T> {
    type Target = Unchecked<T>;

    fn deref(&self) -> &Unchecked<T> {
        &self.0
    }
}

impl<T> Unchecked<T> {
    /// The reader of any row type.
    pub fn reader<C>(&self, _: PhantomData<C>) -> ReadRows<T>
    where
        T: Row,
    {
        T::read_rows
    }
}

/// A whole row of this form can be read from the columns `C`.
pub trait Fits<C> {}

/// The name, in errors, of a row that is not a struct or a tuple.
pub enum RowType {}

type ByPosition<Positions> = Scope<Unclaimed, (), (), Positions>;

impl<T, Null, A, P, E, S> Fits<Columns<A, P, E, S>> for Single<T, Null> where
    Self: Reads<ByPosition<P>, Next, RowType, After: Finished<T, No>>
{
}

// One impl for each form: between two that both fail, the compiler reports neither's reason.
impl<T, Nests, A, P, E, S> Fits<Columns<A, P, E, S>> for Tuple<T, Nests>
where
    Nests: If<Scope<Unclaimed, E, E, S>, ByPosition<P>>,
    T: Fields<Nests::Picked, After: Finished<T, Nests>>,
{
}

impl<T, Nests, A, P, E, S> Fits<Columns<A, P, E, S>> for Struct<T, Nests>
where
    Nests: If<Scope<Unclaimed, A, E, S>, Whole<A>>,
    T: Fields<Nests::Picked>,
{
}

impl<Form, A, P, E, S> Fits<Columns<A, P, E, S>> for Joined<Form> where
    Self: Reads<Scope<Unclaimed, E, E, S>, Next, RowType>
{
}

/// The row `T` may end in this scope: it nests, or no column is left.
#[diagnostic::on_unimplemented(
    message = "the query has more columns than `{T}` reads",
    label = "too many columns",
    note = "a tuple or a single value reads the columns by position, and must read them all"
)]
pub trait Finished<T, Nests> {}

#[diagnostic::do_not_recommend]
impl<T> Finished<T, No> for ByPosition<()> {}
#[diagnostic::do_not_recommend]
impl<T, S> Finished<T, Yes> for S {}
