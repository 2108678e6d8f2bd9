//! Why a row type does not fit a result, in the user's own names.

use resq_base::Nulls;

use super::{ColumnShape, Field, Struct};
use crate::error::{Error, ErrorKind};

pub(crate) struct Mismatch<'a> {
    pub(super) subject: Subject<'a>,
    pub(super) problem: Problem<'a>,
}

/// A part of a row type: the whole, a field, or an element of a tuple that is either.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    /// The row type, or the struct that has `field`.
    owner: &'a str,
    field: Option<&'a Field>,
    element: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Problem<'a> {
    NoColumn,
    SeveralColumns,
    SpareColumn(&'a ColumnShape<'a>),
    NoSource,
    /// Every column of the source can be NULL in a row that exists.
    NoWitness,
    NestedDefault,
    /// With the name of the column's type.
    WrongType(&'a ColumnShape<'a>, &'a str),
    Nullable(&'a ColumnShape<'a>),
}

impl<'a> Subject<'a> {
    pub(super) const fn row(name: &'a str) -> Self {
        Self {
            owner: name,
            field: None,
            element: None,
        }
    }

    pub(super) const fn field(record: &'a Struct, field: &'a Field) -> Self {
        Self {
            field: Some(field),
            ..Self::row(record.name)
        }
    }

    pub(super) const fn element(self, index: usize) -> Self {
        Self {
            element: Some(index),
            ..self
        }
    }

    /// The field, if it finds its column by name and not by position.
    pub(super) const fn named_field(&self) -> Option<&'a Field> {
        match self.element {
            None => self.field,
            Some(_) => None,
        }
    }

    const fn write(&self, text: &mut Text) {
        const ORDINALS: [&str; 16] = [
            "1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th", "9th", "10th", "11th", "12th",
            "13th", "14th", "15th", "16th",
        ];
        if let Some(index) = self.element {
            text.push(&["the ", ORDINALS[index], " element of "]);
        }
        match self.field {
            Some(field) => text.push(&["`", self.owner, ".", field.name, "`"]),
            None => text.push(&["`", self.owner, "`"]),
        }
    }
}

impl Mismatch<'_> {
    /// The reason, and on a second line the fix.
    #[rustfmt::skip]
    pub(crate) const fn describe(&self) -> Text {
        let mut text = Text::EMPTY;
        self.subject.write(&mut text);
        match (self.problem, self.subject.named_field()) {
            (Problem::NoColumn, Some(field)) => text.push(&[
                " reads the column `", field.column, "`, but finds no such column",
                HELP, "select it, or mark the field `#[resq(default)]`",
            ]),
            (Problem::NoColumn, None) => text.push(&[
                " has nothing to read, since the query has too few columns",
            ]),
            (Problem::SeveralColumns, _) => text.push(&[
                " finds several columns of its name",
                HELP, "rename one with AS, or read each table into a struct of its own",
            ]),
            (Problem::SpareColumn(column), _) => text.push(&[
                " has no place for the column `", column.name, "`",
                HELP, "a tuple or a single value reads every column, so select only those it holds",
            ]),
            (Problem::NoSource, _) => text.push(&[
                " needs the columns of a joined table, but none are left",
                HELP, "select them after those of the structs before it",
            ]),
            (Problem::NoWitness, _) => text.push(&[
                " cannot tell whether the join found a row, since each selected column of its table \
                 can be NULL",
                HELP, "select the table's primary key too, or another of its NOT NULL columns",
            ]),
            (Problem::NestedDefault, _) => text.push(&[
                " is marked `default`, but is not read from one column",
                HELP, "mark the fields of the nested struct instead",
            ]),
            (Problem::WrongType(column, expected), field) => {
                match field {
                    Some(field) => text.push(&[" is `", field.written_type, "`, but its column `"]),
                    None => text.push(&[" has the wrong type, since its column `"]),
                }
                text.push(&[column.name, "` is `", expected, "`", HELP, "make it `", expected, "`"]);
            }
            (Problem::Nullable(column), _) => {
                text.push(&[" is not an `Option`, but its column `", column.name, "` can be NULL"]);
                text.push(match column.nulls {
                    Nulls::IfUnmatched => &[
                        " where the outer join finds no row",
                        HELP, "put it, or the struct that holds it, in an `Option`",
                    ],
                    _ => &[
                        HELP, "make it an `Option`, or if it is never NULL, say so with `AS \"name!\"`",
                    ],
                });
            }
        }
        text
    }

    #[cold]
    pub(crate) fn into_error(self) -> Error {
        let message = self.describe().as_str().replace(HELP, "; ");
        match (self.problem, self.subject.named_field()) {
            (Problem::SpareColumn(column), _) => Error::decode(column.name, message),
            (Problem::NoColumn | Problem::SeveralColumns, Some(field)) => {
                Error::decode(field.column, message)
            }
            _ => Error::new(ErrorKind::Decode, message),
        }
    }
}

const HELP: &str = "\nhelp: ";

/// A string that constant code can build.
pub(crate) struct Text {
    bytes: [u8; 2048],
    length: usize,
}

impl Text {
    const EMPTY: Self = Self {
        bytes: [0; _],
        length: 0,
    };

    /// The name of a column can be a whole expression, so a long piece is left out.
    const fn push(&mut self, pieces: &[&str]) {
        for_each!(piece in pieces => {
            let piece = if piece.len() > 200 { "…" } else { *piece };
            let (_, free) = self.bytes.split_at_mut(self.length);
            if let Some((room, _)) = free.split_at_mut_checked(piece.len()) {
                room.copy_from_slice(piece.as_bytes());
                self.length += piece.len();
            }
        });
    }

    pub(crate) const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
