//! One result column, as generated code describes it to the engine.

use proc_macro2::Span;
use resq_analysis::{Origin, ResultColumn, SqlType};
use resq_base::encoding::Format;
use resq_base::{ColumnFacts, Content, Nulls, field_name};

use super::rust_type::{RustType, is_json};

/// A result column with the type that `AS "n: u32"` gives it, if any.
pub(crate) struct TypedColumn {
    /// Its name has no override suffix, and its nullability follows any `!` or `?`.
    pub(crate) column: ResultColumn,
    pub(crate) override_type: Option<syn::Type>,
    /// For a SELECT in braces, the columns of its children.
    pub(crate) children: Option<Vec<Self>>,
}

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    /// The name in snake_case, which may be no identifier, or empty.
    pub(super) field: String,
    pub(super) ty: RustType,
    pub(super) is_renamed: bool,
    pub(super) source: Option<usize>,
    pub(super) nulls: Nulls,
    pub(super) origin: Option<&'a Origin>,
    pub(super) children: Option<Vec<Self>>,
    format: Format,
}

impl<'a> Column<'a> {
    pub(super) fn all(typed: &'a [TypedColumn], span: Span) -> syn::Result<Vec<Self>> {
        typed.iter().map(|typed| Self::new(typed, span)).collect()
    }

    fn new(typed: &'a TypedColumn, span: Span) -> syn::Result<Self> {
        let column = &typed.column;
        let ty = RustType::new(&column.ty, typed.override_type.as_ref(), span)?;
        let nulls = if !ty.nullable {
            Nulls::Never
        } else if column.ty.nullable && column.present_with_source {
            Nulls::IfUnmatched
        } else {
            Nulls::Possible
        };
        Ok(Self {
            name: &column.name,
            field: field_name(&column.name),
            ty,
            is_renamed: column.is_renamed,
            source: column.source,
            nulls,
            origin: column.origin.as_ref(),
            children: (typed.children.as_ref().map(|all| Self::all(all, span))).transpose()?,
            format: column.ty.format(),
        })
    }

    /// The text that describes `columns` to the engine.
    pub(super) fn pack(columns: &[Self]) -> String {
        let one = |column: &Self| {
            let children = column.children.as_deref().map(Self::pack);
            ColumnFacts::pack([column.facts(children.as_deref())])
        };
        columns.iter().map(one).collect()
    }

    fn facts<'s>(&'s self, children: Option<&'s str>) -> ColumnFacts<'s> {
        ColumnFacts {
            table: self.origin.map_or("", |origin| &origin.table),
            is_primary_key: self
                .origin
                .is_some_and(|origin| origin.primary_key.is_some()),
            children,
            name: self.name,
            is_renamed: self.is_renamed,
            content: self.content(),
            format: self.format,
            nulls: self.nulls,
            source: self.source,
        }
    }

    pub(super) fn content(&self) -> Content {
        match (&self.ty.mapped, self.ty.base) {
            (Some(mapped), _) if is_json(mapped) => Content::Json,
            (Some(_), SqlType::Boolean) => Content::DeclaredBoolean,
            (Some(_), _) | (None, SqlType::Dynamic) => Content::Any,
            (None, SqlType::Integer) => Content::Integer,
            (None, SqlType::Real) => Content::Real,
            (None, SqlType::Text) => Content::Text,
            (None, SqlType::Blob) => Content::Blob,
            (None, SqlType::Boolean) => Content::Boolean,
        }
    }
}
