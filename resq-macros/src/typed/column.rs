//! One result column, as generated code describes it to the engine.

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;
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

#[derive(Clone, Copy, PartialEq, Eq)]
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
    pub(super) fn description(&self) -> TokenStream {
        let name = self.name;
        let field = if self.field.is_empty() {
            name
        } else {
            &self.field
        };
        let key = field_key(name);
        let content = self.content();
        let nulls = match self.nulls {
            Nulls::Never => quote!(Never),
            Nulls::IfUnmatched => quote!(IfUnmatched),
            Nulls::Possible => quote!(Possible),
        };
        let source = match self.source.map(Literal::usize_unsuffixed) {
            Some(source) => quote!(::core::option::Option::Some(#source)),
            None => quote!(::core::option::Option::None),
        };
        quote! {
            __resq::Column::new(
                #name, #field, #key, __resq::Content::#content, __resq::Nulls::#nulls, #source
            )
        }
    }

    fn content(&self) -> TokenStream {
        match (&self.ty.mapped, self.ty.base) {
            (Some(mapped), _) if argument_of("Json", mapped).is_some() => quote!(Json),
            (Some(_), SqlType::Boolean) => quote!(DeclaredBoolean),
            (Some(_), _) | (None, SqlType::Dynamic) => quote!(Any),
            (None, SqlType::Integer) => quote!(Integer),
            (None, SqlType::Real) => quote!(Real),
            (None, SqlType::Text) => quote!(Text),
            (None, SqlType::Blob) => quote!(Blob),
            (None, SqlType::Boolean) => quote!(Boolean),
        }
    }
}
