//! One result column, as generated code describes it to the engine.

use proc_macro2::Span;
use resq_analysis::{ResultColumn, SqlType};
use resq_base::encoding::Format;
use resq_base::{ColumnFacts, Content, Nulls, field_name};

use super::rust_type::{RustType, is_json};

/// A result column with the type that `AS "n: u32"` gives it, if any.
pub(crate) struct TypedColumn {
    /// Its name has no override suffix, and its nullability follows any `!` or `?`.
    pub(crate) column: ResultColumn,
    pub(crate) override_type: Option<syn::Type>,
}

pub(super) struct Column<'a> {
    pub(super) name: &'a str,
    /// The name in snake_case, which may be no identifier, or empty.
    pub(super) field: String,
    pub(super) ty: RustType,
    pub(super) is_renamed: bool,
    pub(super) source: Option<usize>,
    pub(super) nulls: Nulls,
    format: Format,
}

impl<'a> Column<'a> {
    pub(super) fn new(typed: &'a TypedColumn, span: Span) -> syn::Result<Self> {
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
            format: column.ty.format(),
        })
    }

    pub(super) fn facts(&self) -> ColumnFacts<'a> {
        ColumnFacts {
            name: self.name,
            is_renamed: self.is_renamed,
            content: self.content(),
            format: self.format,
            nulls: self.nulls,
            source: self.source,
        }
    }

    fn content(&self) -> Content {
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
