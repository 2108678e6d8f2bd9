//! The forms of row types, and how each takes its columns from a scope.

use std::marker::PhantomData;

use super::cell::{Cell, Fills, IfFound, Known, NotNull, Nullable};
use super::names::Holds;
use super::scope::{Guard, Lookup, Named, Next, Scope, Unclaimed, Whole};
use crate::row::Record;
use crate::row::forms::for_each_tuple;
use crate::value::{Decode, SqlType, Value};

/// A row type that is known down to its values, and so can be checked.
pub trait Shaped {
    /// `Single`, `Struct`, `Tuple` or `Joined`.
    type Form;
}

/// The form of a value, or of an `Option` of one.
pub struct Single<T, Null>(PhantomData<(T, Null)>);
/// The form of a derived struct. `Nests` is `Yes` if any field is more than a value.
pub struct Struct<T, Nests>(PhantomData<(T, Nests)>);
/// The form of a tuple.
pub struct Tuple<T, Nests>(PhantomData<(T, Nests)>);
/// The form of an `Option` or a `Vec` of anything but a value.
pub struct Joined<Form>(PhantomData<Form>);

impl<T: Decode + SqlType<Stored: Known>> Shaped for T {
    type Form = Single<T, <T::Stored as Known>::Null>;
}

impl<T: Shaped<Form: Optional>> Shaped for Option<T> {
    type Form = <T::Form as Optional>::Form;
}

impl<T: Record + Shaped> Shaped for Vec<T> {
    type Form = Joined<T::Form>;
}

/// What an `Option` makes of a form.
pub trait Optional {
    /// The form of the `Option`.
    type Form;
}

impl<T, Null> Optional for Single<T, Null> {
    type Form = Single<T, Nullable>;
}

impl<T, Nests> Optional for Struct<T, Nests> {
    type Form = Joined<Self>;
}

impl<T, Nests> Optional for Tuple<T, Nests> {
    type Form = Joined<Self>;
}

impl<Form> Optional for Joined<Form> {
    type Form = Joined<Self>;
}

/// A plain field, or an element of a tuple.
pub struct Field<T>(PhantomData<T>);
/// A field marked `default`.
pub struct Defaulted<T>(PhantomData<T>);
/// A field marked `flatten`.
pub struct Flattened<T>(PhantomData<T>);
/// The name of a tuple's element, in errors.
pub enum TupleField<const INDEX: usize> {}

/// True.
pub enum Yes {}
/// False.
pub enum No {}

/// Whether any of a tree of pairs of members nests.
pub trait Any {
    /// `Yes` or `No`.
    type Nests;
}

macro_rules! nests {
    ($([$($generics:tt)*] $member:ty => $nests:ty;)*) => {$(
        impl<$($generics)*> Any for $member {
            type Nests = $nests;
        }
    )*};
}

nests! {
    [] () => No;
    [T, Null] Single<T, Null> => No;
    [T, Nests] Struct<T, Nests> => Yes;
    [T, Nests] Tuple<T, Nests> => Yes;
    [Form] Joined<Form> => Yes;
    [T: Shaped<Form: Any>] Field<T> => <T::Form as Any>::Nests;
    [T: Shaped<Form: Any>] Defaulted<T> => <T::Form as Any>::Nests;
    [T: Shaped<Form = Struct<T, Nests>>, Nests] Flattened<T> => Nests;
    [A: Any<Nests: If<Yes, B::Nests>>, B: Any] (A, B) => <A::Nests as If<Yes, B::Nests>>::Picked;
}

/// Picks a type by a truth value.
pub trait If<Then, Else> {
    /// The type picked.
    type Picked;
}

impl<Then, Else> If<Then, Else> for Yes {
    type Picked = Then;
}

impl<Then, Else> If<Then, Else> for No {
    type Picked = Else;
}

/// A struct or tuple all of whose members can be read from the scope `S`.
pub trait Fields<S> {
    /// The scope afterwards.
    type After;
}

/// The member `Name` can be read from `Place` in the scope `S`.
pub trait Member<S, Place, Name> {
    /// The scope afterwards.
    type After;
}

