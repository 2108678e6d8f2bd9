//! Whether one column can fill one field. Each way to fail has a trait, for the sake of its message.

use std::marker::PhantomData;

use super::Mapped;
use super::scope::Matched;
use crate::value::argument::Placeholder;
use crate::value::storage::{ReadFrom, Storage, TextOrBlob, TextOrJsonb, TextOrNumber};
use crate::value::{SqlType, Value};

/// A column of type `T`.
pub struct Cell<T, Null>(PhantomData<(T, Null)>);
/// What a name leads to if no column has it.
pub enum Absent {}
/// What a name leads to if several columns have it.
pub enum Repeated {}

/// Never NULL.
pub enum NotNull {}
/// Possibly NULL.
pub enum Nullable {}
/// NULL exactly when an outer join found no row.
pub enum NullIfUnmatched {}

/// A `Storage` that is known, and not only promised by a bound in generic code.
pub trait Known {
    /// Whether it takes NULL without an `Option`.
    type Null;
}

macro_rules! known {
    ($null:ty: $($stored:ty),*) => {$(
        impl Known for $stored {
            type Null = $null;
        }
    )*};
}
known!(NotNull: i64, f64, bool, String, Vec<u8>, TextOrBlob, TextOrJsonb, TextOrNumber);
known!(Nullable: Value);

/// What a lookup found can fill the field `Name`, which is a `T` that takes `Null`.
pub trait Fills<T, Null, Presence, Name> {}

impl<Column, Nulls, T, Null, Presence, Name> Fills<T, Null, Presence, Name> for Cell<Column, Nulls>
where
    Column: Placeholder + Gives<T, Name, Column::Shown>,
    Nulls: NullFits<Null, Presence, Name>,
{
}

impl<T, Null, Presence, Name: HasColumn> Fills<T, Null, Presence, Name> for Absent {}

impl<T, Null, Presence, Name: HasOneColumn> Fills<T, Null, Presence, Name> for Repeated {}

/// Never implemented.
#[diagnostic::on_unimplemented(
    message = "the query has no column for `{Self}`",
    label = "missing column",
    note = "a field reads the column of its own name in snake_case, unless it is marked `rename`, `default` or `skip`",
    note = "nested structs take the tables in the order in which their columns are selected"
)]
pub trait HasColumn {}

/// Never implemented.
#[diagnostic::on_unimplemented(
    message = "the query has several columns for `{Self}`",
    label = "ambiguous column",
    note = "rename one with AS, or read each table into a struct of its own"
)]
pub trait HasOneColumn {}

/// A column of type `Self` can be read as `T`.
#[diagnostic::on_unimplemented(
    message = "`{Name}` is `{T}`, but its column is `{Shown}`",
    label = "wrong type",
    note = "change the field's type, or override the column's with `AS \"name: Type\"`"
)]
pub trait Gives<T, Name, Shown> {}

#[diagnostic::do_not_recommend]
impl<Base: Storage, T: SqlType<Stored: ReadFrom<Base>>, Name, Shown> Gives<T, Name, Shown>
    for Base
{
}

#[diagnostic::do_not_recommend]
impl<T, Base, Name, Shown> Gives<T, Name, Shown> for Mapped<T, Base> {}

/// A field that takes `Null` can hold the NULLs of a column that has `Self`.
#[diagnostic::on_unimplemented(
    message = "`{Name}` is not an `Option`, but its column can be NULL",
    label = "nullable column",
    note = "make it an `Option`, or the struct around it if an outer join causes the NULL",
    note = "if the column is never NULL, say so with `AS \"name!\"`"
)]
pub trait NullFits<Null, Presence, Name> {}

#[diagnostic::do_not_recommend]
impl<Null, Presence, Name> NullFits<Null, Presence, Name> for NotNull {}
#[diagnostic::do_not_recommend]
impl<Presence, Name> NullFits<Nullable, Presence, Name> for Nullable {}
#[diagnostic::do_not_recommend]
impl<Presence, Name> NullFits<Nullable, Presence, Name> for NullIfUnmatched {}
#[diagnostic::do_not_recommend]
impl<Name> NullFits<NotNull, Matched, Name> for NullIfUnmatched {}

/// Picks a type by whether a lookup found anything.
pub trait IfFound<Then, Else> {
    /// The type picked.
    type Picked;
}

impl<T, Null, Then, Else> IfFound<Then, Else> for Cell<T, Null> {
    type Picked = Then;
}

impl<Then, Else> IfFound<Then, Else> for Repeated {
    type Picked = Then;
}

impl<Then, Else> IfFound<Then, Else> for Absent {
    type Picked = Else;
}
