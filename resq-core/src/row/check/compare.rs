//! Tells which values of a row type have a given mapped type.
//!
//! Constant code cannot compare types, and a bound can only insist that two are equal. But an
//! integer literal can hold the answer in its type. If two types differ, only one impl of [`Is`]
//! applies, and it makes the literal a `u8`. If they are equal both apply, so the literal is left
//! to its default, `i32`. `query!` writes one literal for each value.
//!
//! The literals come in groups of eight, `(0, 0, 0, 0, 0, 0, 0, 0, rest)`, so that a wide row stays
//! within rustc's recursion limit.

use std::marker::PhantomData;

use super::Concrete;
use crate::row::matching::SameType;
use crate::value::{Converted, Json};

/// `Answer` can be `i32` only if `Self` is `Mapped`.
pub trait Is<Mapped, Answer> {}

impl<T, Mapped> Is<Mapped, u8> for T {}
impl<T> Is<T, i32> for T {}

/// Counts as the same type as every `Json<T>`, and as what wraps one. Those are stored as `String`,
/// and yet can read a blob.
pub enum AnyJson {}

impl<T> Is<AnyJson, i32> for Json<T> {}
impl<T, Via: Is<AnyJson, i32>> Is<AnyJson, i32> for Converted<T, Via> {}

/// Compares each type in a list with `Mapped`.
pub trait Compare<Mapped, Answers> {}

/// What a comparison has made of its literals.
pub trait Answers {
    /// The same, as a constant.
    const SAME: SameType;
}

impl<L, Mapped> Compare<Mapped, ()> for L {}

impl Answers for () {
    const SAME: SameType = SameType::End;
}

macro_rules! group {
    ($($answer:ident $list:ident $rest:ident,)*) => {
        impl<L0, $($answer, $rest,)* Mapped, Later> Compare<Mapped, ($($answer,)* Later)> for L0
        where
            $($list: List<First: Is<Mapped, $answer>, Rest = $rest>,)*
            L8: Compare<Mapped, Later>,
        {
        }

        impl<$($answer,)* Later: Answers> Answers for ($($answer,)* Later) {
            const SAME: SameType =
                SameType::Group([$(size_of::<$answer>() == size_of::<i32>()),*], &Later::SAME);
        }
    };
}
group!(A L0 L1, B L1 L2, C L2 L3, D L3 L4, E L4 L5, F L5 L6, G L6 L7, H L7 L8,);

/// A list of types: a [`Link`], or `()` at its end.
pub trait List {
    /// Its first type.
    type First;
    /// The others.
    type Rest;
}

/// A type, and the rest of a list.
pub struct Link<T, Rest>(PhantomData<(T, Rest)>);

impl<T, Rest> List for Link<T, Rest> {
    type First = T;
    type Rest = Rest;
}

impl List for () {
    type First = ();
    type Rest = ();
}

/// A row type, or a list, with fewer values than `N`, which is `()` for 0 and `(N,)` for `N + 1`.
pub trait HasFewerThan<N> {}

impl<N> HasFewerThan<(N,)> for () {}
impl<T, Rest: HasFewerThan<N>, N> HasFewerThan<(N,)> for Link<T, Rest> {}
impl<T: Concrete, N> HasFewerThan<N> for PhantomData<T> where
    <T::Values as Tree>::Before<()>: HasFewerThan<N>
{
}

/// The types of a row's values: a `Leaf`, a pair of trees, or `()`.
pub trait Tree {
    /// Its leaves, followed by the list `L`.
    type Before<L>;
}

/// One value of a row type.
pub struct Leaf<T>(PhantomData<T>);

impl Tree for () {
    type Before<L> = L;
}

impl<T> Tree for Leaf<T> {
    type Before<L> = Link<T, L>;
}

impl<A: Tree, B: Tree> Tree for (A, B) {
    type Before<L> = A::Before<B::Before<L>>;
}
