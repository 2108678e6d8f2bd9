//! Which columns a field can see, and which are left once it has taken one.

use std::marker::PhantomData;

use super::cell::{Absent, Cell, IfFound, Repeated};
use super::names::Find;
use super::positions::Pop;

/// A list's entry for one column, taken by position.
pub struct Lone<Cell, Rest>(PhantomData<(Cell, Rest)>);

/// A list's entry for the source `Id`: all its columns by name, and as a list of `Lone` those that
/// stand together at its start. An `Id` is a number in unary: `()`, `((),)` and so on.
pub struct Source<Id, Names, Presence, Positions, Rest>(
    PhantomData<(Id, Names, Presence, Positions, Rest)>,
);

/// A list's entry for a column of the source `Id` that stands apart from its first.
pub struct Later<Id, Cell, Rest>(PhantomData<(Id, Cell, Rest)>);

/// The list `Parts`, once a struct has claimed the source `Id` with its `Later` columns.
pub struct Without<Id, Parts>(PhantomData<(Id, Parts)>);

/// The presence of a source none of whose columns tells whether it matched.
pub enum Blind {}
/// The presence of a source that has a column that tells.
pub enum Telling {}
/// The presence of a source inside the `Option` or `Vec` that asked.
pub enum Matched {}

/// The scope of a struct that nests nothing: every column, by name.
pub struct Whole<Names>(PhantomData<Names>);

/// The scope of anything else: the source that the struct has claimed, the names that it may fall
/// back on, the names that nested structs may fall back on, and the parts that are left.
pub struct Scope<Own, Shared, Expressions, Parts>(PhantomData<(Own, Shared, Expressions, Parts)>);

/// The source of a struct that has found no field in one yet.
pub enum Unclaimed {}
/// A struct's source.
pub struct Claimed<Names, Presence>(PhantomData<(Names, Presence)>);

/// The place of a tuple's element.
pub enum Next {}
/// The place of a struct's field.
pub struct Named<Name>(PhantomData<Name>);

/// Finds the column for a place.
pub trait Lookup<Place> {
    /// The entry, the presence of its source, and the scope afterwards.
    type Found;
}

impl<Names: Find<Name>, Name> Lookup<Named<Name>> for Whole<Names> {
    type Found = (Names::Entry, Blind, Self);
}

impl<Own, Shared, E, Parts, Name, Names, Presence, Rest, Entry, Found> Lookup<Named<Name>>
    for Scope<Own, Shared, E, Parts>
where
    Own: Candidate<Parts, Source = (Names, Presence, Rest)>,
    Names: Find<Name, Entry = Entry>,
    Shared: Find<Name, Entry: SeenBy<Own>>,
    Entry: IfFound<
            (
                Entry,
                Presence,
                Scope<Claimed<Names, Presence>, Shared, E, Rest>,
            ),
            (<Shared::Entry as SeenBy<Own>>::Entry, Blind, Self),
            Picked = Found,
        >,
{
    type Found = Found;
}

/// A shared entry for a renamed column, which a struct sees once it has claimed a source.
pub struct Renamed<Entry>(PhantomData<Entry>);

/// What a shared entry is to a struct whose source is `Own`.
pub trait SeenBy<Own> {
    /// The entry, or `Absent`.
    type Entry;
}

macro_rules! seen {
    ($([$($generics:ident)*] $entry:ty, $own:ty => $seen:ty;)*) => {$(
        impl<$($generics),*> SeenBy<$own> for $entry {
            type Entry = $seen;
        }
    )*};
}

seen! {
    [Own] Absent, Own => Self;
    [Own] Repeated, Own => Self;
    [Own T Null] Cell<T, Null>, Own => Self;
    [E] Renamed<E>, Unclaimed => Absent;
    [E Names Presence] Renamed<E>, Claimed<Names, Presence> => E;
}

