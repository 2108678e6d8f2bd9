//! Which columns a field can see, and which are left once it has taken one.

use std::marker::PhantomData;

use super::cell::{Absent, IfFound};
use super::names::Find;

/// A list's entry for one column, taken by position.
pub struct Lone<Cell, Rest>(PhantomData<(Cell, Rest)>);

/// A list's entry for the columns of one source, by name and as a list of `Lone`.
pub struct Source<Names, Presence, Positions, Rest>(
    PhantomData<(Names, Presence, Positions, Rest)>,
);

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
    Shared: Find<Name>,
    Entry: IfFound<
            (
                Entry,
                Presence,
                Scope<Claimed<Names, Presence>, Shared, E, Rest>,
            ),
            (Shared::Entry, Blind, Self),
            Picked = Found,
        >,
{
    type Found = Found;
}

impl<O, S, E> Lookup<Next> for Scope<O, S, E, ()> {
    type Found = (Absent, Blind, Self);
}

impl<O, S, E, Cell, Rest> Lookup<Next> for Scope<O, S, E, Lone<Cell, Rest>> {
    type Found = (Cell, Blind, Scope<O, S, E, Rest>);
}

impl<O, S, E, Names, Presence, Cell, Rest> Lookup<Next>
    for Scope<O, S, E, Source<Names, Presence, Lone<Cell, ()>, Rest>>
{
    type Found = (Cell, Presence, Scope<O, S, E, Rest>);
}

impl<O, S, E, Names, Presence, Cell, Second, Others, Rest> Lookup<Next>
    for Scope<O, S, E, Source<Names, Presence, Lone<Cell, Lone<Second, Others>>, Rest>>
{
    type Found = (
        Cell,
        Presence,
        Scope<O, S, E, Source<Names, Presence, Lone<Second, Others>, Rest>>,
    );
}

/// The source where a struct looks first: its own, or else the next of `Parts`.
pub trait Candidate<Parts> {
    /// Its names, its presence, and the parts after it.
    type Source;
}

impl<Names, Presence, Parts> Candidate<Parts> for Claimed<Names, Presence> {
    type Source = (Names, Presence, Parts);
}

impl Candidate<()> for Unclaimed {
    type Source = ((), Blind, ());
}

impl<Cell, Rest> Candidate<Lone<Cell, Rest>> for Unclaimed
where
    Self: Candidate<Rest>,
{
    type Source = <Self as Candidate<Rest>>::Source;
}

impl<Names, Presence, Positions, Rest> Candidate<Source<Names, Presence, Positions, Rest>>
    for Unclaimed
{
    type Source = (Names, Presence, Rest);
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

impl<Names, Presence: Tells<Name>, Positions, Rest, Name> Guard<Name>
    for Source<Names, Presence, Positions, Rest>
{
    type Parts = Source<Names, Matched, Positions, Rest>;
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