impl<T: Shaped<Form: Reads<S, Place, Name>>, S, Place, Name> Member<S, Place, Name> for Field<T> {
    type After = <T::Form as Reads<S, Place, Name>>::After;
}

impl<T: Fields<S>, S, Place, Name> Member<S, Place, Name> for Flattened<T> {
    type After = T::After;
}

impl<T, S, Place, Name, Inner, Null, Entry, Presence, After> Member<S, Place, Name> for Defaulted<T>
where
    T: Shaped<Form: OneColumn<Name, Parts = (Inner, Null)>>,
    S: Lookup<Place, Found = (Entry, Presence, After)>,
    Entry: IfFound<Entry, Cell<Value, NotNull>, Picked: Fills<Inner, Null, Presence, Name>>,
{
    type After = After;
}

/// The form of a field that can be marked `default`.
#[diagnostic::on_unimplemented(
    message = "`{Name}` is marked `default`, but is not read from one column",
    note = "mark the fields of the nested struct instead"
)]
pub trait OneColumn<Name> {
    /// The parameters of its `Single`.
    type Parts;
}

#[diagnostic::do_not_recommend]
impl<T, Null, Name> OneColumn<Name> for Single<T, Null> {
    type Parts = (T, Null);
}

/// A member of this form can be read from `Place` in the scope `S`.
pub trait Reads<S, Place, Name> {
    /// The scope afterwards.
    type After;
}

impl<T, Null, Names, Digits, Name> Reads<Whole<Names>, Named<Digits>, Name> for Single<T, Null>
where
    Names: Holds<Digits, T, Null, Name>,
{
    type After = Whole<Names>;
}

impl<T, Null, Own, Shared, E, Parts, Place, Name, Entry, Presence, After>
    Reads<Scope<Own, Shared, E, Parts>, Place, Name> for Single<T, Null>
where
    Scope<Own, Shared, E, Parts>: Lookup<Place, Found = (Entry, Presence, After)>,
    Entry: Fills<T, Null, Presence, Name>,
{
    type After = After;
}

macro_rules! reads_in_a_scope_of_its_own {
    ($($form:ident),*) => {$(
        impl<T, Nests, Own, Shared, E, Parts, Place, Name, Inner, Rest>
            Reads<Scope<Own, Shared, E, Parts>, Place, Name> for $form<T, Nests>
        where
            T: Fields<Scope<Unclaimed, E, E, Parts>, After = Scope<Inner, E, E, Rest>>,
        {
            type After = Scope<Own, Shared, E, Rest>;
        }
    )*};
}
reads_in_a_scope_of_its_own!(Struct, Tuple);

impl<Form, Own, Shared, E, Parts, Place, Name, Guarded, After>
    Reads<Scope<Own, Shared, E, Parts>, Place, Name> for Joined<Form>
where
    Parts: Guard<Name, Parts = Guarded>,
    Form: Reads<Scope<Own, Shared, E, Guarded>, Place, Name, After = After>,
{
    type After = After;
}

/// A list of a tuple's members, with their names.
pub struct Elements<T, Name, Rest>(PhantomData<(T, Name, Rest)>);

impl<S> Fields<S> for () {
    type After = S;
}

impl<T, Name, Rest, S, Between, After> Fields<S> for Elements<T, Name, Rest>
where
    Field<T>: Member<S, Next, Name, After = Between>,
    Rest: Fields<Between, After = After>,
{
    type After = After;
}

macro_rules! tuple {
    (@members) => { () };
    (@members $first:ident $($rest:ident)*) => { (Field<$first>, tuple!(@members $($rest)*)) };
    (@elements) => { () };
    (@elements $first:ident $index:tt $($rest:tt)*) => {
        Elements<$first, TupleField<$index>, tuple!(@elements $($rest)*)>
    };
    ($($element:ident $index:tt)*) => {
        impl<$($element,)* Nests> Shaped for ($($element,)*)
        where
            tuple!(@members $($element)*): Any<Nests = Nests>,
        {
            type Form = Tuple<Self, Nests>;
        }

        impl<$($element,)* S, After> Fields<S> for ($($element,)*)
        where
            tuple!(@elements $($element $index)*): Fields<S, After = After>,
        {
            type After = After;
        }
    };
}
for_each_tuple!(tuple);
