//! Takes the next column that no struct has claimed, for a plain value in a tuple.

use super::cell::Absent;
use super::scope::{Blind, Later, Lone, Source, Without};

/// Takes the first column of a list of parts.
pub trait Pop {
    /// Its entry, the presence of its source, the source's number if the column is a `Later` one
    /// or else zero, and the parts that are left.
    type Popped;
}

impl Pop for () {
    type Popped = (Absent, Blind, (), ());
}

impl<Cell, Rest> Pop for Lone<Cell, Rest> {
    type Popped = (Cell, Blind, (), Rest);
}

impl<Id, Cell, Rest> Pop for Later<Id, Cell, Rest> {
    type Popped = (Cell, Blind, Id, Rest);
}

impl<Id, Names, Presence, Cell, Rest> Pop for Source<Id, Names, Presence, Lone<Cell, ()>, Rest> {
    type Popped = (Cell, Presence, (), Rest);
}

impl<Id, Names, Presence, Cell, Second, Others, Rest> Pop
    for Source<Id, Names, Presence, Lone<Cell, Lone<Second, Others>>, Rest>
{
    type Popped = (
        Cell,
        Presence,
        (),
        Source<Id, Names, Presence, Lone<Second, Others>, Rest>,
    );
}

impl<Id, Parts, Cell, Presence, Of, Rest, Popped> Pop for Without<Id, Parts>
where
    Parts: Pop<Popped = (Cell, Presence, Of, Rest)>,
    (Cell, Presence, Of, Without<Id, Rest>): SkipIfEqual<Id, Of, Popped = Popped>,
{
    type Popped = Popped;
}

/// What has been popped, or the column after it if the numbers `A` and `B` are equal.
pub trait SkipIfEqual<A, B> {
    /// As for `Pop`.
    type Popped;
}

impl<Cell, Presence, Of, Rest: Pop> SkipIfEqual<(), ()> for (Cell, Presence, Of, Rest) {
    type Popped = Rest::Popped;
}

impl<T, A> SkipIfEqual<(A,), ()> for T {
    type Popped = T;
}

impl<T, B> SkipIfEqual<(), (B,)> for T {
    type Popped = T;
}

impl<T: SkipIfEqual<A, B>, A, B> SkipIfEqual<(A,), (B,)> for T {
    type Popped = T::Popped;
}
