//! Warns of an argument of the wrong type, where the placeholder takes it anyway.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use resq_analysis::{Parameter, Place, Project, SqlType, Type, Usage, Warning, WarningKind};
use syn::{Expr, Lit};

use super::argument::{Shape, ungrouped};
use super::lex;
use super::rust_type::RustType;
use crate::invocation::Invocation;

/// What becomes of an argument that is not of its placeholder's type.
pub(crate) enum Misfit {
    Refused,
    /// It is bound, and rustc shows this text.
    Warned(String),
    Allowed,
}

impl Misfit {
    /// For `value`, which is bound to `parameter`.
    pub(crate) fn of(
        value: &Expr,
        parameter: &Parameter,
        (ty, usage): (&Type, Usage),
        call: &Invocation,
        project: &Project,
    ) -> syn::Result<Self> {
        let is_number = matches!(ty.base, SqlType::Integer | SqlType::Real);
        if !usage.is_lenient || (usage.is_compared && is_number && is_word(value)) {
            return Ok(Self::Refused);
        }
        let sql = &call.sql;
        let wanted = RustType::new(ty, None, sql.literal.span())?.shown();
        let warning = Warning::new(
            WarningKind::ArgumentType,
            Place::Query(Some(parameter.range.clone())),
            format!("this placeholder takes `{wanted}`, and its argument has another type"),
            "convert the argument",
        );
        let reports = project.query_warnings([warning], sql.text(), sql.file_name().as_deref());
        Ok((reports.first()).map_or(Self::Allowed, |report| Self::Warned(report.to_string())))
    }
}

/// Whether it is a string literal with no digit, which SQLite never takes for a number.
fn is_word(value: &Expr) -> bool {
    let Expr::Lit(literal) = ungrouped(value) else {
        return false;
    };
    matches!(&literal.lit, Lit::Str(text) if !text.value().contains(|c: char| c.is_ascii_digit()))
}

/// A block that has rustc show `note` if the variable `borrowed` does not refer to what `wanted`
/// takes. Each verdict finds a method of the same name, and one of those is deprecated.
pub(super) fn warn(
    borrowed: &Ident,
    wanted: &RustType,
    shape: Shape,
    note: &str,
    span: Span,
) -> TokenStream {
    let module = quote!(__resq::lenient);
    let marker = lex(&wanted.marker());
    let for_numbers = match wanted.base {
        SqlType::Text | SqlType::Blob => quote!(__Warning),
        _ => quote!(__Quiet),
    };
    let probe = match shape {
        Shape::One | Shape::Optional => quote!(one),
        Shape::List | Shape::OptionalList => quote!(list),
    };
    let mut check = quote_spanned! {span=>
        #module::Probe::<_, #marker>::#probe(#borrowed).judge().resq_argument_type();
    };
    if matches!(shape, Shape::Optional | Shape::OptionalList) {
        check = quote!(if let ::core::option::Option::Some(#borrowed) = #borrowed { #check });
    }
    quote!({
        #[allow(dead_code)]
        trait __Warning {
            #[deprecated(note = #note)]
            fn resq_argument_type(&self) {}
        }
        #[allow(dead_code)]
        trait __Quiet { fn resq_argument_type(&self) {} }
        impl __Warning for #module::Misfit {}
        impl __Quiet for #module::Fit {}
        impl #for_numbers for #module::Number {}
        #check
    })
}
