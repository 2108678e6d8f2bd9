//! One result column, as generated code describes it to the engine.

use proc_macro2::Span;
use resq_analysis::{ResultColumn, SqlType};
use resq_base::{field_key, field_name};

use super::rust_type::{RustType, argument_of};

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
    pub(super) source: Option<usize>,
    pub(super) nulls: Nulls,
}

/// The variants are named as the engine's are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    Never,
    IfUnmatched,
    Possible,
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
            source: column.source,
            nulls,
        })
    }

    /// The engine's `Column`, where `__resq` is `resq::__private`.
    pub(super) fn description(&self) -> String {
        let Self {
            name,
            nulls,
            source,
            ..
        } = self;
        let field = if self.field.is_empty() {
            name
        } else {
            self.field.as_str()
        };
        let (key, content) = (field_key(name), self.content());
        format!(
            "__resq::Column::new({name:?}, {field:?}, {key}, __resq::Content::{content}, \
             __resq::Nulls::{nulls:?}, ::core::option::Option::{source:?}),"
        )
    }

    fn content(&self) -> &'static str {
        match (&self.ty.mapped, self.ty.base) {
            (Some(mapped), _) if argument_of("Json", mapped).is_some() => "Json",
            (Some(_), SqlType::Boolean) => "DeclaredBoolean",
            (Some(_), _) | (None, SqlType::Dynamic) => "Any",
            (None, SqlType::Integer) => "Integer",
            (None, SqlType::Real) => "Real",
            (None, SqlType::Text) => "Text",
            (None, SqlType::Blob) => "Blob",
            (None, SqlType::Boolean) => "Boolean",
        }
    }
}
