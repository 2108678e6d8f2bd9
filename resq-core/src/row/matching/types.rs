//! Checks at compile time that a value's type can hold its column.

use resq_base::{Content, Nulls};

use super::mismatch::{Problem, Subject};
use super::{ColumnShape, Matcher, Mode, Shape, Struct};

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
    pub(super) const fn check_type(
        &mut self,
        shape: &Shape,
        subject: Subject<'a>,
        column: &'a ColumnShape<'a>,
    ) {
        let Mode::Compiling(value) = self.mode else {
            return;
        };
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
        if let Some(json_values) = column.json_values {
            fits |= json_values.allows(value);
        }
        if let Some((name, values)) = column.mapped {
            (expected, fits) = (name, values.allows(value));
        }
        match self.nulls_of(column) {
            _ if !fits => self.fail(subject, Problem::WrongType(column, expected)),
            Nulls::Never => {}
            Nulls::IfUnmatched if self.counts_as_matched(column) => {}
            _ if takes_null => {}
            nulls => self.fail(subject, Problem::Nullable(column, nulls)),
        }
    }

    /// SQLite lets `code TEXT PRIMARY KEY` be NULL, which nobody means. So the struct of that table
    /// needs no `Option` for it.
    const fn nulls_of(&self, column: &ColumnShape<'_>) -> Nulls {
        if let (Nulls::Possible, Some(nulls)) = (column.nulls, column.primary_key)
            && let Some(Struct {
                table: Some(table), ..
            }) = self.scope.record
            && table.eq_ignore_ascii_case(column.table)
        {
            return nulls;
        }
        column.nulls
    }

    /// Whether an enclosing `Option` or `Vec` has tested the column's source. A struct that they
    /// hold counts too, and is an error at run time if its own join found no row.
    const fn counts_as_matched(&self, column: &ColumnShape<'_>) -> bool {
        let Some(source) = column.source else {
            return false;
        };
        self.usage[source].is_present
            || (self.scope.is_joined && matches!(self.scope.source, Some(own) if own == source))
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
