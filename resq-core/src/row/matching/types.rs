//! Checks at compile time that a value's type can hold its column.

use resq_base::{Content, Nulls};

use super::mismatch::{Problem, Subject};
use super::{Matcher, Shape};

/// A column whose type `resq.toml` or an override names. Only that very type can read it.
pub struct MappedColumn<'a> {
    /// Its place in the result.
    pub index: usize,
    /// The name of the type, for errors.
    pub type_name: &'a str,
    /// Which values have that type.
    pub values: &'a SameType,
}

/// For each value of a row type in order, whether it has a certain type.
pub enum SameType {
    /// Eight values, and those after them.
    Group([bool; 8], &'static Self),
    /// Values that were not compared.
    End,
}

impl SameType {
    const fn allows(&self, value: usize) -> bool {
        match self {
            Self::Group(first, _) if value < first.len() => first[value],
            Self::Group(first, later) => later.allows(value - first.len()),
            Self::End => true,
        }
    }
}

impl<'a> Matcher<'a, '_> {
    pub(super) const fn check_type(&mut self, shape: &Shape, subject: Subject<'a>, index: usize) {
        let Some(mapped_columns) = self.mapped else {
            return;
        };
        let column = &self.columns[index];
        let (reads, takes_null) = value_of(shape);
        let (mut expected, mut fits) = match column.content {
            Content::Integer => ("i64", false),
            Content::Real => ("f64", false),
            Content::Text => ("String", false),
            Content::Blob => ("Vec<u8>", false),
            Content::Boolean => ("bool", false),
            _ => ("", true),
        };
        for_each!(content in reads => {
            fits |= *content as u8 == column.content as u8;
        });
        for_each!(mapped in mapped_columns => {
            if mapped.index == index {
                (expected, fits) = (mapped.type_name, mapped.values.allows(self.value_count));
            }
        });
        let is_present = matches!(column.source, Some(source) if self.usage[source].is_present);
        match column.nulls {
            _ if !fits => self.fail(subject, Problem::WrongType(column, expected)),
            Nulls::Never => {}
            Nulls::IfUnmatched if is_present => {}
            _ if takes_null => {}
            _ => self.fail(subject, Problem::Nullable(column)),
        }
    }
}

/// What a value reads, and whether it takes NULL.
const fn value_of(shape: &Shape) -> (&'static [Content], bool) {
    match shape {
        Shape::Value { reads, takes_null } => (reads, *takes_null),
        Shape::Option(inner) => (value_of(inner).0, true),
        _ => (&[], false),
    }
}
