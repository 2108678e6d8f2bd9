//! Checks one argument against its placeholder, and encodes it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use resq_analysis::{SqlType, Type};
use syn::spanned::Spanned;
use syn::{Expr, Lit, UnOp};

use super::generated_at;
use super::rust_type::RustType;

/// What a placeholder takes, and so what the tokens of [`argument`] evaluate to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// What `Arguments::push` takes.
    One,
    /// What `Arguments::push_list` takes.
    List,
    /// An `Option` of what `One` gives, which is `None` if the argument is.
    Optional,
    /// An `Option` of what `List` gives, which is `None` if the argument is.
    OptionalList,
}

/// An expression that borrows `value` and encodes it for the placeholder `name`. For a list, `ty`
/// is the type of an element.
pub(crate) fn argument(
    krate: &TokenStream,
    name: &str,
    value: &Expr,
    ty: &Type,
    shape: Shape,
) -> TokenStream {
    let span = generated_at(value.span());
    let ty = match RustType::new(ty, None, span) {
        Ok(ty) => ty,
        Err(error) => return error.into_compile_error(),
    };
    let module = quote!(#krate::__private::argument);
    let placeholder = ty.optional(ty.marker(&module));
    let function = match shape {
        Shape::One => "one",
        Shape::List => "list",
        Shape::Optional => "optional",
        Shape::OptionalList => "optional_list",
    };
    let function = format_ident!("{function}", span = span);
    let inferred = quote_spanned!(span=> _);
    let typed = with_type(krate, value, &ty, shape).unwrap_or_else(|| value.to_token_stream());
    let call = |name| quote_spanned!(span=> #module::#function::<#placeholder, #name, #inferred>(&(#typed)));
    // A captured variable has no token of its own to point at, so its error needs the name.
    match ungrouped(value) {
        Expr::Path(path)
            if let Some(variable) = path.path.get_ident().filter(|ident| is_named(ident, name)) =>
        {
            let call = call(quote_spanned!(value.span()=> (__name::#variable,)));
            quote!({ mod __name { #[allow(non_camel_case_types)] pub(super) enum #variable {} } #call })
        }
        _ => call(quote_spanned!(value.span()=> ())),
    }
}

fn is_named(variable: &syn::Ident, placeholder: &str) -> bool {
    syn::ext::IdentExt::unraw(variable) == placeholder.trim_start_matches([':', '@', '$'])
        && variable != "self"
}

/// Gives a type to the expressions that would have none, or the wrong one by default.
fn with_type(
    krate: &TokenStream,
    value: &Expr,
    ty: &RustType,
    shape: Shape,
) -> Option<TokenStream> {
    let plain = match &ty.mapped {
        Some(mapped) => mapped.to_token_stream(),
        None => ty.base_tokens(&quote!(#krate::Value)),
    };
    match (ungrouped(value), shape) {
        (Expr::Path(path), _) if path.path.is_ident("None") => Some(match shape {
            Shape::OptionalList => quote!(::core::option::Option::<[#plain; 0]>::None),
            _ => quote!(::core::option::Option::<#plain>::None),
        }),
        (Expr::Array(array), Shape::List) if array.elems.is_empty() => {
            Some(quote!(::core::convert::identity::<[#plain; 0]>(#value)))
        }
        (literal, Shape::One) if is_bare_integer(literal) => {
            let integer = match (&ty.mapped, ty.base) {
                (Some(_), SqlType::Integer) => plain,
                _ => quote!(i64),
            };
            Some(quote!(::core::convert::identity::<#integer>(#value)))
        }
        _ => None,
    }
}

fn is_bare_integer(value: &Expr) -> bool {
    match ungrouped(value) {
        Expr::Lit(literal) => matches!(&literal.lit, Lit::Int(int) if int.suffix().is_empty()),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Neg(_)) && is_bare_integer(&unary.expr),
        _ => false,
    }
}

/// Looks through the invisible group that a `macro_rules!` fragment leaves.
fn ungrouped(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => ungrouped(&group.expr),
        other => other,
    }
}
