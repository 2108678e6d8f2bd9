//! The rows that need no derive: values, options, tuples and lists of children.

use super::matching::IN_BRACES;
use super::{Child, Reader, Row, Shape};
use crate::error::Result;
use crate::value::storage::Reads;
use crate::value::{Decode, SqlType};

#[diagnostic::do_not_recommend]
impl<T: Decode + SqlType> Row for T {
    const SHAPE: &'static Shape = &Shape::Value {
        reads: T::Stored::READS,
        takes_null: T::Stored::TAKES_NULL,
    };

    #[inline(always)]
    fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
        reader.value()
    }

    #[inline(always)]
    fn read_optional(reader: &mut Reader<'_, '_>) -> Result<Option<Self>> {
        reader.value()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Row> Row for Option<T> {
    const SHAPE: &'static Shape = &Shape::Option(T::SHAPE);

    #[inline(always)]
    fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
        T::read_optional(reader)
    }

    fn merge(&mut self, reader: &mut Reader<'_, '_>) -> Result<()> {
        match self {
            Some(parent) if T::HAS_VEC => {
                reader.skip(1);
                parent.merge(reader)
            }
            _ => {
                reader.skip(Self::STEPS);
                Ok(())
            }
        }
    }

    #[inline]
    fn read_optional(reader: &mut Reader<'_, '_>) -> Result<Option<Self>> {
        // Both levels ask the same question, so the inner one answers it.
        reader.skip(usize::from(!T::IS_VALUE));
        Ok(T::read_optional(reader)?.map(Some))
    }
}

#[diagnostic::do_not_recommend]
impl<T: Child + Row> Row for Vec<T> {
    const SHAPE: &'static Shape = &Shape::Vec(T::SHAPE);

    fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
        let mut children = Self::new();
        match [reader.step(), reader.step()] {
            [IN_BRACES, column] => {
                reader.skip(T::STEPS);
                children = reader.cursor.read_children(column, T::read_rows)?;
            }
            [source, list] => reader.gather_if_matched(source, list, &mut children)?,
        }
        Ok(children)
    }

    fn merge(&mut self, reader: &mut Reader<'_, '_>) -> Result<()> {
        match [reader.step(), reader.step()] {
            [IN_BRACES, _] => reader.skip(T::STEPS),
            [source, list] => reader.gather_if_matched(source, list, self)?,
        }
        Ok(())
    }
}

macro_rules! tuple {
    ($($element:ident $index:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($element: Row),*> Row for ($($element,)*) {
            const SHAPE: &'static Shape = &Shape::Tuple(&[$($element::SHAPE),*]);

            #[inline]
            fn read(reader: &mut Reader<'_, '_>) -> Result<Self> {
                Ok(($($element::read(reader)?,)*))
            }

            fn merge(&mut self, reader: &mut Reader<'_, '_>) -> Result<()> {
                $(self.$index.merge(reader)?;)*
                Ok(())
            }
        }
    };
}

/// Calls a macro for each length of tuple, with the name and index of every element.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $crate::row::forms::for_each_tuple!(
            $each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15
        );
    };
    ($each:ident [$($done:tt)*]) => {};
    ($each:ident [$($done:tt)*] $element:ident $index:tt $($rest:tt)*) => {
        $each!($($done)* $element $index);
        $crate::row::forms::for_each_tuple!($each [$($done)* $element $index] $($rest)*);
    };
}
pub(super) use for_each_tuple;

for_each_tuple!(tuple);
