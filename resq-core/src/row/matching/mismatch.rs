//! Why a row type does not fit a result, in the user's own names.

use resq_base::Nulls;

use super::text::Text;
use super::{ColumnShape, Field, Struct};
use crate::error::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub(crate) struct Mismatch<'a> {
    pub(super) subject: Subject<'a>,
    pub(super) problem: Problem<'a>,
}

/// A part of a row type: the whole or a field, or a child or an element of a tuple in either.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    /// The row type, or the struct that has `field`.
    owner: &'a str,
    field: Option<&'a Field>,
    is_child: bool,
    element: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Problem<'a> {
    NoColumn,
    SeveralColumns,
    SpareColumn(&'a ColumnShape<'a>),
    NoSource {
        is_list: bool,
    },
    /// Every column of the source can be NULL in a row that exists.
    NoWitness,
    NestedDefault,
    /// With the name of the column's type.
    WrongType(&'a ColumnShape<'a>, &'a str),
    Nullable(&'a ColumnShape<'a>, Nulls),
    /// The column is a SELECT in braces.
    NotAList(&'a ColumnShape<'a>),
    /// With the children whose key the column is.
    KeyOfChildren(&'a ColumnShape<'a>, Subject<'a>),
    /// The table has a column of the same name, which is not selected.
    UnselectedRival(&'a str, &'a ColumnShape<'a>),
    /// Each source as its table and the index of its first column.
    TwoSources {
        sources: [(&'a str, usize); 2],
        follows_value: bool,
    },
}

impl<'a> Subject<'a> {
    pub(crate) const fn row(name: &'a str) -> Self {
        Self {
            owner: name,
            field: None,
            is_child: false,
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

    /// One of the children of a SELECT in braces.
    pub(super) const fn child(self) -> Self {
        Self {
            is_child: true,
            element: None,
            ..self
        }
    }

    /// The field, if it finds its column by name and not by position.
    pub(super) const fn named_field(&self) -> Option<&'a Field> {
        match (self.element, self.is_child) {
            (None, false) => self.field,
            _ => None,
        }
    }

    const fn is_json_of_option(&self) -> bool {
        let written = match self.field {
            Some(field) => field.written_type,
            None => self.owner,
        };
        let mut rest = written.as_bytes();
        while let [_, after @ ..] = rest {
            if matches!(rest.first_chunk(), Some(b"Json<Option<")) {
                return true;
            }
            rest = after;
        }
        false
    }

    /// What errors call it.
    pub(crate) const fn describe(&self) -> Text {
        let mut text = Text::EMPTY;
        if let Some(index) = self.element {
            text.push(&["the "]);
            text.push_ordinal(index);
            text.push(&[" element of "]);
        }
        if self.is_child {
            text.push(&["a child in "]);
        }
        match self.field {
            Some(field) => text.push(&["`", self.owner, ".", field.name, "`"]),
            None => text.push(&["`", self.owner, "`"]),
        }
        text
    }
}

impl Mismatch<'_> {
    /// The reason, and on a second line the fix.
    #[rustfmt::skip]
    pub(crate) const fn describe(&self) -> Text {
        let mut text = self.subject.describe();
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
            (Problem::NoSource { is_list: true }, Some(field)) => text.push(&[
                " finds neither a SELECT in braces nor a joined table to take its children from",
                HELP, "select `{SELECT ...} AS ", field.column, "`, or a joined table's columns after \
                its parent's; for a list in one column, mark the field `#[resq(json)]`",
            ]),
            (Problem::NoSource { .. }, _) => text.push(&[
                " needs the columns of a joined table, but none are left",
                HELP, "select them after those of the structs before it",
            ]),
            (Problem::NotAList(column), _) => text.push(&[
                " cannot hold `", column.name, "`, which is a list of children",
                HELP, "make it a `Vec` of a struct, a tuple or a value other than `u8`",
            ]),
            (Problem::KeyOfChildren(column, children), _) => text.push(&[
                " is not selected: the only column `", column.name, "` is the key of ",
                children.describe().as_str(),
                HELP, "select the parent's own `", column.name, "` too",
            ]),
            (Problem::UnselectedRival(table, column), _) => text.push(&[
                " could be `", table, ".", column.name, "`, which is not selected, or `",
                column.table, ".", column.name, "`",
                HELP, "select the first too, or give the second another name with AS",
            ]),
            (Problem::TwoSources { sources, follows_value }, _) => {
                text.push(&[" could be read from "]);
                text.push_source(sources[0]);
                text.push(&[", or from "]);
                text.push_source(sources[1]);
                text.push(&[HELP, match follows_value {
                    true => "select only the columns that the values before it read, or mark the \
                             struct `#[resq(table = \"...\")]`",
                    false => "select the tables in the order of the structs, and any spare one last",
                }]);
            }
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
                text.push(&[column.name, "` is `", expected, "`", HELP, "use `", expected, "`"]);
            }
            (Problem::Nullable(column, nulls), _) => {
                text.push(&[" is not an `Option`, but its column `", column.name, "` can be NULL"]);
                match (nulls, column.primary_key) {
                    _ if self.subject.is_json_of_option() => text.push(&[
                        HELP, "write `Option<Json<T>>`; a `Json<Option<T>>` holds JSON's null, which is text",
                    ]),
                    (Nulls::IfUnmatched, _) => text.push(&[
                        " where the outer join finds no row",
                        HELP, "put it, or the struct that holds it, in an `Option`",
                    ]),
                    (_, Some(Nulls::Never | Nulls::IfUnmatched)) if !column.is_renamed => text.push(&[
                        ", as SQLite allows in a key that is not declared NOT NULL",
                        HELP, "add `not_null = [\"", column.table, ".", column.name, "\"]` to resq.toml",
                    ]),
                    _ if column.table.is_empty() => text.push(&[
                        HELP, "make it an `Option`, give it a default with `coalesce`, or if it is \
                               never NULL, say so with `AS \"name!\"`",
                    ]),
                    _ => text.push(&[
                        HELP, "make it an `Option`, or if it is never NULL, say so with `AS \"name!\"`",
                    ]),
                }
            }
        }
        text
    }

    #[cold]
    pub(crate) fn into_error(self) -> Error {
        let message = self.describe().as_str().replace(HELP, "; ");
        match (self.problem, self.subject.named_field()) {
            (
                Problem::SpareColumn(column)
                | Problem::NotAList(column)
                | Problem::KeyOfChildren(column, _),
                _,
            ) => Error::decode(column.name, message),
            (Problem::NoColumn | Problem::SeveralColumns, Some(field)) => {
                Error::decode(field.column, message)
            }
            _ => Error::new(ErrorKind::Decode, message),
        }
    }
}

const HELP: &str = "\nhelp: ";
