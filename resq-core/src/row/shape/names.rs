//! A map from column names to types.
//!
//! A name is the octal digits of its `field_key`, nested: `__3<__0<__7<()>>>`. The map is a trie:
//! `()` is empty, a tuple of eight branches on the next digit, and a `Leaf` holds the remaining
//! digits of one name. Unlike one impl for each column, it can answer that a name is absent.

use std::marker::PhantomData;

use self::digit::{__0, __1, __2, __3, __4, __5, __6, __7};
use super::cell::{Absent, Fills};
use super::scope::Blind;

/// The digits of a name. Their odd spelling lets generated code import them all.
pub mod digit {
    macro_rules! digits {
        ($($digit:ident)*) => {$(
            /// A digit, and the rest.
            pub struct $digit<Rest>(Rest);
        )*};
    }
    digits!(__0 __1 __2 __3 __4 __5 __6 __7);
}

/// A map with one entry.
pub struct Leaf<Name, Entry>(PhantomData<(Name, Entry)>);

/// Looks a name up.
pub trait Find<Name> {
    /// What the map holds, or `Absent`.
    type Entry;
}

impl<Name> Find<Name> for () {
    type Entry = Absent;
}

impl<Entry> Find<()> for Leaf<(), Entry> {
    type Entry = Entry;
}

/// The map has `Name`, and its entry fills the field `Field`. This is `Find` and then `Fills`,
/// at a fraction of the cost to the compiler, for the common field that must be there.
#[diagnostic::on_unimplemented(
    message = "the query has no column for `{Field}`",
    label = "missing column",
    note = "a field reads the column of its own name in snake_case, unless it is marked `rename`, `default` or `skip`"
)]
pub trait Holds<Name, T, Null, Field> {}

impl<Name, Entry: Fills<T, Null, Blind, Field>, T, Null, Field> Holds<Name, T, Null, Field>
    for Leaf<Name, Entry>
{
}

macro_rules! find {
    () => {};
    ($digit:ident $branch:ident $($other:ident $other_branch:ident)*) => {
        impl<Rest, A, B, C, D, E, F, G, H> Find<$digit<Rest>> for (A, B, C, D, E, F, G, H)
        where
            $branch: Find<Rest>,
        {
            type Entry = $branch::Entry;
        }

        impl<Rest, T, Null, Field, A, B, C, D, E, F, G, H> Holds<$digit<Rest>, T, Null, Field>
            for (A, B, C, D, E, F, G, H)
        where
            $branch: Holds<Rest, T, Null, Field>,
        {
        }

        impl<Rest, Held, Entry> Find<$digit<Rest>> for Leaf<$digit<Held>, Entry>
        where
            Leaf<Held, Entry>: Find<Rest>,
        {
            type Entry = <Leaf<Held, Entry> as Find<Rest>>::Entry;
        }

        $(
            impl<Rest, Held, Entry> Find<$digit<Rest>> for Leaf<$other<Held>, Entry> {
                type Entry = Absent;
            }

            impl<Rest, Held, Entry> Find<$other<Rest>> for Leaf<$digit<Held>, Entry> {
                type Entry = Absent;
            }
        )*
        find!($($other $other_branch)*);
    };
}
find!(__0 A __1 B __2 C __3 D __4 E __5 F __6 G __7 H);