// Through `Pop`, rustc would infer the rest of these two lists and report the wrong mistake.
impl<O, S, E> Lookup<Next> for Scope<O, S, E, ()> {
    type Found = (Absent, Blind, Self);
}

impl<O, S, E, Cell, Rest> Lookup<Next> for Scope<O, S, E, Lone<Cell, Rest>> {
    type Found = (Cell, Blind, Scope<O, S, E, Rest>);
}

macro_rules! next_is_popped {
    ($([$($generics:ident)*] $parts:ty;)*) => {$(
        impl<O, S, E, Entry, Presence, Of, Rest, $($generics),*> Lookup<Next> for Scope<O, S, E, $parts>
        where
            $parts: Pop<Popped = (Entry, Presence, Of, Rest)>,
        {
            type Found = (Entry, Presence, Scope<O, S, E, Rest>);
        }
    )*};
}

next_is_popped! {
    [A B C] Later<A, B, C>;
    [A B C D F] Source<A, B, C, D, F>;
    [A B] Without<A, B>;
}

/// The source where a struct looks first: its own, or else the next of `Parts`.
pub trait Candidate<Parts> {
    /// Its names, its presence, and the parts after it.
    type Source;
}

impl<Names, Presence, Parts> Candidate<Parts> for Claimed<Names, Presence> {
    type Source = (Names, Presence, Parts);
}

impl<Parts: NextSource> Candidate<Parts> for Unclaimed {
    type Source = Parts::Source;
}

/// The first source of a list of parts. With the list as `Self`, rustc waits until it knows it.
pub trait NextSource {
    /// As for `Candidate`.
    type Source;
}

impl NextSource for () {
    type Source = ((), Blind, ());
}

impl<Cell, Rest: NextSource> NextSource for Lone<Cell, Rest> {
    type Source = Rest::Source;
}

impl<Id, Cell, Rest: NextSource> NextSource for Later<Id, Cell, Rest> {
    type Source = Rest::Source;
}

impl<Id, Names, Presence, Positions, Rest> NextSource
    for Source<Id, Names, Presence, Positions, Rest>
{
    type Source = (Names, Presence, Without<Id, Rest>);
}

impl<Id, Parts, Names, Presence, Rest> NextSource for Without<Id, Parts>
where
    Parts: NextSource<Source = (Names, Presence, Rest)>,
{
    type Source = (Names, Presence, Without<Id, Rest>);
}

/// Marks the next source as matched, for the sake of the `Option` or `Vec` called `Name`.
#[diagnostic::on_unimplemented(
    message = "the query has no table's columns left for `{Name}`",
    label = "missing columns",
    note = "nested structs take the tables in the order in which their columns are selected"
)]
pub trait Guard<Name> {
    /// The parts from that source on.
    type Parts;
}

impl<Cell, Rest: Guard<Name>, Name> Guard<Name> for Lone<Cell, Rest> {
    type Parts = Rest::Parts;
}

impl<Id, Cell, Rest: Guard<Name>, Name> Guard<Name> for Later<Id, Cell, Rest> {
    type Parts = Rest::Parts;
}

impl<Id, Parts: Guard<Name>, Name> Guard<Name> for Without<Id, Parts> {
    type Parts = Without<Id, Parts::Parts>;
}

impl<Id, Names, Presence: Tells<Name>, Positions, Rest, Name> Guard<Name>
    for Source<Id, Names, Presence, Positions, Rest>
{
    type Parts = Source<Id, Names, Matched, Positions, Rest>;
}

/// The presence of a source that can fill an `Option` or a `Vec`.
#[diagnostic::on_unimplemented(
    message = "no selected column tells whether the join found a row for `{Name}`",
    label = "every column of that table can be NULL in a row that exists",
    note = "select the table's primary key too, or another of its NOT NULL columns"
)]
pub trait Tells<Name> {}

#[diagnostic::do_not_recommend]
impl<Name> Tells<Name> for Telling {}
#[diagnostic::do_not_recommend]
impl<Name> Tells<Name> for Matched {}
