//! The work behind the struct that `query!` generates, kept here so that each expansion is small.
//!
//! Fields come as a tuple, or as tuples of tuples if there are more than 16.

use super::Cursor;
use super::forms::for_each_tuple;
use super::generated_traits::{Fields, Lend};
use super::reader::decode;
use crate::error::Result;
use crate::value::Decode;

/// A struct with one field for each column, in order.
pub trait Generated {
    /// The types of its fields.
    type Cells: Lend;

    /// Names the fields.
    fn new(cells: Self::Cells) -> Self;

    /// Lends the fields, with their names.
    fn fields(&self) -> Fields<'_, Self>;
}

/// The row of a statement that returns no columns.
impl Generated for () {
    type Cells = ();

    fn new((): ()) {}

    fn fields(&self) {}
}

/// The `ReadRows` of a generated struct.
pub fn read_generated<T: Generated<Cells: Cells>>(
    cursor: &mut Cursor<'_>,
    limit: usize,
) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    while rows.len() < limit && cursor.advance()? {
        rows.push(T::new(T::Cells::read(cursor, 0)?));
    }
    Ok(rows)
}

/// A run of adjacent cells.
pub trait Cells: Sized {
    const COUNT: usize;

    fn read(cursor: &Cursor<'_>, first: usize) -> Result<Self>;
}

impl Cells for () {
    const COUNT: usize = 0;

    fn read(_: &Cursor<'_>, _: usize) -> Result<Self> {
        Ok(())
    }
}

impl<T: Decode> Cells for T {
    const COUNT: usize = 1;

    #[inline(always)]
    fn read(cursor: &Cursor<'_>, first: usize) -> Result<Self> {
        decode(cursor, first)
    }
}

/// A field of a type that the program names. It is one cell, even if that type is a tuple.
pub struct GeneratedValue<T>(pub T);

impl<T: Decode> Cells for GeneratedValue<T> {
    const COUNT: usize = 1;

    #[inline(always)]
    fn read(cursor: &Cursor<'_>, first: usize) -> Result<Self> {
        decode(cursor, first).map(Self)
    }
}

/// A field that holds the rows of a SELECT in braces.
pub struct GeneratedChildren<T>(pub Vec<T>);

impl<T: Generated<Cells: Cells>> Cells for GeneratedChildren<T> {
    const COUNT: usize = 1;

    fn read(cursor: &Cursor<'_>, first: usize) -> Result<Self> {
        cursor.read_children(first, read_generated).map(Self)
    }
}

macro_rules! tuple {
    ($($element:ident $index:tt)*) => {
        impl<$($element: Cells),*> Cells for ($($element,)*) {
            const COUNT: usize = 0 $(+ $element::COUNT)*;

            #[inline(always)]
            fn read(cursor: &Cursor<'_>, mut next: usize) -> Result<Self> {
                Ok(($({
                    next += $element::COUNT;
                    $element::read(cursor, next - $element::COUNT)?
                },)*))
            }
        }
    };
}
for_each_tuple!(tuple);
