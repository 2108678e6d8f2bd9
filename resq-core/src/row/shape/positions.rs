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

// With `Parts` taken apart here, rustc overflows while it explains a mistake.
impl<Id, Parts: Pop<Popped: Unless<Id>>> Pop for Without<Id, Parts> {
    type Popped = <Parts::Popped as Unless<Id>>::Popped;
}

/// What has been popped, or the next column that is not of the source `Id`.
pub trait Unless<Id> {
    /// As for `Pop`.
    type Popped;
}

impl<Id, Cell, Presence, Of, Rest> Unless<Id> for (Cell, Presence, Of, Rest)
where
    (Cell, Presence, Of, Without<Id, Rest>): SkipIfEqual<Id, Of>,
{
    type Popped = <(Cell, Presence, Of, Without<Id, Rest>) as SkipIfEqual<Id, Of>>::Popped;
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
